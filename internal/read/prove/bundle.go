package prove

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"iter"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Selection chooses the windows of a bundle.
type Selection struct {
	// Stations, unless it is empty, takes the place of Filter.Station.
	Stations []string
	Filter   archive.Filter
	// Attested, if set, goes into the bundle, which then leaves out what is newer than its summary.
	Attested *Attested
}

// windows yields the selected revisions of a log.
func (s Selection) windows(ctx context.Context, log archive.Log) iter.Seq2[archive.Window, error] {
	if len(s.Stations) == 1 {
		s.Filter.Station = s.Stations[0]
	} else if len(s.Stations) > 1 {
		s.Filter.Station = ""
	}
	chosen := map[string]bool{}
	for _, station := range s.Stations {
		chosen[station] = true
	}
	return func(yield func(archive.Window, error) bool) {
		for w, err := range log.Windows(ctx, s.Filter) {
			if (err != nil || len(chosen) == 0 || chosen[w.Window.Station]) && !yield(w, err) {
				return
			}
		}
	}
}

// Attest sets s.Attested, and counts the selected revisions that are newer than its summary.
func (s *Selection) Attest(ctx context.Context, c archive.Catalog, kept []register.Head) (leftOut int64, _ error) {
	logs, err := c.Logs(ctx)
	if err != nil {
		return 0, err
	}
	indexes, needed := map[format.LogID][]int64{}, map[format.LogID]int64{}
	for _, log := range logs {
		for w, err := range s.windows(ctx, c.Log(log)) {
			if err != nil {
				return 0, err
			}
			indexes[log], needed[log] = append(indexes[log], w.Index), w.Index+1
		}
	}
	attested, err := Attest(ctx, c.Register(), needed, kept)
	for log, selected := range indexes {
		covered, _ := slices.BinarySearch(selected, attested.Logs.Of(log).Size)
		leftOut += int64(len(selected) - covered)
	}
	s.Attested = &attested
	return leftOut, err
}

type writer struct {
	out       *bundle.Writer
	buffer    []byte
	catalog   archive.Catalog
	payloads  *pack.Reader
	heads     *ledger.Heads
	selection Selection
	stations  map[string]bool // the chosen stations, and whether each has had a window
	windows   int
}

// Bundle writes every revision of the selected windows to out, and counts the windows.
// Heads, which may be nil, must have been read before. It writes nothing if no window is selected.
func Bundle(ctx context.Context, out io.Writer, c archive.Catalog, s Selection, heads *ledger.Heads) (int, error) {
	w := &writer{
		out: bundle.NewWriter(out), buffer: make([]byte, 64<<10),
		catalog: c, payloads: pack.NewReader(c.Archive), heads: heads, selection: s, stations: map[string]bool{},
	}
	for _, station := range s.Stations {
		w.stations[station] = false
	}
	logs, err := c.Logs(ctx)
	if err != nil {
		return 0, err
	}
	for _, id := range logs {
		if err := w.writeLog(ctx, c.Log(id)); err != nil {
			return 0, err
		}
	}
	if w.windows == 0 {
		return 0, fault.Usagef("no sealed window matches; `epochseal windows` lists them")
	}
	if i := slices.IndexFunc(s.Stations, func(station string) bool { return !w.stations[station] }); i >= 0 {
		return 0, fault.Usagef("no sealed window of station %s matches; `epochseal windows` lists them", text.Safe(s.Stations[i]))
	}
	return w.windows, w.out.Close()
}

// survey returns the index of the last of the log's checkpoints that go into the bundle, or 0 if none does, and
// the mapping entry that they need, if any.
func (s Selection) survey(ctx context.Context, log archive.Log) (last int64, mapping *format.Entry, _ error) {
	searched := false
	for window, err := range s.windows(ctx, log) {
		if err != nil {
			return 0, nil, err
		}
		if s.Attested != nil && window.Index >= s.Attested.Logs.Of(log.ID).Size {
			break
		}
		if last = window.Index; !searched && !format.Mappings(nil).Allow(window.Window) {
			if mapping, err = mappingFor(ctx, log, window); err != nil {
				return 0, nil, err
			}
			searched = true
		}
	}
	return last, mapping, nil
}

