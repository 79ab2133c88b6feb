package verify_test

import (
	"errors"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func wantFinding(t *testing.T, err error, kind finding.Kind, station string) {
	t.Helper()
	f, ok := errors.AsType[finding.Finding](err)
	if !ok || f.Kind != kind || f.Station != station || (fault.ClassOf(err) == fault.Evidence) == (kind == finding.NotChecked) {
		t.Errorf("got %v, want %s at station %q", err, kind, station)
	}
}

func TestCheckerPassesEveryHonestEntryUnderEveryHead(t *testing.T) {
	site, log := stream(t, 25)
	log.Reject("oops").Seal(reading("s0", 50, "9")).Commit()
	for _, order := range []func(int64) int64{func(i int64) int64 { return i }, func(i int64) int64 { return log.Last().Tree.Size - 1 - i }} {
		checker := verify.NewChecker(site.Catalog, site.Keys())
		for i := range log.Last().Tree.Size {
			head := log.Segments[int(i)%len(log.Segments)].Head.Head
			if checked, err := checker.Entry(t.Context(), log.ID, order(i), head); err != nil || checked.Index != order(i) {
				t.Errorf("entry %d under size %d: %d, %v", order(i), head.Size, checked.Index, err)
			}
			if newest, err := checker.Newest(t.Context(), log.ID, head); err != nil || newest != log.Last().Head {
				t.Errorf("newest after size %d: %v", head.Size, err)
			}
		}
		for _, index := range []int64{-1, log.Last().Tree.Size} {
			if _, err := checker.Entry(t.Context(), log.ID, index, log.Last().Head.Head); !errors.Is(err, verify.ErrNoEntry) {
				t.Errorf("entry %d: %v", index, err)
			}
		}
	}
}

func TestCheckerFindings(t *testing.T) {
	ctx := t.Context()
	site, log := stream(t, 25)
	entry := func(index int64, heads ...format.Head) error {
		_, err := verify.NewChecker(site.Catalog, site.Keys()).Entry(ctx, log.ID, index, heads...)
		return err
	}
	newest := func(id format.LogID, head format.Head) error {
		_, err := verify.NewChecker(site.Catalog, site.Keys()).Newest(ctx, id, head)
		return err
	}
	_, err := verify.NewChecker(site.Catalog, testenv.Must(trust.New(archives.Key(2).Public))).Entry(ctx, log.ID, 1)
	wantFinding(t, err, finding.WrongKey, "")

	forked := log.Segments[1].Head.Head
	forked.Root[0]++
	wantFinding(t, entry(1, forked), finding.Forked, "s0")
	wantFinding(t, newest(log.ID, forked), finding.Forked, "")
	wantFinding(t, newest(format.LogID{Pipeline: archives.Pipeline, Topic: "other"}, forked), finding.Missing, "")

	log.Seal(reading("x", 0, "1")).Falsify(wrongMean).Commit()
	wantFinding(t, entry(26), finding.Invalid, "x")
	dropRecordInAmendment(log, "y").Commit()
	wantFinding(t, entry(28), finding.Invalid, "y")
	log.Add(format.Entry{Raw: []byte(`{"kind":"future"}`)}, nil)
	wantFinding(t, entry(log.Commit().Last().First), finding.NotChecked, "")

	edit(t, site.Path(log.Segments[0].Pack), replace(`"temperature":1.5`, `"temperature":1.6`))
	wantFinding(t, entry(1), finding.Altered, "s0")

	last := log.Last()
	remove(t, site.Path(log.ID.SegmentName(last.Number)))
	wantFinding(t, entry(last.First, last.Head.Head), finding.RolledBack, "")
	wantFinding(t, entry(2, last.Head.Head), finding.RolledBack, "s1")
	wantFinding(t, newest(log.ID, last.Head.Head), finding.RolledBack, "")
}
