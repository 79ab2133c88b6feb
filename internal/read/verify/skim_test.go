package verify_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/hinting"
	"github.com/epochseal/epochseal/testkit"
)

// long is a pipeline whose log, register and ledger are long enough to be skimmed. Station a has a window in segment 20,
// which segment 150 amends.
type long struct {
	*archives.Site
	t        *testing.T
	store    *memstore.Archive
	chain    *testkit.MultiChain
	log      *archives.Log
	register *archives.Register
}

const longSegments, amending = 300, 150

type longOptions struct {
	headsOnly bool
	// first is the temperature in the first revision, and amend replaces the honest second one.
	first string
	amend func(*long)
	// chain, if set, already has another history.
	chain *testkit.MultiChain
}

func newLong(t *testing.T, o longOptions) *long {
	testenv.Slow(t)
	l := &long{Site: archives.New(t), t: t, store: new(memstore.Archive), chain: o.chain}
	if l.chain == nil {
		l.chain = testkit.NewMultiChain(testkit.MultiChainOptions{Miners: 2})
	}
	l.Catalog.Archive, l.Ledger = l.store, ledgertest.Prepared(t, l.chain)
	idle := l.Log(1).Seal(reading("idle", 0, "1")).Commit().Anchor()
	l.log, l.register = l.Log(0), l.Register().Start(nil)
	states := append(register.Logs{register.EmptyLog(l.log.ID)}, archives.States(idle)...)
	for n := range longSegments {
		switch {
		case n == 20:
			l.log.Seal(reading("a", 0, cmp.Or(o.first, "1")))
		case n == amending && o.amend != nil:
			o.amend(l)
		case n == amending:
			l.log.Seal(reading("a", 1, "2"))
		default:
			l.log.Seal(reading(fmt.Sprint("s", n), 0, "1"))
		}
		l.log.Commit()
		if !o.headsOnly {
			l.Publish(ledgertest.Items(l.log.Last())...)
		}
		states[0] = states[0].After(l.log.Last())
		head := ledger.HeadItem(l.log.Last().Head)
		l.Publish(head, head, ledger.RegisterItem(l.log.Last().Head, &l.register.Summarize(slices.Clone(states)).Last().Tip))
	}
	l.chain.Mine()
	return l
}

// hint writes the hints. Their writer sees no window in the segments that are hidden.
func (l *long) hint(signer keyfile.Signer, hidden ...int) *long {
	w := hinting.New(l.Catalog, l.t.TempDir())
	for _, n := range hidden {
		doctored := *l.log.Segments[n]
		doctored.Entries = nil
		w.Committed(&doctored)
	}
	keys := testenv.Must(l.Catalog.WithListedKeys(l.t.Context(), trust.Keys{}))
	if err := errors.Join(w.UpdateLogs(l.t.Context(), signer), w.UpdateAnchors(l.t.Context(), l.Ledger, keys, signer)); err != nil {
		l.t.Fatal(err)
	}
	return l
}

func (l *long) listKey(signer keyfile.Signer) {
	if err := l.store.Create(l.t.Context(), format.KeyName(archives.Pipeline, 1), strings.NewReader(signer.Public), int64(len(signer.Public))); err != nil {
		l.t.Fatal(err)
	}
}

func (l *long) station(name string) verify.Options {
	o := options(l.Site)
	o.Filter = archive.Filter{Station: name}
	return o
}

func falseAmendment(l *long) { l.log.Seal(reading("a", 1, "2")).Falsify(wrongMean) }

func TestARunThatSkimsSaysSo(t *testing.T) {
	l := newLong(t, longOptions{})
	l.hint(l.Signer)
	report := check(t, l.station("a"), fault.None, "not-read")
	if s := report.Summary(); s.Revisions != 2 || s.Anchored != 2 {
		t.Errorf("got %+v", s.Totals)
	}
	for _, phrase := range []string{"297 segments", "299 entries of the register", "heads on the ledger"} {
		if detail := report.Findings()[0].Detail; !strings.Contains(detail, phrase) {
			t.Errorf("%q lacks %q", detail, phrase)
		}
	}
	check(t, l.station("idle"), fault.None, "not-read")
	o := l.station("a")
	o.RequireAnchored = true
	check(t, o, fault.None)
	check(t, options(l.Site), fault.None)

	report, collected, err := verify.Collect(t.Context(), l.station("a"), archive.ByStation)
	if err != nil {
		t.Fatal(err)
	}
	collected.Windows.Close()
	expect(t, report, fault.None)
}

