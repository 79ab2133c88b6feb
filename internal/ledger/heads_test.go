package ledger_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

func newChain(name string) *testkit.MultiChain {
	return testkit.NewMultiChain(testkit.MultiChainOptions{Name: name, BlockTime: time.Hour})
}

func TestHeadsNameTheFirstConfirmedHeadOverAnEntry(t *testing.T) {
	w, chain, log := ledgertest.NewWriter(t), newChain(""), ledgertest.Log(0)
	l := ledgertest.Prepared(t, chain)
	small, middle, large := w.Seal(0, 2).Head, w.Seal(0, 2).Head, w.Seal(0, 2).Head
	first, second := ledgertest.Publish(t, l, ledger.HeadItem(small)), ledgertest.Publish(t, l, ledger.HeadItem(middle))
	stranger := ledgertest.NewWriter(t).Seal(0, 50).Head
	ledgertest.Publish(t, l, ledger.HeadItem(small), ledger.HeadItem(stranger), ledger.Item{Keys: []string{"weather/head"}, Text: "junk"})
	chain.Mine()
	third := ledgertest.Publish(t, l, ledger.HeadItem(large))

	heads := testenv.Must(ledger.ReadHeads(t.Context(), l, ledgertest.Pipeline, w.Keys))
	covering := func() (txIDs []string) {
		for index := range large.Size + 1 {
			if anchor := heads.Covering(log, index); anchor != nil {
				txIDs = append(txIDs, anchor.TxID)
			}
		}
		return txIDs
	}
	same(t, covering(), []string{first, first, first, second, second})
	same(t, heads.Newest(log).Head, middle)
	same(t, heads.Logs(), []format.LogID{log})
	same(t, heads.Newest(ledgertest.Log(1)), (*ledger.Anchor)(nil))

	chain.Mine()
	for range 2 {
		same(t, heads.Refresh(t.Context()), nil)
		same(t, covering(), []string{first, first, first, second, second, third, third})
	}
	chain.Lose(1)
	same(t, heads.Refresh(t.Context()), nil)
	same(t, covering(), []string{first, first, first, second, second})
}

func TestSurveyRefusesAnArchiveThatIsBehindOrForked(t *testing.T) {
	w, l := ledgertest.NewWriter(t), local.Open(t.TempDir())
	w.Seal(0, 3)
	w.Seal(0, 3)
	ledgertest.Publish(t, l, ledger.HeadItem(w.Seal(0, 0).Head), ledger.HeadItem(ledgertest.NewWriter(t).Seal(0, 50).Head))
	for name, c := range map[string]struct {
		prefix   string
		segments []int
		want     string
	}{
		"the same":            {"s", []int{3, 3, 0}, ""},
		"ahead":               {"s", []int{3, 3, 0, 9}, ""},
		"empty":               {"s", nil, "behind"},
		"shorter":             {"s", []int{3}, "behind"},
		"less settled":        {"s", []int{3, 3}, "behind"},
		"forked":              {"x", []int{3, 3, 0}, "forked"},
		"forked and advanced": {"x", []int{5, 9}, "forked"},
	} {
		other := w.Anew()
		other.Prefix = c.prefix
		for _, windows := range c.segments {
			other.Seal(0, windows)
		}
		seen, err := ledger.Survey{Reader: l, Catalog: other.Catalog, Keys: w.Keys, Depth: 1}.Run(t.Context())
		if c.want == "" && (err != nil || len(seen) != 1 || seen[0].Size != 7) ||
			c.want != "" && (fault.ClassOf(err) != fault.Evidence || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: %v, %v", name, seen, err)
		}
	}
}

func TestCheckHeadNamesALostSegment(t *testing.T) {
	w, store := ledgertest.NewWriter(t), new(memstore.Archive)
	w.Catalog.Archive = store
	w.Seal(0, 3)
	anchored := w.Seal(0, 3).Head
	w.Seal(0, 3)
	store.Remove(anchored.Log.SegmentName(1))
	expect.Fault(t, ledger.CheckHead(t.Context(), w.Catalog, anchored.Head), fault.Evidence, "is missing")
}

func TestAPipelineStaysOnItsFirstChain(t *testing.T) {
	c := ledgertest.NewWriter(t).Catalog
	local, other := ledger.Bound(local.Open(t.TempDir()), c), newChain("other")
	first, second := ledger.Bound(ledgertest.Client(t, newChain("first")), c), ledger.Bound(ledgertest.Client(t, other), c)
	testenv.Must(second.Identity(t.Context())) // Reading binds nothing.
	for _, l := range []ledger.Ledger{local, first, first} {
		same(t, l.Prepare(t.Context()), nil)
	}
	testenv.Golden(t, "testdata/chain-v1.json", testenv.Must(c.ReadSmall(t.Context(), ledger.BindingName(c.Pipeline))))
	for _, l := range []ledger.Ledger{local, second} {
		_, readErr := l.Identity(t.Context())
		for _, err := range []error{readErr, l.Prepare(t.Context())} {
			if !errors.Is(err, ledger.ErrWrongLedger) || fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), "anchored on MultiChain chain first") {
				t.Error(err)
			}
		}
	}
	same(t, other.Stats().Unconfirmed, 0)
}
