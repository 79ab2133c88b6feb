package actors_test

import (
	"context"
	"iter"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/persistence"
	"github.com/epochseal/epochseal/testkit"
)

const anchorBlockTime = 15 * time.Second

// anchorRig runs an anchor actor with an archive and a simulated chain, on synctest's fake clock.
type anchorRig struct {
	control.Anchor
	t      *testing.T
	writer *ledgertest.Writer
	chain  *testkit.MultiChain
	config control.AnchorConfig
	spy    *spyLedger
}

func anchorScenario(t *testing.T, scenario func(*anchorRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &anchorRig{t: t, writer: ledgertest.NewWriter(t)}
		r.config = control.AnchorConfig{Keys: testenv.Must(trust.New(r.writer.Signer.Public)), State: &cursorStore{}}
		r.useChain(testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: anchorBlockTime, Miners: 3, Diversity: 0.75}))
		defer time.Sleep(time.Hour) // Lets the node finish the calls that were abandoned.
		defer r.stop()
		scenario(r)
	})
}

func (r *anchorRig) useChain(chain *testkit.MultiChain) {
	r.chain, r.spy = chain, &spyLedger{Ledger: ledgertest.Client(r.t, chain)}
	r.config.Ledger = r.spy
}

// start stops the running actor, if any, and starts a new one.
func (r *anchorRig) start() {
	r.stop()
	system := actors.NewSystem(slog.New(slog.DiscardHandler))
	r.t.Cleanup(system.Close)
	r.config.Catalog = r.writer.Catalog
	r.Anchor = system.StartAnchor(r.config)
}

func (r *anchorRig) stop() {
	if r.Anchor != nil {
		if err := r.Stop(context.Background()); err != nil {
			r.t.Error(err)
		}
	}
}

func (r *anchorRig) seal(partition int32, windows int) *format.Segment {
	segment := r.writer.Seal(partition, windows)
	if r.Anchor != nil {
		r.Notify(segment.Head.Head)
	}
	return segment
}

func (r *anchorRig) finish() {
	r.t.Helper()
	if err := r.Wait(r.t.Context(), 0, nil); err != nil {
		r.t.Fatal(err)
	}
}

func (r *anchorRig) fails(class fault.Class, phrases ...string) {
	r.t.Helper()
	err := r.Wait(r.t.Context(), 0, nil)
	expectNoFlags(r.t, err)
	for _, phrase := range phrases {
		if fault.ClassOf(err) != class || !strings.Contains(err.Error(), phrase) {
			r.t.Fatalf("got %v (class %d), want %q (class %d)", err, fault.ClassOf(err), phrase, class)
		}
	}
}

// anchored waits for the actor to finish. It checks that a confirmed head covers every entry, and
// that every window has a confirmed item. It returns how many items were published twice.
func (r *anchorRig) anchored() (repeats int) {
	r.t.Helper()
	r.finish()
	ctx, copies := r.t.Context(), map[string]int{}
	for _, item := range ledgertest.Read(r.t, r.spy.Ledger, "") {
		if item.Confirmations > 0 {
			if copies[item.Text]++; copies[item.Text] > 1 {
				repeats++
			}
		}
	}
	logs, err := r.writer.Catalog.Logs(ctx)
	if err != nil || len(logs) == 0 {
		r.t.Fatal(logs, err)
	}
	for _, log := range logs {
		var newest format.SignedHead
		for segment, err := range r.writer.Catalog.Log(log).Segments(ctx, 0) {
			if err != nil {
				r.t.Fatal(err)
			}
			newest = segment.Head
			for _, item := range ledgertest.Items(segment) {
				if (copies[item.Text] == 0) != r.config.Policy.HeadsOnly {
					r.t.Fatalf("%d confirmed copies of %s", copies[item.Text], item.Keys[1])
				}
			}
		}
		if copies[newest.Note] == 0 {
			r.t.Fatalf("the newest head of %s is not confirmed", log)
		}
	}
	return repeats
}

func (r *anchorRig) anchoredOnce() {
	r.t.Helper()
	if repeats := r.anchored(); repeats > 0 {
		r.t.Fatalf("%d items are repeats", repeats)
	}
}

// keptRate checks that no two publishes reached the node faster than rate allows.
func (r *anchorRig) keptRate(rate float64) {
	r.t.Helper()
	times := r.chain.Stats().Publishes
	for i := 1; i < len(times); i++ {
		if gap := times[i].Sub(times[i-1]); gap < time.Duration(float64(time.Second)/rate) {
			r.t.Fatalf("publish %d came %s after the one before", i, gap)
		}
	}
}

// spyLedger counts searches, and can refuse chosen transactions.
type spyLedger struct {
	ledger.Ledger
	searches atomic.Int64
	// refuse, if set, may fail a publish before it reaches the ledger.
	refuse func([]ledger.Item) error
}

func (s *spyLedger) Newest(ctx context.Context, key string) iter.Seq2[ledger.Filed, error] {
	s.searches.Add(1)
	return s.Ledger.Newest(ctx, key)
}

func (s *spyLedger) Publish(ctx context.Context, items []ledger.Item) (string, error) {
	if s.refuse != nil {
		if err := s.refuse(items); err != nil {
			return "", err
		}
	}
	return s.Ledger.Publish(ctx, items)
}

// cursorStore is the part of a State that the anchor actor uses.
type cursorStore struct {
	persistence.State
	values sync.Map
}

func (s *cursorStore) Get(scope string, keys ...[]byte) (values [][]byte, err error) {
	for _, key := range keys {
		value, _ := s.values.Load(scope + "\x00" + string(key))
		bytes, _ := value.([]byte)
		values = append(values, bytes)
	}
	return values, nil
}

func (s *cursorStore) Put(scope string, pairs ...persistence.Pair) error {
	for _, pair := range pairs {
		s.values.Store(scope+"\x00"+string(pair.Key), pair.Value)
	}
	return nil
}
