package announce_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/internal/write/announce"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/persistence"
)

// start runs an announcer that shares nothing with earlier ones but the archive and NATS.
func start(t testing.TB, c archive.Catalog, server *natstest.Server, clock clockwork.Clock) control.Announcer {
	system := actors.NewSystem(natstest.Quiet)
	a := system.StartAnnouncer(control.AnnouncerConfig{Catalog: c, Bus: server.Connect(), Clock: clock, Logger: natstest.Quiet})
	t.Cleanup(func() { a.Stop(); system.Close() })
	return a
}

func flushed(t testing.TB, c archive.Catalog, server *natstest.Server, anchors ...ledger.Anchor) {
	t.Helper()
	a := start(t, c, server, clockwork.NewRealClock())
	defer a.Stop()
	for _, anchor := range anchors {
		a.Anchored(anchor)
	}
	if err := a.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func anchorOf(log *archives.Log) ledger.Anchor {
	head := log.Last().Head
	return ledger.Anchor{Head: head, Anchor: messages.Anchor{Ledger: ledger.MultiChain, TxID: strings.Repeat("ab", 32), Block: 7, BlockTime: archives.Start.Add(3 * time.Hour), HeadSize: head.Size}}
}

func indexes(server *natstest.Server, kind messages.Kind) (all []int64) {
	for _, event := range natstest.Read[messages.Event](server, kind) {
		all = append(all, event.Index)
	}
	return all
}

func expect(t *testing.T, server *natstest.Server, kind messages.Kind, want ...int64) {
	t.Helper()
	if diff := cmp.Diff(want, indexes(server, kind)); diff != "" {
		t.Errorf("%s events (-want +got):\n%s", kind, diff)
	}
}

func sealStations(log *archives.Log, count int) *archives.Log {
	for range count {
		log.Seal(archives.Reading(fmt.Sprint("s", log.Next), 0, "1"))
	}
	return log.Commit()
}

func TestEventsAreAsSpecified(t *testing.T) {
	t.Parallel()
	site, server := archives.New(t), natstest.Start(t)
	log := site.Log(0).Seal(archives.Reading("St. Anna", 0, "1.5"), archives.Reading("St. Anna", 10, "2")).Reject("junk").Commit()
	flushed(t, site.Catalog, server, anchorOf(log))
	var all bytes.Buffer
	for _, message := range server.Stored("*") {
		fmt.Fprintf(&all, "%s\n%s\n", message.Subject, message.Data)
	}
	testenv.Golden(t, "../../../messages/testdata/events.txt", all.Bytes())
	events := natstest.Read[messages.Event](server, "*")
	if events[0].Checkpoint.Station != "St. Anna" || events[1].Rejects.Reasons["not-json"] != 1 || events[2].Anchor.Block != 7 {
		t.Errorf("the public type reads them as %+v", events)
	}
}

func TestSuccessorGoesOnWhereTheLastStopped(t *testing.T) {
	t.Parallel()
	site, server := archives.New(t), natstest.Start(t)
	log := sealStations(site.Log(0), 2)
	first := anchorOf(log)
	flushed(t, site.Catalog, server)
	expect(t, server, messages.KindAnchored)
	sealStations(log.Commit(), 2)
	flushed(t, site.Catalog, server, first)
	expect(t, server, messages.KindAnchored, 1, 2)
	flushed(t, site.Catalog, server, anchorOf(log), first)
	expect(t, server, messages.KindSealed, 1, 2, 3, 4)
	expect(t, server, messages.KindAnchored, 1, 2, 3, 4)
}

func TestOnlyWhatTheArchiveHoldsIsAnnounced(t *testing.T) {
	t.Parallel()
	site, server := archives.New(t), natstest.Start(t)
	log := sealStations(site.Log(0), 1).Seal(archives.Reading("pending", 0, "1"))
	a := start(t, site.Catalog, server, clockwork.NewFakeClock())
	a.Committed(log.ID, 5)
	if err := a.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect(t, server, messages.KindSealed, 1)
	a.Committed(log.Commit().ID, 1)
	testproc.Eventually(t, "a commit is announced without a scan", func(context.Context) error {
		if got := indexes(server, messages.KindSealed); len(got) != 2 {
			return fmt.Errorf("got %v", got)
		}
		return nil
	})
}

func TestOutageDelaysEventsAndLosesNone(t *testing.T) {
	t.Parallel()
	site, server, clock := archives.New(t), natstest.Start(t), clockwork.NewFakeClock()
	log := sealStations(site.Log(0), 1)
	a := start(t, site.Catalog, server, clock)
	flush := func() (err error) {
		clock.Advance(time.Second) // A flush that fails at once would otherwise never let a retry come due.
		done := make(chan error, 1)
		go func() { done <- a.Flush(t.Context()) }()
		for {
			select {
			case err := <-done:
				return err
			case <-time.After(time.Millisecond):
				clock.Advance(time.Second)
			}
		}
	}
	server.Stop()
	a.Committed(sealStations(log, 2).ID, 1)
	if err := flush(); err == nil || !strings.Contains(err.Error(), "NATS at "+server.Address) {
		t.Fatalf("a flush without NATS: %v", err)
	}
	server.Resume()
	testproc.Eventually(t, "all is announced", func(context.Context) error { return flush() })
	got := indexes(server, messages.KindSealed)
	slices.Sort(got)
	if !slices.Equal(slices.Compact(got), []int64{1, 2, 3}) {
		t.Errorf("got %v", got)
	}
}

// crashingArchive panics in one of its reads of a whole object.
type crashingArchive struct {
	persistence.Archive
	readsLeft atomic.Int32
}

func (a *crashingArchive) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	size, _ := a.Size(ctx, name)
	if length == size && a.readsLeft.Add(-1) == 0 {
		panic("crash")
	}
	return a.Archive.Open(ctx, name, offset, length)
}