func TestARunThatSkimsFailsWhatAnyOtherDoes(t *testing.T) {
	for name, c := range map[string]struct {
		longOptions
		damage func(*long)
		want   []string
	}{
		"a false amendment": {longOptions{amend: falseAmendment}, func(*long) {}, []string{"invalid a"}},
		"a lost pack":       {longOptions{}, func(l *long) { l.store.Remove(l.log.Segments[amending].Pack) }, []string{"missing a"}},
		"a lost segment":    {longOptions{}, func(l *long) { l.store.Remove(l.log.ID.SegmentName(amending)) }, []string{"missing", "missing a"}},
		"a rollback":        {longOptions{}, func(l *long) { l.store.Remove(l.log.ID.SegmentName(longSegments - 1)) }, []string{"rolled-back"}},
		"a lost idle log": {longOptions{}, func(l *long) {
			l.store.Remove(format.LogID{Pipeline: archives.Pipeline, Topic: "readings", Partition: 1}.SegmentName(0))
		}, []string{"missing"}},
		"a register that is cut short": {longOptions{}, func(l *long) { l.store.Remove(register.SegmentName(archives.Pipeline, longSegments)) }, []string{"rolled-back"}},
		"a stranger's segment": {longOptions{}, func(l *long) {
			l.Signer = archives.Key(2)
			l.log.Seal(reading("a", 2, "3")).Commit()
			l.Signer = archives.Key(1)
		}, []string{"wrong-key", "not-anchored"}},
		"a retired key's segment": {longOptions{}, func(l *long) {
			l.register.HandOver(l.register.Last().Logs, archives.Key(2), false).Anchor(l.log)
			l.Signer = archives.Key(1)
			l.log.Seal(reading("a", 2, "3")).Commit().Anchor()
			l.chain.Mine()
		}, []string{"wrong-key", "retired-key", "not-anchored"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLong(t, c.longOptions)
			c.damage(l.hint(l.Signer))
			check(t, l.station("a"), fault.Evidence, c.want...)
		})
	}
}

func TestAFalseHintHidesNothingInSilence(t *testing.T) {
	t.Run("a checkpoint item shows what it hides", func(t *testing.T) {
		l := newLong(t, longOptions{amend: falseAmendment})
		check(t, l.hint(l.Signer, amending).station("a"), fault.Evidence, "invalid a")
	})
	t.Run("without items the report says what it rests on", func(t *testing.T) {
		l := newLong(t, longOptions{amend: falseAmendment, headsOnly: true})
		o := l.hint(l.Signer, amending).station("a")
		check(t, o, fault.None, "not-read")
		o.RequireAnchored = true
		check(t, o, fault.Evidence, "invalid a")
	})
	t.Run("a full run fails it", func(t *testing.T) {
		l := newLong(t, longOptions{})
		report := check(t, options(l.hint(l.Signer, amending).Site), fault.Evidence, "invalid")
		var objects []string
		for _, f := range report.Findings() {
			objects = append(objects, f.Object)
		}
		if want := []string{hint.Range{First: 128, End: 256}.Name(l.log.ID), hint.Range{First: 144, End: 160}.Name(l.log.ID)}; !slices.Equal(objects, want) {
			t.Errorf("got %q, want %q", objects, want)
		}
	})
	t.Run("a stranger's is not taken", func(t *testing.T) {
		l := newLong(t, longOptions{headsOnly: true})
		l.listKey(archives.Key(2))
		if s := check(t, l.hint(archives.Key(2), amending).station("a"), fault.None, "not-read").Summary(); s.Revisions != 2 {
			t.Errorf("it checked %d revisions", s.Revisions)
		}
		check(t, options(l.Site), fault.Evidence, "wrong-key")
	})
	t.Run("a full run says which it could not check", func(t *testing.T) {
		l := newLong(t, longOptions{})
		data := testenv.Must(l.hint(l.Signer).store.Bytes(hint.Range{End: 16}.Name(l.log.ID)))
		data[len(data)-1]++
		check(t, options(l.Site), fault.None, "not-read")
	})
}

func TestAHistoryThatWasRewrittenUnderManyNewHeads(t *testing.T) {
	for _, headsOnly := range []bool{false, true} {
		l := newLong(t, longOptions{headsOnly: headsOnly, first: "9", chain: newLong(t, longOptions{headsOnly: headsOnly}).chain})
		// The hints are those of a ledger that never had the first history.
		w, keys := hinting.New(l.Catalog, t.TempDir()), l.Keys()
		all := ledgertest.Read(t, l.Ledger, ledger.HeadKey(archives.Pipeline))
		if err := errors.Join(w.UpdateLogs(t.Context(), l.Signer), w.UpdateAnchors(t.Context(), laterHeads{ledger.Listed{Reader: l.Ledger, Heads: all[len(all)/2:]}}, keys, l.Signer)); err != nil {
			t.Fatal(err)
		}
		want := []string{"forked", "forked a"}
		if headsOnly {
			want = want[:1]
		}
		check(t, l.station("a"), fault.Evidence, want...)
	}
}

type laterHeads struct{ ledger.Listed }

func (l laterHeads) Newest(ctx context.Context, key string) iter.Seq2[ledger.Filed, error] {
	reversed := slices.Clone(l.Heads)
	slices.Reverse(reversed)
	return ledger.Listed{Heads: reversed}.Items(ctx, key)
}
