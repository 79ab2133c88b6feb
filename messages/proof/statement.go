package proof

import (
	"bytes"
	"context"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/messages"
)

// Statement checks a statement, as `epochseal statement` writes it. The error is nil only if it holds and its
// claims are true. Compare the certificate's station, field, period and claims with those that you need.
//
// It cannot check the proof of a zero-knowledge statement, and returns [ErrUnfinished] for one that has no other fault.
func Statement(data []byte, t Trust) (_ messages.Certificate, err error) {
	defer func() { err = fault.Public(err) }()
	keys, required, err := t.parse()
	if err != nil {
		return messages.Certificate{}, err
	}
	s, err := statement.Read(bytes.NewReader(data))
	if err != nil {
		return messages.Certificate{}, err
	}
	var report finding.Report
	proven, err := s.Check(context.Background(), keys, nil)
	if err == nil {
		required.JudgeProof(proven.Register, &report)
	} else if err := report.AddError(format.LogID{}, err); err != nil {
		return messages.Certificate{}, err
	}
	if report.Verdict() != finding.Passed {
		return messages.Certificate{}, report.Findings()[0].Classified()
	}
	return proven.Vouched(report.Summary().Trust), nil
}
