package main

import (
	"encoding/xml"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

func TestFitFindsALine(t *testing.T) {
	var points []point
	for n := 10.0; n <= 1e7; n *= 10 {
		points = append(points, point{n, 7e-7*n + 2e-6})
	}
	if a, b, worst := fit(points); math.Abs(a/7e-7-1) > 1e-9 || math.Abs(b/2e-6-1) > 1e-9 || worst > 1e-9 {
		t.Errorf("got %gn + %g, off by %g", a, b, worst)
	}
	points[3].y *= 2
	if _, _, worst := fit(points); worst < 0.4 {
		t.Errorf("a point at twice the line is off by only %g", worst)
	}
}

func TestWindowsRefreshThePage(t *testing.T) {
	testenv.Slow(t)
	docs := t.TempDir()
	page, err := os.ReadFile("../../docs/performance.md")
	if err == nil {
		err = os.WriteFile(filepath.Join(docs, "performance.md"), page, 0o600)
	}
	if err == nil {
		err = run(t.Context(), []string{"-parts", "windows", "-largest", "100", "-docs", docs}, t.Output(), t.Output())
	}
	if err != nil {
		t.Fatal(err)
	}
	// The chain's proof of the middle one of 100 records is 50 hashes.
	if page, _ = os.ReadFile(filepath.Join(docs, "performance.md")); !strings.Contains(string(page), "| 1.6 kB, ") || strings.Contains(string(page), "\n| 1,000 | ") {
		t.Errorf("the page is now:\n%s", page)
	}
	for name, points := range map[string]int{"verification": 10, "receipt-size": 6, "receipt-time": 6} {
		var svg struct {
			Circles []struct{} `xml:"circle"`
		}
		data, _ := os.ReadFile(filepath.Join(docs, "plots", name+".svg"))
		if err := xml.Unmarshal(data, &svg); err != nil || len(svg.Circles) != points {
			t.Errorf("%s has %d points, want %d: %v", name, len(svg.Circles), points, err)
		}
	}
}

func TestPublishersUseTheNamedNode(t *testing.T) {
	chain := testkit.NewMultiChain(testkit.MultiChainOptions{User: "user", Password: "generated"})
	chain.SetRate(200)
	server := httptest.NewServer(chain)
	defer server.Close()
	e := &evaluation{duration: 200 * time.Millisecond, node: multichain.Config{URL: server.URL, User: "user", Password: "generated"}}
	sections, err := e.publishers(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if s := sections[0]; chain.Stats().Items < len(publisherCounts) || len(s.table) != 1+len(publisherCounts) || strings.Contains(s.note, "simulator") {
		t.Errorf("the node has %d items, and the section is %v", chain.Stats().Items, s)
	}
}
