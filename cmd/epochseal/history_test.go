package main

import (
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/longrun"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

// countingS3 serves a folder as a bucket that can only be read, and counts the requests.
type countingS3 struct {
	root     string
	requests atomic.Int64
	// registerSearches counts the requests with which a search for the register's end begins.
	registerSearches atomic.Int64
}

func (s *countingS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	if r.URL.Query().Has("list-type") {
		s.list(w, r.URL.Query())
		return
	}
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	if strings.HasSuffix(key, register.SegmentName("weather", 0)) {
		s.registerSearches.Add(1)
	}
	if info, err := os.Stat(filepath.Join(s.root, key)); err != nil || info.IsDir() {
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		return
	}
	w.Header().Set("ETag", `"0"`)
	http.ServeFile(w, r, filepath.Join(s.root, key))
}

func (s *countingS3) list(w http.ResponseWriter, query url.Values) {
	var page struct {
		XMLName  xml.Name `xml:"ListBucketResult"`
		Contents []struct{ Key string }
		Folders  []struct{ Prefix string } `xml:"CommonPrefixes"`
	}
	entries, _ := os.ReadDir(filepath.Join(s.root, query.Get("prefix")))
	for _, entry := range entries {
		if key := query.Get("prefix") + entry.Name(); key > query.Get("start-after") && entry.IsDir() {
			page.Folders = append(page.Folders, struct{ Prefix string }{key + "/"})
		} else if key > query.Get("start-after") {
			page.Contents = append(page.Contents, struct{ Key string }{key})
		}
	}
	s.requests.Add(int64(len(page.Contents) / 1000)) // S3 lists so many keys in one request.
	_ = xml.NewEncoder(w).Encode(page)
}

// itemCounter counts the items in the replies of a MultiChain node.
type itemCounter struct {
	chain *testkit.MultiChain
	items atomic.Int64
}

func (c *itemCounter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := httptest.NewRecorder()
	c.chain.ServeHTTP(reply, r)
	c.items.Add(int64(strings.Count(reply.Body.String(), `"publishers"`)))
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

// longHistory is a generated pipeline, which is read through S3 and MultiChain.
type longHistory struct {
	*cli
	heads  int
	s3     *countingS3
	node   *itemCounter
	ledger []string
	remote []string
}

func newLongHistory(t *testing.T, heads int) *longHistory {
	h := &longHistory{cli: newCLI(t), heads: heads, node: &itemCounter{chain: testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: 50 * time.Millisecond})}}
	expect.NoError(t, longrun.Write(t.Context(), h.dir, heads, ledgertest.Prepared(t, h.node.chain)))
	h.node.chain.Mine()
	h.s3 = &countingS3{root: h.dir}
	s3, node := httptest.NewServer(h.s3), httptest.NewServer(h.node)
	t.Cleanup(s3.Close)
	t.Cleanup(node.Close)
	s3test.Reader.Become(t)
	h.ledger = []string{"--ledger", node.URL}
	h.remote = append([]string{"--archive", s3test.Location(s3.Listener.Addr().String(), "archive")}, h.ledger...)
	return h
}

// lookups returns command lines by their names.
func lookups(heads int) map[string][]string {
	station, start, _ := longrun.Amended(heads)
	amended := []string{"--station", station, "--at", start.Format(time.RFC3339)}
	return map[string][]string{
		"cat":                  append([]string{"cat"}, amended...),
		"prove":                append([]string{"prove"}, amended...),
		"prove on an idle log": {"prove", "--station", longrun.Idle, "--at", longrun.Start.Format(time.RFC3339)},
		"windows":              {"windows", "--json", "--station", longrun.Rare},
		"status":               {"status", "--json"},
		"verify --at":          append([]string{"verify"}, amended...),
		"verify --station":     {"verify", "--station", longrun.Rare},
	}
}

type lookupCost struct{ requests, items int64 }

func (h *longHistory) measure(args []string) (result, lookupCost) {
	h.t.Helper()
	h.s3.requests.Store(0)
	h.node.items.Store(0)
	r := h.ok(append(args, h.remote...)...)
	return r, lookupCost{h.s3.requests.Load(), h.node.items.Load()}
}

func TestLookupsCostLittleMoreInALongerHistory(t *testing.T) {
	testenv.Slow(t)
	// Both lengths take the same number of tables of each size, apart from one more size in the longer.
	short, long := newLongHistory(t, 1024+2*128+3*16+5), newLongHistory(t, 8192+1024+2*128+3*16+5)
	for _, h := range []*longHistory{short, long} {
		h.ok(append([]string{"anchor", "--anchor", "heads"}, h.ledger...)...)
	}
	for name, args := range lookups(long.heads) {
		_, before := short.measure(lookups(short.heads)[name])
		_, after := long.measure(args)
		t.Logf("%s: %+v with %d heads, and %+v with %d", name, before, short.heads, after, long.heads)
		if after.requests > 2*before.requests || after.items > 1500 {
			t.Errorf("%s: seven times the history takes %+v in place of %+v", name, after, before)
		}
	}
}

func TestCatAndProveSearchForTheRegistersEndOnce(t *testing.T) {
	testenv.Slow(t)
	h := newLongHistory(t, 20)
	h.ok(append([]string{"anchor", "--anchor", "heads"}, h.ledger...)...)
	for _, name := range []string{"cat", "prove"} {
		h.s3.registerSearches.Store(0)
		h.measure(lookups(h.heads)[name])
		expect.Equal(t, "the searches of "+name, h.s3.registerSearches.Load(), int64(1))
	}
}

