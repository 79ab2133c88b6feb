package web

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/singleflight"

	"github.com/epochseal/epochseal/internal/app/metrics"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/listing"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// pollEvery is the pause between polls. The logs, the register and the ledger are polled separately.
const pollEvery = time.Second

// PageConfig says what a page shows.
type PageConfig struct {
	Workspace *workspace.Workspace
	// Partitions lists the partitions that this process runs. If it is nil, the page shows no open
	// windows.
	Partitions func() []control.Partition
	Clock      clockwork.Clock // may be nil
}

// Page serves one pipeline, and polls its archive and ledger. Polling starts with the first API
// request, so a process that serves only metrics does not pay for it.
type Page struct {
	PageConfig
	index       *listing.Index
	ledger      atomic.Pointer[ledgerView]
	segments    *segmentCache
	register    registerReader
	corrections corrections
	vouching    atomic.Pointer[vouching]
	patrol      patrol
	progress    progress
	// readers is a semaphore for the requests that read the archive.
	readers chan struct{}
	// exporting is one for exports, which take much longer.
	exporting chan struct{}

	startPolling func()
	// readArchive brings the index up to date, or joins the reading that is under way.
	readArchive func() <-chan singleflight.Result
	reading     singleflight.Group
	stop        context.CancelFunc
	pollers     sync.WaitGroup
}

// ledgerView is the result of the latest poll of the ledger.
type ledgerView struct {
	heads   *ledger.Heads // nil until the ledger has been read
	keys    []string      // the trusted keys with which heads was read
	problem error
	polled  time.Time
}

// NewPage returns a page that has read nothing yet.
func NewPage(config PageConfig) *Page {
	if config.Clock == nil {
		config.Clock = clockwork.NewRealClock()
	}
	c := config.Workspace.Catalog
	p := &Page{
		PageConfig: config, index: listing.New(c, config.Clock), segments: newSegmentCache(c), register: newRegisterReader(c.Register()),
		readers: make(chan struct{}, maxReaders), exporting: make(chan struct{}, 1),
	}
	p.ledger.Store(new(ledgerView))
	p.vouching.Store(new(vouching))
	p.corrections.reset(new(corrected.View), nil)
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	p.readArchive = func() <-chan singleflight.Result {
		return p.reading.DoChan("", func() (any, error) { p.refreshIndex(ctx); return nil, nil })
	}
	p.startPolling = sync.OnceFunc(func() {
		// The ledger has its own goroutine, so that an unreachable ledger does not delay the index.
		firstHeads := make(chan struct{}, 1)
		announce := sync.OnceFunc(func() { firstHeads <- struct{}{} })
		p.pollers.Go(func() { p.poll(ctx, nil, func() { p.readLedger(ctx); announce() }) })
		p.pollers.Go(func() { p.poll(ctx, firstHeads, func() { <-p.readArchive() }) })
		p.pollers.Go(func() { p.poll(ctx, nil, func() { p.readVouching(ctx); p.examine(ctx) }) })
	})
	return p
}

// Close stops polling.
func (p *Page) Close() {
	p.stop()
	p.pollers.Wait()
}

func (p *Page) poll(ctx context.Context, wake <-chan struct{}, refresh func()) {
	for ctx.Err() == nil {
		refresh()
		pause := p.Clock.NewTimer(pollEvery)
		select {
		case <-pause.Chan():
		case <-wake:
		case <-ctx.Done():
		}
		pause.Stop()
	}
}

// refreshIndex reads the corrections first, so that no window is listed before they are known.
func (p *Page) refreshIndex(ctx context.Context) {
	heads := p.ledger.Load().heads
	p.corrections.refresh(ctx, p.Workspace.Catalog, heads)
	p.index.Refresh(ctx, heads)
	p.progress.note(p.index.Summary().Logs, heads != nil, p.Clock.Now())
}

// catchUp waits, until ctx ends at the latest, for the index to have so many entries of each log.
func (p *Page) catchUp(ctx context.Context, entries map[format.LogID]int64) {
	// A reading that was under way may have missed the last segment.
	for range 2 {
		summary, lacking := p.index.Summary(), maps.Clone(entries)
		maps.DeleteFunc(lacking, func(id format.LogID, n int64) bool {
			return n == 0 || slices.ContainsFunc(summary.Logs, func(l listing.Log) bool { return l.ID == id && (l.Entries >= n || l.Problem != nil) })
		})
		if len(lacking) == 0 {
			return
		}
		select {
		case <-p.readArchive():
		case <-ctx.Done():
			return
		}
	}
}

func (p *Page) readLedger(ctx context.Context) {
	view := *p.ledger.Load()
	keys, err := p.Workspace.OperatorKeys(ctx)
	if err == nil && view.heads != nil && slices.Equal(keys, view.keys) {
		err = view.heads.Refresh(ctx)
	} else if err == nil {
		var heads *ledger.Heads
		if heads, err = p.Workspace.ReadHeads(ctx); err == nil {
			view.heads, view.keys = heads, keys
		}
	}
	view.problem, view.polled = err, p.Clock.Now()
	p.ledger.Store(&view)
}

func (p *Page) ready() error {
	summary := p.index.Summary()
	if summary.Problem == nil && !summary.Loaded {
		return errors.New("the archive is still being read")
	}
	return summary.Problem
}

func (p *Page) archiveMetrics() metrics.Archive {
	summary, view := p.index.Summary(), p.ledger.Load()
	m := metrics.Archive{
		Windows: summary.Windows, Records: summary.Records, Rejects: summary.Rejects,
		Readable: summary.Problem == nil, LedgerReadable: view.heads != nil && view.problem == nil,
	}
	for _, l := range summary.Logs {
		m.Logs = append(m.Logs, metrics.ArchiveLog{ID: l.ID, Unanchored: l.Entries - l.Anchored, Sound: l.Problem == nil})
	}
	return m
}
