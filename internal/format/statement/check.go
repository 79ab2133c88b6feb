package statement

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// Proven is what a statement that holds has shown.
type Proven struct {
	// Certificate lacks what depends on whom the verifier requires. Vouched adds that.
	messages.Certificate
	Register *attestation.Shown
}

// Vouched returns the certificate for a verifier whose requirements rest on t.
func (p *Proven) Vouched(t messages.Trust) messages.Certificate {
	c := p.Certificate
	c.Trust = t
	c.PeriodUnfinished = knownBy(&c).Before(c.To)
	return c
}

// Check checks a statement for someone who pins the given keys. Without a verifier, a zero-knowledge statement can fail
// but never pass. Any error but that one holds a finding.Finding.
func (s *Statement) Check(ctx context.Context, pinned trust.Keys, verifier Verifier) (*Proven, error) {
	if err := cmp.Or(s.Period.Check(), s.Claims.Check()); err != nil {
		return nil, altered("its period or claims are malformed")
	}
	shown, err := s.Register.CheckWithoutLogs(s.Pipeline, pinned)
	if err != nil {
		return nil, err
	}
	cover := s.cover()
	root, err := s.root(cover)
	if err != nil {
		return nil, err
	}
	if signed := shown.Summary.Entry.Summary.Index; signed == nil || format.Hash(signed.Root) != root {
		return nil, altered("its figures are not those that the signed index has for that station, field and period")
	}
	if s.ZK != nil {
		if err := s.checkProof(verifier); err != nil {
			return nil, err
		}
		return &Proven{s.certificate(shown, s.ZK.publicFigures(), nil), shown}, nil
	}
	total, rows := s.fold(cover)
	if reasons := s.Claims.Refute(s.Period, &total, false); reasons != nil {
		return nil, falseClaim(reasons)
	}
	proven := &Proven{s.certificate(shown, PublicFigures(&total, s.From, s.To), rows), shown}
	if s.Bundle != "" {
		proven.WithRecords = true
		proven.Corrections, err = s.checkRecords(ctx, pinned, shown, cover)
	}
	if err != nil {
		return nil, err
	}
	return proven, nil
}

func falseClaim(reasons []string) finding.Finding {
	return finding.Newf(finding.Invalid, format.LogID{}, "the statement's claim is false: %s", strings.Join(reasons, "; "))
}

// fold returns the figures of the period, and of each row if it has rows.
func (s *Statement) fold(cover []index.Place) (total index.Figures, rows []messages.Row) {
	var row index.Figures
	bounds := s.bounds()
	for i := range s.Nodes {
		f := s.Nodes[i].figures()
		total.Add(&f)
		row.Add(&f)
		if len(s.Cuts) > 0 && cover[i].End() == slotOf(bounds[1]) {
			rows = append(rows, messages.Row{From: bounds[0].UTC(), To: bounds[1].UTC(), Figures: PublicFigures(&row, bounds[0], bounds[1])})
			row, bounds = index.Figures{}, bounds[1:]
		}
	}
	return total, rows
}

func (c Counts) public() messages.Figures {
	return messages.Figures{Records: c.Records, Count: c.Count, Conflicts: c.Conflicts, Excluded: c.Excluded, Removed: c.Removed}
}

// PublicFigures returns the figures of the period from from up to but excluding to, as a certificate has them.
func PublicFigures(f *index.Figures, from, to time.Time) messages.Figures {
	public := countsOf(f).public()
	public.LongestGapMillis = f.LongestGapWithin(record.InstantOf(from), record.InstantOf(to)).Millis()
	if f.Count > 0 {
		public.Sum, public.Min, public.Max, public.Mean = f.Sum.String(), f.Min.String(), f.Max.String(), f.Sum.Mean(f.Count).String()
		public.First, public.Last = f.First.Time(), f.Last.Time()
	}
	return public
}

func (s *Statement) certificate(shown *attestation.Shown, total messages.Figures, rows []messages.Row) messages.Certificate {
	start, entry := shown.History.Start(), shown.Summary.Entry
	c := messages.Certificate{
		Pipeline: s.Pipeline, Origin: start.Origin, Station: s.Station, Field: s.Field, From: s.From.UTC(), To: s.To.UTC(),
		Claims:  messages.Claims{MaxGapMillis: s.Claims.MaxGapMillis, AllowExcluded: s.Claims.AllowExcluded},
		Figures: total, Rows: rows, SummaryTime: entry.Time,
		Absent: messages.Absent{
			WithoutValue: total.Records - total.Count - total.Excluded, MissingMarkers: start.Profile.Missing,
			Gaps: entry.Summary.Gaps, Rejects: entry.Summary.Rejects, Mappings: entry.Summary.Mappings, Erasures: entry.Summary.Erasures,
		},
	}
	if between := s.Claims.Between; between != nil {
		c.Claims.Between = []string{between[0].String(), between[1].String()}
	}
	if s.ZK != nil {
		c.ZKKey = hex.EncodeToString(s.ZK.Key[:])
	}
	if start.Continues != nil {
		c.Absent.Predecessor = start.Continues.Pipeline
	}
	return c
}