// steady returns what a lookup prints, without the time and the notice about what it did not read.
func steady(r result) string {
	return regexp.MustCompile(`(?m)^not read: .*\n|^Ledger: .*\n|^Trust: .*\n|"time":"[^"]*","partitions"`).ReplaceAllString(r.stdout, "")
}

func TestLookupsPrintTheSameWhateverHappensToTheHints(t *testing.T) {
	testenv.Slow(t)
	const heads = 1200
	c := newCLI(t)
	expect.NoError(t, longrun.Write(t.Context(), c.dir, heads, local.Open(filepath.Join(c.dir, "ledger"))))
	c.ok("anchor", "--anchor", "heads")
	folder, kept := filepath.Join(c.dir, "archive", "weather", "hints"), filepath.Join(t.TempDir(), "hints")
	expect.NoError(t, os.Rename(folder, kept))
	want := map[string]string{}
	for name, args := range lookups(heads) {
		want[name] = steady(c.ok(args...))
	}
	_, _, payload := longrun.Amended(heads)
	expect.Equal(t, "the latest revision", want["cat"], payload)

	var previous []byte
	for damage, change := range map[string]func(n int, data []byte) []byte{
		"nothing":           func(_ int, data []byte) []byte { return data },
		"some are missing":  func(n int, data []byte) []byte { return map[bool][]byte{true: data}[n%3 == 2] },
		"all are cut short": func(_ int, data []byte) []byte { return data[:len(data)-len(data)/8] },
		"all are misplaced": func(_ int, data []byte) []byte { data, previous = previous, data; return data },
		"their notes are edited": func(_ int, data []byte) []byte {
			return regexp.MustCompile(`"(revisions|size)":`).ReplaceAll(data, []byte("${0}1"))
		},
		"their rows are edited": func(_ int, data []byte) []byte { data[len(data)-len(data)/16] ^= 2; return data },
	} {
		expect.NoError(t, os.RemoveAll(folder))
		expect.NoError(t, os.CopyFS(folder, os.DirFS(kept)))
		for n, file := range slices.Concat(testenv.Must(filepath.Glob(folder+"/logs/*/*/*")), testenv.Must(filepath.Glob(folder+"/ledgers/*/*"))) {
			data := change(n, testenv.Must(os.ReadFile(file)))
			expect.NoError(t, os.Remove(file))
			if data != nil {
				expect.NoError(t, os.WriteFile(file, data, 0o644))
			}
		}
		for name, args := range lookups(heads) {
			expect.Equal(t, name+", when "+damage, steady(c.ok(args...)), want[name])
		}
		c.ok("verify")
		if damage == "nothing" {
			c.ok(lookups(heads)["verify --station"]...).says("not read: this run passed over", "heads on the ledger", "--require-anchored")
		}
	}
}

func TestHintsOutlastCompactionAndErasure(t *testing.T) {
	testenv.Slow(t)
	const heads = 300
	c := newCLI(t)
	expect.NoError(t, longrun.Write(t.Context(), c.dir, heads, local.Open(filepath.Join(c.dir, "ledger"))))
	c.ok("anchor", "--anchor", "heads")
	c.ok("compact")
	c.ok("erase", "--station", longrun.Rare, "--reason", eraseReason, "--anchor", "heads")
	_, _, payload := longrun.Amended(heads)
	for range 2 {
		c.ok("windows", "--station", longrun.Rare).says("No sealed window matches.")
		expect.Equal(t, "another station's window", c.ok(lookups(heads)["cat"]...).stdout, payload)
		c.ok(lookups(heads)["prove"]...)
		c.ok(lookups(heads)["verify --at"]...).says("not read: ")
		c.ok("verify").says("erased: ")
		// The second round has hints that were made after the erasure.
		expect.NoError(t, os.RemoveAll(filepath.Join(c.dir, "archive", "weather", "hints")))
		c.ok("anchor", "--anchor", "heads")
	}
}

func TestAFullVerifyReadsOnlyItsOwnItems(t *testing.T) {
	h := newLongHistory(t, 100)
	own := h.node.chain.Stats().Items
	alone, cost := h.measure([]string{"verify"})
	if cost.items != int64(own) || strings.Contains(alone.stdout, "not read") {
		t.Fatalf("it read %d items of %d, and says %s", cost.items, own, alone.stdout)
	}
	client := ledgertest.Client(t, h.node.chain)
	for range 10 {
		ledgertest.Publish(t, client, slices.Repeat([]ledger.Item{{Keys: []string{ledger.StationKey("other", "s1")}, Text: "{}"}}, 32)...)
	}
	h.node.chain.Mine()
	shared, cost := h.measure([]string{"verify"})
	shared.says("not read: ", "320 items", "PASSED")
	expect.Equal(t, "the items read beside another pipeline", cost.items, int64(own))

	// Only the ledger still knows the station of a log that is lost.
	expect.NoError(t, os.RemoveAll(filepath.Join(h.dir, "archive", "weather", "logs", "readings", "1")))
	h.exit(1, append([]string{"verify"}, h.remote...)...).says("missing: station " + longrun.Idle)
}
