package demo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/app/seal"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/cosigner"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/attesting"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/messages"
)

// fridge is a second pipeline, of two months of one fridge, about which the demo makes statements.
type fridge struct {
	*demo
	folder  workspace.Options
	catalog archive.Catalog
	keys    []string
	require attestation.Policy
	zone    *time.Location
}

func (f *fridge) month(month time.Month) statement.Period {
	return statement.Period{From: archive.StartOfDay(2026, month, 1, f.zone), To: archive.StartOfDay(2026, month+1, 1, f.zone)}
}

// readings makes up one every ten minutes. In March, the door stays open once, and the logger falls silent once.
func (f *fridge) readings() (lines [][]byte) {
	random := rand.New(rand.NewPCG(3, 4))
	warm, silent := time.Date(2026, 3, 4, 11, 10, 0, 0, f.zone), time.Date(2026, 3, 19, 2, 10, 0, 0, f.zone)
	for t := f.month(time.February).From; t.Before(f.month(time.March).To); t = t.Add(10 * time.Minute) {
		temperature := 4 + 2*random.Float64()
		if t.Equal(warm) {
			temperature = 11.5
		}
		if !t.After(silent) || t.Sub(silent) >= 90*time.Minute {
			lines = append(lines, fmt.Appendf(nil, `{"station":"fridge-7","time":%q,"temperature":%.1f}`, t.Format(time.RFC3339), temperature))
		}
	}
	return lines
}

// silence is a seal.Observer that shows nothing.
type silence struct{}

func (silence) Planned(seal.Plan)                         {}
func (silence) Finished(seal.SealedFile)                  {}
func (silence) Summed(control.Totals, seal.Conflicts)     {}
func (silence) Anchored()                                 {}
func (silence) Working(string) (func(_, _ int64), func()) { return func(_, _ int64) {}, func() {} }

// prepare seals and indexes the readings, and has an auditor cosign that.
func (f *fridge) prepare(ctx context.Context) (err error) {
	f.folder = workspace.Options{Dir: f.workspace.Path("fridges"), Pipeline: "fridges"}
	if f.zone, err = profile.LoadZone("Europe/Berlin"); err != nil {
		return err
	}
	w, err := workspace.Open(ctx, f.folder)
	if err != nil {
		return err
	}
	readings, path := f.readings(), f.workspace.Path("fridge-7.ndjson")
	if err := os.WriteFile(path, bytes.Join(readings, []byte("\n")), 0o644); err != nil {
		return err
	}
	options := seal.Options{Arguments: file.Arguments{Paths: []string{path}}, Node: node.Options{Logger: f.Logger}}
	options.Reading.Given.Window = new(24 * time.Hour)
	if err := seal.Files(ctx, w, options, silence{}); err != nil {
		return err
	}
	if f.keys, err = w.OperatorKeys(ctx); err != nil {
		return err
	}
	f.catalog = w.Catalog
	f.sayf("Sealed and indexed %s of a fridge, for February and March. They are made up, not measured.", text.Count(len(readings), "reading"))
	err = node.Decide(ctx, w, options.Node, func(n *node.Node) error {
		_, err := n.Index(ctx, func(i register.Index) register.Index { return i.With([]string{"temperature"}, nil) }, false)
		return err
	})
	if err != nil {
		return err
	}
	return f.cosign(ctx)
}

func (f *fridge) cosign(ctx context.Context) error {
	path := f.folder.Path("auditor", "auditor.key")
	key, err := keyfile.GenerateAuditor(path, "demo-auditor")
	if err != nil {
		return err
	}
	if f.require, err = attestation.ParsePolicy(messages.Requirements{Auditors: []string{key.Public}}); err != nil {
		return err
	}
	pinned, _ := trust.New(f.keys...) // The pipeline has just made the key.
	auditor, err := cosigner.Open(cosigner.Config{Catalog: f.catalog, Pinned: pinned, KeyPath: path})
	if err != nil {
		return err
	}
	defer auditor.Close()
	cosignature, err := auditor.Cosign(ctx, cosigner.Verified{})
	if err == nil {
		_, err = attesting.Inbox{Register: f.catalog.Register()}.Store(ctx, cosignature.Encode())
		f.sayf("An auditor has checked each record, recomputed the index, and cosigned.")
	}
	return err
}

// cold claims 2 to 8 degrees, with no gap over 15 minutes.
func cold() statement.Claims {
	low, _ := aggregate.ParseNumber([]byte("2"))
	high, _ := aggregate.ParseNumber([]byte("8"))
	return statement.Claims{Between: &[2]aggregate.Number{low, high}, MaxGapMillis: (15 * time.Minute).Milliseconds()}
}

func (f *fridge) make(ctx context.Context, month time.Month, claims statement.Claims) (prove.Stated, error) {
	pinned, _ := trust.New(f.keys...) // The pipeline has just made the key.
	return prove.Statement(ctx, f.catalog, prove.StatementRequest{Station: "fridge-7", Field: "temperature", Period: f.month(month), Claims: claims, Keys: pinned, Require: f.require})
}

// check writes a statement, and checks the file as a stranger would.
func (f *fridge) check(ctx context.Context, s *statement.Statement, name string) (*finding.Report, error) {
	data := s.Encode()
	if err := os.WriteFile(f.folder.Path(name), data, 0o644); err != nil {
		return nil, err
	}
	s, err := statement.Read(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	f.sayf("A stranger checks %s (%s) offline, with the operator's and the auditor's public key:", name, humanize.Bytes(uint64(len(data))))
	certificate, report, err := verify.Statement(ctx, s, nil, verify.Options{Keys: f.keys, Pinned: true, Require: f.require})
	if report.Verdict() == finding.Passed {
		f.sayLines(s.Describe(certificate) + "\n" + report.Summary().TrustSentence())
	}
	for _, finding := range report.Findings() {
		f.sayf("FAILED: %s", finding)
	}
	return report, err
}

func (f *fridge) sayLines(lines string) {
	for line := range strings.SplitSeq(lines, "\n") {
		f.sayf("%s", line)
	}
}

// state shows a statement that holds.
func (f *fridge) state(ctx context.Context) error {
	if err := f.prepare(ctx); err != nil {
		return err
	}
	february, err := f.make(ctx, time.February, cold())
	if err != nil {
		return err
	}
	report, err := f.check(ctx, february.Statement, "february.json")
	if err != nil {
		return err
	}
	return report.Err()
}

// refuse shows a claim that is false.
func (f *fridge) refuse(ctx context.Context) error {
	_, err := f.make(ctx, time.March, cold())
	refusal, refused := errors.AsType[*prove.FalseClaim](err)
	if !refused {
		return cmp.Or(err, errors.New("the false claim was not refused"))
	}
	f.sayf("The operator asks for the same statement about March:")
	f.sayLines(refusal.Describe(f.zone))
	return nil
}

// forge plays an operator who takes the excursion out of March's figures.
func (f *fridge) forge(ctx context.Context) error {
	march, err := f.make(ctx, time.March, statement.Claims{})
	if err != nil {
		return err
	}
	march.Claims.Between = cold().Between
	for _, n := range march.Nodes {
		if n.Values != nil && march.Claims.Outside(n.Min, n.Max) {
			f.sayf("The operator takes a statement of March's figures, lowers its maximum from %s to 8, and adds the claim.", n.Max)
			n.Max = march.Claims.Between[1]
		}
	}
	report, err := f.check(ctx, march.Statement, "forged-march.json")
	if err == nil && report.Verdict() != finding.Failed {
		err = errors.New("the forged statement was not caught")
	}
	return err
}
