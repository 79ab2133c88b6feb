package anchoring

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

var chainLimits = ledger.Limits{Items: 32, Bytes: 1 << 20, BlockTime: 15 * time.Second}

// simulation performs a plan's tasks without delay, on logs whose entries are all windows.
type simulation struct {
	*Plan
	now   time.Time
	sizes []int64 // by partition
	sent  []*sent
	// failure, if set, may fail a task. A publish that fails takes effect unless the ledger is busy.
	failure func(Task) error
}

type sent struct {
	*Publish
	at    time.Time
	depth int64 // -1 once it is lost
}

func (s *sent) heads() bool { return s.Items[0].Keys != nil }

func newSimulation(policy Policy, sizes ...int64) *simulation {
	return &simulation{Plan: NewPlan(policy, rand.New(rand.NewPCG(1, 2)).Float64), now: time.Unix(1e9, 0), sizes: sizes}
}

func logOf(partition int) format.LogID { return format.LogID{Partition: int32(partition)} }

func (w *simulation) grow(partition int, entries int64) {
	w.sizes[partition] += entries
	w.Notify(logOf(partition))
}

func (w *simulation) mine() {
	for _, tx := range w.sent {
		if tx.depth >= 0 {
			tx.depth++
		}
	}
}

func (w *simulation) run(d time.Duration) {
	for end := w.now.Add(d); ; {
		tasks, wake := w.Next(w.now)
		for _, task := range tasks {
			var err error
			if w.failure != nil {
				err = w.failure(task)
			}
			if !errors.Is(err, ledger.ErrBusy) {
				w.do(task)
			}
			w.Finish(task, err, w.now)
		}
		if len(tasks) == 0 {
			w.now = wake
			if wake.After(end) {
				w.now = end
				return
			}
		}
	}
}

func (w *simulation) do(task Task) {
	switch task := task.(type) {
	case *Connect:
		task.Ledger, task.Limits = ledger.Identity{Kind: ledger.MultiChain}, chainLimits
	case *Scan:
		for partition, size := range w.sizes {
			head := format.SignedHead{Head: format.Head{Log: logOf(partition), Size: size}, Note: fmt.Sprint(partition, size)}
			task.Tips = append(task.Tips, Tip{Head: head, Segments: size})
		}
	case *Load:
		for from := task.From; from < task.To; from += 32 {
			end := min(from+32, task.To)
			task.Batches = append(task.Batches, Batch{End: end, Items: []ledger.Item{{Text: fmt.Sprint(task.Head.Log, from, end)}}})
		}
	case *Publish:
		task.TxID = fmt.Sprint(len(w.sent))
		w.sent = append(w.sent, &sent{Publish: task, at: w.now})
	case *Lookup:
		for _, tx := range w.sent {
			if tx.depth >= 0 && slices.EqualFunc(tx.Items, task.Items, ledger.Item.Equal) {
				task.TxID = tx.TxID
			}
		}
	case *Poll:
		for _, txID := range task.TxIDs {
			var found *ledger.Filed
			if tx := w.sent[slices.IndexFunc(w.sent, func(tx *sent) bool { return tx.TxID == txID })]; tx.depth >= 0 {
				found = &ledger.Filed{TxID: txID, Confirmations: tx.depth}
			}
			task.Found = append(task.Found, found)
		}
	}
}

func TestHeadsGoFirstAndInTurnAndItemsGetHalf(t *testing.T) {
	w := newSimulation(Policy{}, slices.Repeat([]int64{1000}, 80)...)
	for range 100 {
		w.run(100 * time.Millisecond)
		for partition := range w.sizes {
			w.grow(partition, 1)
		}
	}
	served := 0
	for i, tx := range w.sent {
		if tx.heads() != (i%2 == 0) {
			t.Fatalf("transaction %d is out of turn", i)
		}
		for _, head := range tx.tx.heads {
			// One entry came every 100 ms, so this is the newest head.
			if newest := 1000 + tx.at.Sub(time.Unix(1e9, 0)).Milliseconds()/100 - 1; head.Log != logOf(served%80) || head.Size != newest {
				t.Fatalf("head %d is %+v", served, head.Head)
			}
			served++
		}
	}
	if len(w.sent) != 20 || served != 320 {
		t.Errorf("%d heads in %d transactions", served, len(w.sent))
	}
}

func TestPublishingPausesWithTooManyUnconfirmed(t *testing.T) {
	w := newSimulation(Policy{Rate: 100}, 1e6, 1e6)
	for round := 1; round <= 2; round++ {
		w.run(10 * time.Second)
		if len(w.sent) != round*maxUnmined {
			t.Fatalf("%d transactions before block %d", len(w.sent), round)
		}
		w.mine()
	}
}

