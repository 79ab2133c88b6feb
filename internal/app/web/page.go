package web

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/app/metrics"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/listing"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// pollEvery is the pause between looks at the archive, and between looks at the ledger.
const pollEvery = time.Second

// PageConfig says what a page shows.
type PageConfig struct {
	Workspace *workspace.Workspace
	// Partitions lists those that this process runs. If it is nil, open windows cannot be seen.
	Partitions func() []control.Partition
	Clock      clockwork.Clock // may be nil
}

// Page follows one pipeline's archive and ledger. It begins with the first request to its
// API, so a process that serves only metrics pays nothing for it.
type Page struct {
	PageConfig
	index    *listing.Index
	ledger   atomic.Pointer[ledgerView]
	segments *segmentCache
	// readers holds a token for each request that is reading the archive.
	readers chan struct{}

	follow    func()
	stop      context.CancelFunc
	followers sync.WaitGroup
}

// ledgerView is the last that was learned of the ledger.
type ledgerView struct {
	heads   *ledger.Heads // nil until it has been read
	keys    []string      // by which heads were told from strangers'
	problem error
}

// NewPage returns a page that has read nothing yet.
func NewPage(config PageConfig) *Page {
	if config.Clock == nil {
		config.Clock = clockwork.NewRealClock()
	}
	c := config.Workspace.Catalog
	p := &Page{PageConfig: config, index: listing.New(c, config.Clock), segments: newSegmentCache(c), readers: make(chan struct{}, maxReaders)}
	p.ledger.Store(new(ledgerView))
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	p.follow = sync.OnceFunc(func() {
		// Apart, so that a ledger that is away holds up nothing else.
		firstHeads := make(chan struct{}, 1)
		announce := sync.OnceFunc(func() { firstHeads <- struct{}{} })
		p.followers.Go(func() { p.poll(ctx, nil, func() { p.readLedger(ctx); announce() }) })
		p.followers.Go(func() { p.poll(ctx, firstHeads, func() { p.index.Refresh(ctx, p.ledger.Load().heads) }) })
	})
	return p
}

// Close stops following.
func (p *Page) Close() {
	p.stop()
	p.followers.Wait()
}

func (p *Page) poll(ctx context.Context, wake <-chan struct{}, look func()) {
	for ctx.Err() == nil {
		look()
		pause := p.Clock.NewTimer(pollEvery)
		select {
		case <-pause.Chan():
		case <-wake:
		case <-ctx.Done():
		}
		pause.Stop()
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
	view.problem = err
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
