package actors_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/testkit"
)

var lateHours = flag.Int("late-hours", 2, "for how many simulated hours late records trickle in")

// trickle is a source that gives its records from one offset on, one a second, and never has a backlog.
type trickle struct {
	fixture.Records
	next int64
}

func (s trickle) Open(_ context.Context, from source.Position) (source.Reader, error) {
	return &trickle{s.Records, from.Offset}, nil
}

func (s *trickle) Read(context.Context) (*record.Chunk, error) {
	if s.next == int64(len(s.Values)) {
		return nil, io.EOF
	}
	time.Sleep(time.Second)
	s.next++
	message := record.Message{Offset: s.next - 1, Value: []byte(s.Values[s.next-1])}
	return &record.Chunk{Messages: []record.Message{message}, Next: s.next, End: s.next, CaughtUp: time.Now()}, nil
}

func (*trickle) Close() error { return nil }

// TestALateRecordEachSecondCostsLittle runs a whole node with its default settings, in simulated time. No two late records
// share a window, so each that is new takes a revision and a checkpoint item.
func TestALateRecordEachSecondCostsLittle(t *testing.T) {
	testenv.Slow(t)
	const stations = 1000
	seconds := *lateHours * 3600
	// The first eight cuts are made at once, which is a large share of a run that is shorter than a day.
	limit := func(perDay int64) int64 { return 25 + (perDay-25)*int64(*lateHours)/24 }
	reading := func(n, minute int) string {
		return archives.Reading(fmt.Sprint("s", n%stations), n/stations*120+minute, "1")
	}
	for name, c := range map[string]struct {
		minute, revisions int
		perDay            int64 // objects, and transactions
	}{
		"new records": {1, 2 * seconds, 3000},
		"duplicates":  {0, seconds, 300},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(time.Hour) // Proto.Actor leaves timers behind.
				time.Sleep(time.Until(archives.Start.AddDate(1, 0, 0)))
				records := make([]string, 2*seconds)
				for n := range seconds {
					records[n], records[seconds+n] = reading(n, 0), reading(n*7919%seconds, c.minute)
				}
				var objects atomic.Int64
				store := testkit.FaultyArchive(new(memstore.Archive), func(operation string, perform func() error) error {
					if operation == "archive.Create" {
						objects.Add(1)
					}
					return perform()
				})
				ctx, chain := t.Context(), testkit.NewMultiChain(testkit.MultiChainOptions{})
				w := testenv.Must(workspace.Open(ctx, workspace.Options{Dir: t.TempDir(), Store: store}))
				expect.NoError(t, os.Mkdir(w.Options.Path("state"), 0o700))
				n := testenv.Must(node.Open(ctx, w, node.Options{State: new(memstore.State), Register: node.RegisterOptions{SummaryEvery: control.DefaultSummaryEvery}}))
				defer func() { expect.NoError(t, n.Close(ctx)) }()
				n.Ledger = ledgertest.Client(t, chain)
				expect.NoError(t, n.Establish(ctx, fixture.Profile()))
				seal := func(s source.Source) control.Totals {
					status := testenv.Must(n.Seal(ctx, control.Job{Log: format.LogID{Pipeline: w.Catalog.Pipeline, Topic: "readings"}, Source: s}))
					expect.NoError(t, n.Finish(ctx, nil))
					return status.Totals
				}
				seal(fixture.Records{Values: records[:seconds], Batch: 10_000})

				objects.Store(0)
				before := len(chain.Stats().Publishes)
				totals := seal(trickle{Records: fixture.Records{Values: records}})
				transactions := int64(len(chain.Stats().Publishes) - before)
				t.Logf("%d objects and %d transactions", objects.Load(), transactions)
				if max(objects.Load(), transactions) > limit(c.perDay) {
					t.Errorf("want at most %d of each", limit(c.perDay))
				}
				expect.Equal(t, "records accounted for", totals.Accepted+totals.Duplicates, int64(seconds))
				report := testenv.Must(verify.Run(ctx, verify.Options{Catalog: w.Catalog, Keys: []string{n.Signer.Public}, Pinned: true}))
				expect.Equal(t, "the verdict", report.Verdict(), finding.Passed)
				expect.Equal(t, "revisions", report.Summary().Revisions, int64(c.revisions))
			})
		})
	}
}