func TestAPlanDoesNotGrowWithItsBacklog(t *testing.T) {
	for name, failure := range map[string]func(Task) error{
		"stalled": nil,
		"away": func(task Task) error {
			if task.kind() == publishing {
				return ledger.ErrBusy
			}
			return nil
		},
	} {
		w := newSimulation(Policy{}, 1)
		w.failure = failure
		for range 60 {
			w.grow(0, 1e6)
			w.run(10 * time.Second)
		}
		if s := w.Status(w.now); len(w.txs) > maxUnmined+33 || len(w.logs[0].batches) > maxUnmined || s.Unanchored != 60e6+1 || s.Problem == nil {
			t.Errorf("%s: %d transactions are held; %+v", name, len(w.txs), s)
		}
	}
}

func TestAPollThatHangsIsNotBlamedOnTheChain(t *testing.T) {
	w := newSimulation(Policy{}, 1)
	w.run(5 * time.Second)
	tasks, _ := w.Next(w.now.Add(pollEvery))
	poll := tasks[slices.IndexFunc(tasks, func(task Task) bool { return task.kind() == polling })]
	w.do(poll)
	late := w.now.Add(2 * stallAfter(chainLimits))
	if s := w.Status(late); s.Stalled || s.Problem == nil || !strings.Contains(s.Problem.Error(), "archive") {
		t.Errorf("while it hangs: %+v", s)
	}
	w.Finish(poll, nil, late)
	if s := w.Status(late); s.Problem != nil {
		t.Errorf("after its stale answer: %+v", s)
	}
}

func TestATransactionThatMinersPassOverIsSentAgain(t *testing.T) {
	w := newSimulation(Policy{}, 64)
	w.run(chainLimits.BlockTime)
	w.mine()
	w.sent[1].depth = 0
	w.run(stallAfter(chainLimits))
	if len(w.sent) != 4 || !w.sent[3].Items[0].Equal(w.sent[1].Items[0]) || w.Status(w.now).Logs[0].Filed != 0 {
		t.Fatalf("%d transactions; %+v", len(w.sent), w.Status(w.now))
	}
	w.sent[3].depth = 1
	w.run(time.Second)
	if !w.Status(w.now).Complete {
		t.Errorf("%+v", w.Status(w.now))
	}
}

func TestAnyFailuresEndWithAllAnchoredWithinTheRate(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		w := newSimulation(Policy{InFlight: rapid.IntRange(1, 8).Draw(t, "inFlight"), Confirmations: rapid.Int64Range(1, 2).Draw(t, "depth")}, 1, 1)
		t.Repeat(map[string]func(*rapid.T){
			"seal": func(t *rapid.T) {
				w.grow(rapid.IntRange(0, 1).Draw(t, "log"), rapid.Int64Range(1, 100).Draw(t, "entries"))
			},
			"wait": func(t *rapid.T) { w.run(time.Duration(rapid.IntRange(1, 5000).Draw(t, "ms")) * time.Millisecond) },
			"mine": func(*rapid.T) { w.mine() },
			"lose": func(*rapid.T) {
				for _, tx := range w.sent {
					if tx.depth == 0 {
						tx.depth = -1
					}
				}
			},
			"fail": func(t *rapid.T) {
				failing, err := kind(rapid.IntRange(0, int(kinds)).Draw(t, "kind")), rapid.SampledFrom([]error{ledger.ErrBusy, errors.New("timeout")}).Draw(t, "error")
				w.failure = func(task Task) error { return map[kind]error{failing: err}[task.kind()] }
			},
		})
		w.failure = nil
		for blocks := 0; blocks < 2 || !w.Status(w.now).Complete; blocks++ {
			if blocks == 100 {
				t.Fatalf("stuck: %+v", w.Status(w.now))
			}
			w.run(5 * time.Second)
			w.mine()
		}
		w.checkAnchored(t)
	})
}

func (w *simulation) checkAnchored(t *rapid.T) {
	confirmed := map[string]bool{}
	var filed, entries int64
	for i, tx := range w.sent {
		if i > 0 && tx.at.Sub(w.sent[i-1].at) < time.Second/DefaultRate {
			t.Fatalf("transaction %d came too soon", i)
		}
		for _, item := range tx.Items {
			if tx.depth < w.policy.Confirmations || confirmed[item.Text] {
				continue
			}
			var log string
			var from, end int64
			if _, err := fmt.Sscan(item.Text, &log, &from, &end); err == nil {
				filed += end - from
			}
			confirmed[item.Text] = true
		}
	}
	for partition, size := range w.sizes {
		entries += size
		if !confirmed[fmt.Sprint(partition, size)] {
			t.Fatalf("the head of log %d is not confirmed", partition)
		}
	}
	if filed != entries {
		t.Fatalf("%d of %d items are confirmed", filed, entries)
	}
}
