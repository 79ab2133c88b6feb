package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/control"
)

// StartAnchor starts the actor that anchors a pipeline. It does not wait for the ledger. Running
// two for one pipeline is safe, but they publish items twice and together exceed the rate limit.
func (s *System) StartAnchor(config control.AnchorConfig) control.Anchor {
	if config.Clock == nil {
		config.Clock = clockwork.NewRealClock()
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	h := &anchorHandle{config: config, root: s.actors.Root, notified: map[format.LogID]bool{}, stopped: make(chan struct{})}
	h.view.Store(&anchorView{replaced: make(chan struct{})})
	h.pid = h.root.Spawn(actor.PropsFromProducer(func() actor.Actor { return &anchorActor{anchorHandle: h} }))
	return h
}

// anchorHandle is the state that the anchor actor shares with its callers. It survives restarts.
type anchorHandle struct {
	config control.AnchorConfig
	root   *actor.RootContext
	pid    *actor.PID

	// Notify collects logs here, so the mailbox holds at most one message for all notifications.
	mu       sync.Mutex
	notified map[format.LogID]bool

	tickets atomic.Int64 // numbers the scans that Wait requests
	view    atomic.Pointer[anchorView]

	tasks    sync.WaitGroup
	stopping sync.Once
	stopped  chan struct{}
}

type anchorView struct {
	status   control.AnchorStatus
	replaced chan struct{} // closed when a newer view is available
}

func (h *anchorHandle) Notify(head format.Head) {
	if pipeline := h.config.Catalog.Pipeline; head.Log != register.ID(pipeline) && (head.Log.Pipeline != pipeline || !format.ValidTopic(head.Log.Topic)) {
		return
	}
	h.mu.Lock()
	first := len(h.notified) == 0
	h.notified[head.Log] = true
	h.mu.Unlock()
	if first {
		h.root.Send(h.pid, anchorWake{})
	}
}

func (h *anchorHandle) Status() control.AnchorStatus { return h.view.Load().status }

func (h *anchorHandle) Wait(ctx context.Context, timeout time.Duration, progress func(control.AnchorStatus)) error {
	timeout = cmp.Or(timeout, control.DefaultAnchorTimeout)
	ticket := h.tickets.Add(1)
	h.root.Send(h.pid, anchorWake{})
	timer := h.config.Clock.NewTimer(timeout)
	defer timer.Stop()
	for before := h.Status(); ; {
		view := h.view.Load()
		status := view.status
		if progress != nil {
			progress(status)
		}
		switch {
		case status.Complete && status.Scanned >= ticket:
			return nil
		case fault.Permanent(status.Problem):
			return unanchoredError(status, status.Problem)
		case status.Confirmed > before.Confirmed || status.Unfiled < before.Unfiled:
			timer.Reset(timeout)
		}
		before = status
		select {
		case <-view.replaced:
		case <-timer.Chan():
			return unanchoredError(status, cmp.Or(status.Problem, timeoutError(status, timeout)))
		case <-h.stopped:
			return unanchoredError(status, errors.New("the anchor actor was stopped"))
		case <-ctx.Done():
			return unanchoredError(status, context.Cause(ctx))
		}
	}
}

func timeoutError(status control.AnchorStatus, timeout time.Duration) error {
	raiseTimeout := fault.CommandOnly(", or raise --anchor-timeout")
	if status.Unconfirmed == 0 {
		return fault.Errorf("the ledger has not answered for %s; see that it runs%s", timeout, raiseTimeout)
	}
	return fault.Errorf("no block has confirmed the waiting %s for %s, so the chain is slow or stalled; see that its miners run%s",
		text.Count(status.Unconfirmed, "transaction"), timeout, raiseTimeout)
}

// unanchoredError says what is not anchored yet, and what to do about it. It returns cause itself
// for broken evidence and for the wrong ledger, because a later run would fail in the same way.
func unanchoredError(status control.AnchorStatus, cause error) error {
	if fault.ClassOf(cause) == fault.Evidence || errors.Is(cause, ledger.ErrWrongLedger) {
		return cause
	}
	left := "the newest entries are not yet anchored"
	switch {
	case status.Ledger.Kind == "":
	case status.Unanchored > 0:
		left = "not yet anchored: " + text.Count(status.Unanchored, "log entry")
	case status.Since.IsZero() && status.Unfiled > 0:
		left = "all is under a confirmed head, but checkpoint items are missing for " + text.Count(status.Unfiled, "log entry")
	}
	return fault.Haltf("anchoring did not finish (%s): %w\nWhat is sealed is safe in the archive. %s", left, cause,
		fault.Wording{Command: "Run `epochseal anchor` with the same --dir and --ledger to finish", Library: "The next sealing also finishes anchoring"})
}

func (h *anchorHandle) Stop(ctx context.Context) error {
	h.stopping.Do(func() { h.root.Stop(h.pid) })
	select {
	case <-h.stopped:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("stop the anchor actor: %w", context.Cause(ctx))
	}
}
