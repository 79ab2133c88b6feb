package main

import (
	"context"
	"io"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/messages"
)

// verifyStatement checks a statement. Only one that passes is put into words, so that nobody takes a false claim from the output.
func (a *app) verifyStatement(ctx context.Context, file io.Reader, zkKey string, options verify.Options) error {
	s, err := statement.Read(file)
	certificate, report := messages.Certificate{}, &finding.Report{KeyPinned: options.Pinned}
	if err == nil {
		var verifier statement.Verifier
		if verifier, err = a.verifier(zkKey, s); err != nil {
			return err
		}
		certificate, report, err = verify.Statement(ctx, s, verifier, options)
	} else if fault.ClassOf(err) != fault.Usage {
		err = report.AddError(format.LogID{}, err)
	}
	summary := a.showFindings(report)
	if err != nil && summary.Verdict != finding.Failed {
		a.out.Object(summary)
		return err
	}
	a.showTip(summary.Tip)
	if summary.Verdict == finding.Passed {
		a.out.Linef("%s", s.Describe(certificate))
		a.out.Object(struct {
			Kind      string          `json:"kind"`
			Verdict   finding.Verdict `json:"verdict"`
			KeyPinned bool            `json:"keyPinned"`
			messages.Certificate
		}{statement.Kind, summary.Verdict, summary.KeyPinned, certificate})
	} else {
		a.out.Linef("%s: rely on nothing in this statement.", strings.ToUpper(string(summary.Verdict)))
		a.out.Object(summary)
	}
	a.showTrust(summary)
	return report.Err()
}
