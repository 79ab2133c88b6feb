package ledger_test

import (
	"crypto/rand"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

func TestContractOnLocalLedger(t *testing.T) { contract(t, local.Open(t.TempDir()), func() {}) }

func TestContractOnSimulator(t *testing.T) {
	chain := testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: time.Hour, User: "rpc", Password: "p/w"})
	server := httptest.NewServer(chain)
	defer server.Close()
	contract(t, dial(t, strings.Replace(server.URL, "//", "//rpc:p%2Fw@", 1)), chain.Mine)
}

func TestContractOnRealNode(t *testing.T) {
	url := os.Getenv("EPOCHSEAL_TEST_MULTICHAIN")
	if url == "" {
		t.Skip("set EPOCHSEAL_TEST_MULTICHAIN to the RPC URL of a node whose chain may take test items for good")
	}
	contract(t, dial(t, url), func() { time.Sleep(time.Second) })
}

func dial(t *testing.T, url string) ledger.Ledger {
	client, err := multichain.New(multichain.Config{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// subject is a ledger that may hold others' items, so each test uses keys of its own.
type subject struct {
	ledger.Ledger
	key string
	// passTime gives the ledger a chance to make a block.
	passTime func()
}

func contract(t *testing.T, l ledger.Ledger, passTime func()) {
	for range 2 {
		if err := l.Prepare(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for name, test := range map[string]func(*testing.T, subject){
		"has one identity": hasOneIdentity, "keeps bytes": keepsBytes, "pages in both directions": pages, "confirms": confirms,
		"files repeats": filesRepeats, "refuses a bad transaction whole": refusesWhole, "knows what it lacks": knowsWhatItLacks, "takes parallel writers": takesParallelWriters,
	} {
		t.Run(name, func(t *testing.T) { test(t, subject{l, "contract-" + rand.Text(), passTime}) })
	}
}

func (s subject) item(text string, moreKeys ...string) ledger.Item {
	return ledger.Item{Keys: append([]string{s.key}, moreKeys...), Text: text}
}

func bare(filed []ledger.Filed) (items []ledger.Item) {
	for _, f := range filed {
		items = append(items, f.Item)
	}
	return items
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%.2000s", diff)
	}
}

func hasOneIdentity(t *testing.T, s subject) {
	before := testenv.Must(s.Identity(t.Context()))
	ledgertest.Publish(t, s, s.item("x"))
	if after := testenv.Must(s.Identity(t.Context())); before.ID == "" || after != before {
		t.Fatalf("identity %v, then %v", before, after)
	}
}

func keepsBytes(t *testing.T, s subject) {
	longKey := s.key + strings.Repeat("ü", (ledger.MaxKeyBytes-len(s.key))/2)
	items := []ledger.Item{
		s.item(`{"mean":16.666666666666668,"big":18446744073709551615,"e":1e21}`),
		s.item("two\n\n— lines \"quoted\" \\ <&> 🌡\t", longKey, s.key),
		s.item(strings.Repeat("more than a list shows ", 1000)),
	}
	txID := ledgertest.Publish(t, s, items...)
	same(t, bare(ledgertest.Read(t, s, s.key)), items)
	same(t, bare(ledgertest.Read(t, s, longKey)), items[1:2])
	same(t, bare(testenv.Must(s.Transaction(t.Context(), txID))), items)
}

func pages(t *testing.T, s subject) {
	var want []ledger.Item
	// Sizes on both sides of where pages end.
	for _, total := range []int{1, 16, 17, 25, 80, 500, 530} {
		for len(want) < total {
			var batch []ledger.Item
			for i := len(want); i < min(total, len(want)+32); i++ {
				batch = append(batch, s.item(fmt.Sprint(i)))
			}
			ledgertest.Publish(t, s, batch...)
			want = append(want, batch...)
		}
		same(t, bare(ledgertest.Read(t, s, s.key)), want)
		var newest []ledger.Item
		for item, err := range s.Newest(t.Context(), s.key) {
			newest = append(newest, testenv.Must(item, err).Item)
		}
		slices.Reverse(newest)
		same(t, newest, want)
	}
	all := slices.DeleteFunc(bare(ledgertest.Read(t, s, "")), func(item ledger.Item) bool { return item.Keys[0] != s.key })
	same(t, all, want)
}

func confirms(t *testing.T, s subject) {
	txID := ledgertest.Publish(t, s, s.item("x"))
	for range 120 {
		s.passTime()
		if item := testenv.Must(s.Transaction(t.Context(), txID))[0]; item.Confirmations > 0 {
			if item.TxID != txID || item.Block < 1 || item.BlockTime < 1 || item.Publisher == "" {
				t.Fatalf("confirmed as %+v", item)
			}
			return
		}
	}
	t.Fatal("no block took the transaction")
}

func filesRepeats(t *testing.T, s subject) {
	first, second := ledgertest.Publish(t, s, s.item("x")), ledgertest.Publish(t, s, s.item("x"))
	if filed := ledgertest.Read(t, s, s.key); first == second || len(filed) != 2 || filed[0].TxID != first || filed[1].TxID != second {
		t.Fatalf("transactions %s and %s filed %+v", first, second, filed)
	}
}

func refusesWhole(t *testing.T, s subject) {
	for name, items := range map[string][]ledger.Item{
		"long key": {s.item("x"), s.item("y", strings.Repeat("k", ledger.MaxKeyBytes+1))},
		"no key":   {s.item("x"), {Text: "y"}},
		"no item":  {},
		"too many": slices.Repeat([]ledger.Item{s.item("x")}, s.Limits().Items+1),
	} {
		if _, err := s.Publish(t.Context(), items); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	same(t, len(ledgertest.Read(t, s, s.key)), 0)
}

func knowsWhatItLacks(t *testing.T, s subject) {
	ledgertest.Publish(t, s, s.item("x"))
	same(t, len(ledgertest.Read(t, s, strings.ToUpper(s.key))), 0)
	for _, txID := range []string{strings.Repeat("1", 64), strings.Repeat("f", 64), strings.Repeat("0", 64), "xyz", ""} {
		same(t, len(testenv.Must(s.Transaction(t.Context(), txID))), 0)
	}
}

func takesParallelWriters(t *testing.T, s subject) {
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if _, err := s.Publish(t.Context(), []ledger.Item{s.item(fmt.Sprint(i)), s.item(fmt.Sprint(i))}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	items := bare(ledgertest.Read(t, s, s.key))
	same(t, []int{len(items), len(slices.CompactFunc(items, ledger.Item.Equal))}, []int{16, 8})
}