// mappingFor returns the log's first mapping entry that allows the window's records. That is its first under which a
// message can yield several, so it serves all other windows too. Without one the window is false, as a checker will say.
func mappingFor(ctx context.Context, log archive.Log, window archive.Window) (*format.Entry, error) {
	for e, err := range log.Decodings(ctx, 0) {
		if err != nil || e.Index > window.Index {
			return nil, err
		}
		if e.Mapping != nil && (format.Mappings{e.Mapping}).Allow(window.Window) {
			return &e, nil
		}
	}
	return nil, nil
}

func (w *writer) writeLog(ctx context.Context, log archive.Log) error {
	last, mapping, err := w.selection.survey(ctx, log)
	if err != nil || last == 0 {
		return err
	}
	var prover *Prover
	for window, err := range w.selection.windows(ctx, log) {
		if err != nil {
			return err
		}
		if window.Index > last {
			break
		}
		if _, chosen := w.stations[window.Window.Station]; chosen {
			w.stations[window.Window.Station] = true
		}
		if prover == nil {
			if prover, err = w.startLog(ctx, log); err != nil {
				return err
			}
		}
		if mapping != nil && mapping.Index < window.Index {
			leaf, err := prover.Leaf(mapping, prover.Newest.Head)
			if err != nil {
				return err
			}
			w.out.Mapping(leaf)
			mapping = nil
		}
		leaf, err := prover.Leaf(&window.Entry, prover.Newest.Head)
		if err != nil {
			return err
		}
		w.out.Window(leaf)
		if err := w.writePayload(ctx, &window.Entry); err != nil {
			return err
		}
		if window.Window.Revision == 0 {
			w.windows++
		}
	}
	return nil
}

// startLog writes the line that starts a log. It runs after the log's segments were listed, so the
// head in that line covers them all.
func (w *writer) startLog(ctx context.Context, log archive.Log) (*Prover, error) {
	if w.windows == 0 {
		keys, err := w.catalog.Keys(ctx)
		if err != nil {
			return nil, err
		}
		w.out.Header(w.catalog.Pipeline, keys, cmp.Or(w.selection.Attested, new(Attested)).Excerpt)
	}
	prover, err := NewProver(ctx, log)
	if err != nil {
		return nil, err
	}
	start := bundle.Log{Head: prover.Newest.Note}
	if start.Profile, err = prover.Leaf(&prover.Profile, prover.Newest.Head); err != nil {
		return nil, err
	}
	if w.heads != nil {
		if anchor := w.heads.Newest(log.ID); anchor != nil {
			path, err := prover.Extension(anchor.Head.Head, prover.Newest.Head)
			if err != nil {
				return nil, err
			}
			start.Anchored = &bundle.Anchored{Head: anchor.Head.Note, Path: path, Anchor: anchor.Anchor}
		}
	}
	if attested := w.selection.Attested; attested != nil {
		if start.Links, err = attested.links(prover, prover.Newest.Head); err != nil {
			return nil, err
		}
	}
	w.out.Log(start)
	return prover, nil
}

func (w *writer) writePayload(ctx context.Context, e *format.Entry) error {
	// A pack that was edited may hold a neighbor's records here, so the payload is checked
	// before any of it goes out.
	sum := sha256.New()
	if err := w.copyPayload(ctx, sum, e.Payload); err != nil {
		return err
	}
	if format.Hash(sum.Sum(nil)) != e.Payload.SHA256 {
		return fault.Evidencef("the payload of station %s, window %s is not the one that was sealed; run `epochseal verify`", text.Safe(e.Window.Station), e.Window.Start)
	}
	return w.copyPayload(ctx, w.out, e.Payload)
}

func (w *writer) copyPayload(ctx context.Context, to io.Writer, payload format.Payload) error {
	r, err := w.payloads.Open(ctx, payload)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.CopyBuffer(to, struct{ io.Reader }{r}, w.buffer) // The wrapper hides WriteTo, so that the buffer is used.
	return err
}
