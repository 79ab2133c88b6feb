// Package proof checks statements, receipts and bundles offline, with only the operator's public key.
// It links no database, broker, S3 client or actor runtime.
//
// It reads no ledger. So it shows that the operator signed the records. That this is the only history
// that the operator signed, or when it was fixed, takes an attested proof and Trust.Require.
package proof

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// Every error of this package matches exactly one of these under errors.Is. They are the same
// values in all of epochseal's packages.
var (
	// ErrEvidence means that the proof does not hold. Do not rely on anything in it.
	ErrEvidence = fault.ErrEvidence
	// ErrUsage means that the keys are malformed, or that the input is no proof of that kind at all.
	ErrUsage = fault.ErrUsage
	// ErrUnfinished means that the proof could not be read, or is of a newer format. It may still hold.
	ErrUnfinished = fault.ErrUnfinished
)

// Trust says whose signatures count.
type Trust struct {
	// PublicKeys are the keys to trust, each as the text of a signer.pub. One is required.
	PublicKeys []string
	// Require says who else must vouch. Only a statement, or a proof that was made with --attested, can meet it.
	Require messages.Requirements
}

// Proven is what a receipt proves: that Record was sealed in the window of Checkpoint.
// A receipt does not show that the checkpoint is its window's latest revision, or that its
// aggregates are right.
type Proven struct {
	// Record is the record in canonical form, and Time its time in UTC.
	Record []byte
	Time   time.Time
	// Checkpoint is the entry at Index in the log that Origin names.
	Checkpoint messages.Checkpoint
	Origin     string
	Index      int64
	// Trust says who vouches for that.
	Trust messages.Trust
}

func (t Trust) parse() (keys trust.Keys, required attestation.Policy, err error) {
	if keys, err = trust.Parse(t.PublicKeys...); err == nil {
		required, err = attestation.ParsePolicy(t.Require)
	}
	return keys, required, err
}

// Receipt checks a receipt, as `epochseal prove` prints it. The error is nil only if it holds.
func Receipt(data []byte, t Trust) (_ Proven, err error) {
	defer func() { err = fault.Public(err) }()
	keys, required, err := t.parse()
	if err != nil {
		return Proven{}, err
	}
	r, err := receipt.Read(bytes.NewReader(data))
	if err != nil {
		return Proven{}, err
	}
	proven, err := receipt.Check(r, keys)
	if err != nil {
		return Proven{}, err
	}
	var report finding.Report
	required.JudgeProof(proven.Register, &report)
	if report.Verdict() != finding.Passed {
		return Proven{}, report.Findings()[0].Classified()
	}
	checkpoint, err := proven.Checkpoint.Checkpoint()
	if err != nil {
		return Proven{}, err
	}
	return Proven{[]byte(r.Record.Text), proven.Time, checkpoint, proven.Head.Log.Origin(), proven.Checkpoint.Index, report.Summary().Trust}, nil
}

// Report is the result of checking a bundle.
type Report = messages.Report

// Bundle checks the bundle of size bytes in file: its signatures and proofs, and that each
// checkpoint follows from its records. The error is nil only if all of that holds. With an error,
// the report has what was found. A bundle cannot show that it has every window of a period.
func Bundle(file io.ReaderAt, size int64, t Trust) (Report, error) {
	keys, required, err := t.parse()
	if err != nil {
		return finding.Public(nil, err)
	}
	if file == nil || size < 0 {
		return finding.Public(nil, fault.Usagef("Bundle needs a file and its size"))
	}
	reader, err := bundle.Open(file, size)
	if err != nil {
		return finding.Public(nil, err)
	}
	report := &finding.Report{Pipeline: reader.Header.Pipeline}
	shown, err := reader.Check(context.Background(), bundle.Options{Keys: keys}, report)
	if err == nil && report.Verdict() == finding.Passed {
		required.JudgeProof(shown, report)
	}
	return finding.Public(report, report.Finish(err))
}