func TestCrashInAStepLosesNoEvent(t *testing.T) {
	t.Parallel()
	site, server := archives.New(t), natstest.Start(t)
	sealStations(sealStations(site.Log(0), 1), 1)
	crashing := &crashingArchive{Archive: site.Catalog.Archive}
	crashing.readsLeft.Store(2)
	flushed(t, archive.Catalog{Archive: crashing, Pipeline: archives.Pipeline}, server)
	expect(t, server, messages.KindSealed, 1, 2)
}

func TestARestEndsWithTheClockOrAFlush(t *testing.T) {
	t.Parallel()
	site, server, clock, system := archives.New(t), natstest.Start(t), clockwork.NewFakeClock(), actors.NewSystem(natstest.Quiet)
	log := sealStations(site.Log(0), 1)
	a := system.StartAnnouncer(control.AnnouncerConfig{Catalog: site.Catalog, Bus: server.Connect(), Rest: time.Second, Clock: clock, Logger: natstest.Quiet})
	defer func() { a.Stop(); system.Close() }()
	testenv.Must(0, clock.BlockUntilContext(t.Context(), 2)) // It waits for the next scan, and for the end of its rest.

	a.Committed(sealStations(log, 1).ID, 1)
	expect(t, server, messages.KindSealed, 1)
	testenv.Must(0, a.Flush(t.Context()))
	expect(t, server, messages.KindSealed, 1, 2)

	a.Committed(sealStations(log, 1).ID, 2)
	clock.Advance(time.Second)
	testproc.Eventually(t, "the commit is announced before the next scan", func(context.Context) error {
		if got := indexes(server, messages.KindSealed); len(got) != 3 {
			return fmt.Errorf("got %v", got)
		}
		return nil
	})
}

// slowArchive advances the clock by several scan intervals during each listing.
type slowArchive struct {
	persistence.Archive
	clock *clockwork.FakeClock
}

func (a slowArchive) List(ctx context.Context, folder, after string) ([]string, error) {
	for range 30 {
		a.clock.Advance(time.Second)
		time.Sleep(time.Millisecond) // for the tick to arrive
	}
	return a.Archive.List(ctx, folder, after)
}

func TestSlowScansDoNotCrowdOutEvents(t *testing.T) {
	t.Parallel()
	site, server, clock := archives.New(t), natstest.Start(t), clockwork.NewFakeClock()
	sealStations(site.Log(0), 1)
	start(t, archive.Catalog{Archive: slowArchive{site.Catalog.Archive, clock}, Pipeline: archives.Pipeline}, server, clock)
	testproc.Eventually(t, "the window is announced", func(context.Context) error {
		if got := indexes(server, messages.KindSealed); len(got) != 1 {
			return fmt.Errorf("got %v", got)
		}
		return nil
	})
}

func TestCursorOfAnotherArchiveIsNotTrusted(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	for _, stations := range []int{2, 1} {
		site := archives.New(t)
		sealStations(site.Log(0), stations)
		flushed(t, site.Catalog, server)
	}
	expect(t, server, messages.KindSealed, 1, 2, 1)
}

func BenchmarkAnnounce(b *testing.B) {
	const events = 10_000
	site := archives.New(b)
	sealStations(site.Log(0), events)
	for b.Loop() {
		server := natstest.Start(b)
		flushed(b, site.Catalog, server)
		server.Stop()
	}
	b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
}

func TestAScanLeavesOutSegmentsUnderAnUntrustedHead(t *testing.T) {
	site := archives.New(t)
	own, foreign := site.Log(0).Commit(), site.Log(1)
	keys := site.Keys()
	site.Signer = archives.Key(2)
	foreign.Commit()
	a := announce.Announcer{Catalog: site.Catalog, CheckHead: func(head format.SignedHead) error { return rules.Signature(head, keys) }}
	if updates := testenv.Must(a.Scan(t.Context())); updates[own.ID].Segments != 1 || updates[foreign.ID].Segments != 0 {
		t.Errorf("updates: %+v", updates)
	}
}

func TestAnEntryLargerThanAMessageHoldsNothingUp(t *testing.T) {
	site, server := archives.New(t), natstest.Start(t)
	log := site.Log(0).Map(format.Decoding{Decode: format.DecodeAvro, Schema: &format.Schema{Type: format.SchemaAvro, Text: strings.Repeat("\n", 600_000)}})
	flushed(t, site.Catalog, server, anchorOf(sealStations(log, 1)))
	expect(t, server, messages.KindSealed, 2)
	expect(t, server, messages.KindAnchored, 2)
}
