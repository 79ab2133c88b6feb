package logwriter

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/persistence"
)

// Guard holds what a process knows apart from the archive, which others can write to, replace or
// take away: the keys that it trusts, and how far it has seen each log go. All writers of a process
// share one. It is safe for concurrent use.
type Guard struct {
	// Keys are the process's own key and those that its operator named, and those that the register proves
	// under these. They never come from the archive's list of keys.
	Keys trust.Keys
	// Superseded, if set, returns an error once another key is taking over from the process's own.
	Superseded func(context.Context) error

	mu    sync.Mutex
	marks map[format.LogID]mark

	learning sync.Mutex // is held while removals are read
	watch    archive.RemovalWatch
	removals atomic.Pointer[register.Removals]
}

// mark is a log's head, and the number of its segments up to that head. It is zero for a new log.
type mark struct {
	segments int64
	head     format.Head
}

func (g *Guard) seen(log format.LogID) mark {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.marks[log]
}

func (g *Guard) remember(m mark) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.marks == nil {
		g.marks = map[format.LogID]mark{}
	}
	if m.segments > g.marks[m.head.Log].segments {
		g.marks[m.head.Log] = m
	}
}

// CheckHead fails with class fault.Evidence unless a trusted key signed head, or it is the newest
// head that this process or its state has seen.
func (g *Guard) CheckHead(state persistence.State, head format.SignedHead) error {
	if g.vouchesFor(head) {
		return nil
	}
	if _, err := g.Keys.Signers(head); errors.Is(err, trust.ErrRetiredKey) {
		return errRetired(head.Log)
	}
	if tip, err := storedTip(state, head.Log); err != nil || tip.Segments > 0 && tip.Head(head.Log) == head.Head {
		return err
	}
	return errUntrusted(head.Log)
}

func (g *Guard) vouchesFor(head format.SignedHead) bool {
	_, unsigned := g.Keys.Signers(head)
	return unsigned == nil || g.seen(head.Log).head == head.Head
}

func errUntrusted(log format.LogID) error {
	return fault.Evidencef("log %s ends in a head that is not signed by a trusted key, so someone else may have written to the archive; if an earlier key of yours signed it, %s, and otherwise %s",
		log, fault.Wording{Command: "give that public key with --key", Library: "add that key to the earlier keys"}, runVerify)
}

func errRetired(log format.LogID) error {
	return fault.Evidencef("log %s ends in a head that a retired key signed after its handover, so that key may be stolen; %s", log, runVerify)
}

// vouchedAhead looks from an untrusted segment on for a trusted head, which vouches for all that it
// extends. It returns the fingerprints of the heads up to that one.
func (w *Writer) vouchedAhead(ctx context.Context, from int64) (heads []uint64, _ error) {
	refusal := errUntrusted(w.Log)
	for segment, err := range w.log().Segments(ctx, from) {
		if err != nil {
			return nil, err
		}
		heads = append(heads, fingerprint.Of(segment.Head.Head))
		if w.Guard.vouchesFor(segment.Head) {
			return heads, nil
		}
		if _, err := w.Guard.Keys.UpToHandover().Signers(segment.Head); errors.Is(err, trust.ErrRetiredKey) {
			refusal = errRetired(w.Log)
		}
	}
	return nil, cmp.Or(w.Guard.superseded(ctx), refusal)
}

func (g *Guard) superseded(ctx context.Context) error {
	if g.Superseded == nil {
		return nil
	}
	return g.Superseded(ctx)
}

// RequireHeld fails unless the archive holds all that the process has seen of any log, and all that the state
// has seen of the given ones.
func (g *Guard) RequireHeld(ctx context.Context, store persistence.Archive, state persistence.State, logs []format.LogID) error {
	g.mu.Lock()
	marks := slices.Collect(maps.Values(g.marks))
	g.mu.Unlock()
	for _, log := range logs {
		tip, err := storedTip(state, log)
		if err != nil {
			return err
		}
		if cached := (mark{tip.Segments, tip.Head(log)}); tip.Segments > 0 && !slices.Contains(marks, cached) {
			marks = append(marks, cached)
		}
	}
	for _, m := range marks {
		if _, err := (&Writer{Log: m.head.Log, Archive: store}).requireHeld(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// requireHeld fails unless the archive holds the log up to m. The error is worth a retry if the
// whole pipeline is absent, as when a mount has dropped.
func (w *Writer) requireHeld(ctx context.Context, m mark) (header format.Header, err error) {
	if m.segments > 0 {
		if header, err = w.log().Header(ctx, m.segments-1); err == nil && header.Head.Head == m.head {
			return header, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return header, err
		}
	}
	if err := (archive.Catalog{Archive: w.Archive, Pipeline: w.Log.Pipeline}).RequireMounted(ctx); err != nil || m.segments == 0 {
		return header, err
	}
	how := "has forked from what this writer has seen: segment %[2]d of log %[1]s is not the one with %[3]s"
	if err != nil {
		how = "is behind what this writer has seen: log %[1]s lacks segment %[2]d, which brought it to %[3]s"
	}
	return header, fault.Evidencef("the archive "+how+"; writing on would fork the log for good, so restore the newest copy of the archive, or %[4]s",
		w.Log, m.segments-1, text.Count(m.head.Size, "entry"), archive.StartAnew)
}

var writtenKey = []byte("written")

func pipelineScope(pipeline string) string { return "pipeline/" + pipeline }

// RequireKnownArchive fails if the state has seen logs of a pipeline of which the archive has none.
// Call it before creating the pipeline.
func RequireKnownArchive(ctx context.Context, c archive.Catalog, state persistence.State) error {
	values, err := state.Get(pipelineScope(c.Pipeline), writtenKey)
	if err != nil || values[0] == nil {
		return err
	}
	if logs, err := c.Logs(ctx); err != nil || len(logs) > 0 {
		return err
	}
	return fault.Evidencef("the archive is behind what this writer has seen: it has no log of pipeline %s, but the data folder has sealed some; see that the archive is mounted and is the right one, or start anew under another %s",
		c.Pipeline, fault.Flag("pipeline"))
}

// noteWritten stores the fact that RequireKnownArchive reads.
func (w *Writer) noteWritten() error {
	values, err := w.State.Get(pipelineScope(w.Log.Pipeline), writtenKey)
	if err != nil || values[0] != nil {
		return err
	}
	return w.State.Put(pipelineScope(w.Log.Pipeline), persistence.Pair{Key: writtenKey, Value: []byte{1}})
}
