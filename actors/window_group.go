package actors

import (
	"io"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// sealGroup is a run of windows that seal together. It is one window, or several small first revisions, because one small
// tree cannot fill the processor's lanes. The last window to hand in its records does the work, and acknowledges for all.
type sealGroup struct {
	*round
	rules   *window.Rules
	windows []*planner.Window
	buffers []window.Buffer // of windows
	missing atomic.Int32    // how many buffers are still to come

	// entries is empty if the windows had no new record. payload yields the payloads of all
	// entries. Release it with closePayload.
	entries []format.Entry
	payload io.Reader
	added   int64 // records that no earlier revision has
	err     error
}

func largestPayload(w *planner.Window) int64 { return w.Bytes() + w.Latest.PayloadBytes }

func isSmall(w *planner.Window) bool { return !w.Amends() && w.Bytes() <= window.SmallPayloadBytes }

// blocks reports whether sealing g does I/O.
func (g *sealGroup) blocks() bool {
	return g.windows[0].Amends() || largestPayload(g.windows[0]) > spoolAbove
}

// group divides windows into groups, and keeps their order.
func (s *sealer) group(windows []*planner.Window) (groups []*sealGroup) {
	for len(windows) > 0 {
		rules, size := s.rulesFor(windows[0]), 1
		for size < min(len(windows), window.GroupSize) && isSmall(windows[0]) && isSmall(windows[size]) && s.rulesFor(windows[size]) == rules {
			size++
		}
		groups, windows = append(groups, &sealGroup{rules: rules, windows: windows[:size]}), windows[size:]
	}
	return groups
}

func (s *sealer) rulesFor(w *planner.Window) *window.Rules {
	return s.rules.With(s.mappings.At(w.Last).Aggregate)
}

// sendSeals tells the windows to seal. Each group acknowledges once.
func sendSeals(ctx actor.Context, r *round, groups []*sealGroup) {
	for _, g := range groups {
		g.round, g.buffers = r, make([]window.Buffer, len(g.windows))
		g.missing.Store(int32(len(g.windows)))
		seals := make([]seal, len(g.windows))
		for i, w := range g.windows {
			seals[i] = seal{g, &g.buffers[i]}
			sendToWindow(ctx, w, &seals[i])
		}
	}
}
