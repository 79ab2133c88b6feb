package prove

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Selection chooses the windows of a bundle.
type Selection struct {
	// Stations, unless it is empty, takes the place of Filter.Station.
	Stations []string
	Filter   archive.Filter
	// Attested, if set, goes into the bundle, which then leaves out what is newer than its summary.
	Attested *Attested
	// Found, if set, is the result of Find, or has the same revisions in the same order. It spares reading the logs again.
	Found *archive.Sorted
	// Checked is set if Found comes from a check of the archive.
	Checked *Checked
}

// Checked is what a check has found sound. A bundle then has these heads, and no key that is not among these.
type Checked struct {
	Heads map[format.LogID]format.SignedHead
	Keys  trust.Keys
}

// Covering returns a filter that selects the windows of s, and those of other stations too if s has several.
func (s Selection) Covering() archive.Filter {
	if len(s.Stations) == 1 {
		s.Filter.Station = s.Stations[0]
	} else if len(s.Stations) > 1 {
		s.Filter.Station = ""
	}
	return s.Filter
}

// Find reads the revisions that Covering selects. The caller must close the result.
func (s Selection) Find(ctx context.Context, c archive.Catalog) (*archive.Sorted, error) {
	return c.Sort(ctx, s.Covering(), archive.ByLog)
}

// each calls visit with the selected revisions among s.Found, and with whether s.Attested lets each into the bundle.
func (s Selection) each(ctx context.Context, visit func(w archive.Window, covered bool) error) error {
	chosen := map[string]bool{}
	for _, station := range s.Stations {
		chosen[station] = true
	}
	for w, err := range s.Found.All(ctx) {
		if err == nil && (len(chosen) == 0 || chosen[w.Window.Station]) && !w.Expired() {
			err = visit(w, s.Attested == nil || w.Index < s.Attested.Logs.Of(w.Log).Size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Attest sets s.Attested, and counts the selected revisions that are newer than its summary. s.Found must be set.
func (s *Selection) Attest(ctx context.Context, r archive.Register, kept []register.Head) (leftOut int64, _ error) {
	needed := map[format.LogID]int64{}
	err := s.each(ctx, func(w archive.Window, _ bool) error {
		needed[w.Log] = w.Index + 1
		return nil
	})
	if err != nil {
		return 0, err
	}
	attested, err := Attest(ctx, r, needed, kept)
	if err != nil {
		return 0, err
	}
	s.Attested = &attested
	err = s.each(ctx, func(_ archive.Window, covered bool) error {
		if !covered {
			leftOut++
		}
		return nil
	})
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
	mappings  map[format.LogID]*format.Entry // those that are yet to be written
	// prover is that of the log that was started last, and head what its entries are proven under.
	prover *Prover
	head   format.SignedHead
}

// Bundle writes every revision of the selected windows to out, and counts the windows.
// Heads, which may be nil, must have been read before. It writes nothing if no window is selected.
func Bundle(ctx context.Context, out io.Writer, c archive.Catalog, s Selection, heads *ledger.Heads) (_ int, err error) {
	if s.Found == nil {
		if s.Found, err = s.Find(ctx, c); err != nil {
			return 0, err
		}
		defer s.Found.Close()
	}
	w := &writer{
		out: bundle.NewWriter(out), buffer: make([]byte, 64<<10),
		catalog: c, payloads: pack.NewReader(c.Archive), heads: heads, selection: s, stations: map[string]bool{},
	}
	for _, station := range s.Stations {
		w.stations[station] = false
	}
	if w.mappings, err = s.neededMappings(ctx, c); err != nil {
		return 0, err
	}
	err = s.each(ctx, func(window archive.Window, covered bool) error {
		if !covered {
			return nil
		}
		return w.writeWindow(ctx, window)
	})
	if err != nil {
		return 0, err
	}
	if w.windows == 0 {
		return 0, fault.Usagef("no sealed window matches that still has its records; `epochseal windows` lists them")
	}
	if i := slices.IndexFunc(s.Stations, func(station string) bool { return !w.stations[station] }); i >= 0 {
		return 0, fault.Usagef("no sealed window of station %s matches; `epochseal windows` lists them", text.Safe(s.Stations[i]))
	}
	return w.windows, w.out.Close()
}

// neededMappings returns the mapping entry, if any, that the bundle's checkpoints of each log need.
func (s Selection) neededMappings(ctx context.Context, c archive.Catalog) (map[format.LogID]*format.Entry, error) {
	mappings := map[format.LogID]*format.Entry{}
	return mappings, s.each(ctx, func(w archive.Window, covered bool) (err error) {
		if _, searched := mappings[w.Log]; covered && !searched && !format.Mappings(nil).Allow(w.Window) {
			mappings[w.Log], err = mappingFor(ctx, c.Log(w.Log), w)
		}
		return err
	})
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

func (w *writer) writeWindow(ctx context.Context, window archive.Window) error {
	if _, chosen := w.stations[window.Window.Station]; chosen {
		w.stations[window.Window.Station] = true
	}
	if w.head.Log != window.Log {
		if err := w.startLog(ctx, w.catalog.Log(window.Log)); err != nil {
			return err
		}
	}
	if mapping := w.mappings[window.Log]; mapping != nil && mapping.Index < window.Index {
		leaf, err := w.prover.Leaf(mapping, w.head.Head)
		if err != nil {
			return err
		}
		w.out.Mapping(leaf)
		delete(w.mappings, window.Log)
	}
	leaf, err := w.prover.Leaf(&window.Entry, w.head.Head)
	if err != nil {
		return err
	}
	w.out.Window(leaf)
	if window.Window.Revision == 0 {
		w.windows++
	}
	return w.writePayload(ctx, &window.Entry)
}

// startLog writes the line that starts a log. It runs after the log's segments were listed, so the
// head in that line covers them all.
func (w *writer) startLog(ctx context.Context, log archive.Log) (err error) {
	if w.prover == nil {
		if err := w.writeHeader(ctx); err != nil {
			return err
		}
	}
	if w.prover, err = NewProver(ctx, log); err != nil {
		return err
	}
	w.head = w.prover.Newest
	if w.selection.Checked != nil {
		w.head = w.selection.Checked.Heads[log.ID]
	}
	start := bundle.Log{Head: w.head.Note}
	if start.Profile, err = w.prover.Leaf(&w.prover.Profile, w.head.Head); err != nil {
		return err
	}
	if w.heads != nil {
		if anchor := w.heads.Newest(log.ID); anchor != nil {
			path, err := w.prover.Extension(anchor.Head.Head, w.head.Head)
			if err != nil {
				return err
			}
			start.Anchored = &bundle.Anchored{Head: anchor.Head.Note, Path: path, Anchor: anchor.Anchor}
		}
	}
	if attested := w.selection.Attested; attested != nil {
		if start.Links, err = attested.links(w.prover, w.head.Head); err != nil {
			return err
		}
	}
	w.out.Log(start)
	return nil
}

func (w *writer) writeHeader(ctx context.Context) error {
	keys, err := w.catalog.Keys(ctx)
	if err != nil {
		return err
	}
	if checked := w.selection.Checked; checked != nil {
		keys = slices.DeleteFunc(keys, func(public string) bool {
			key, malformed := trust.ParseKey(public)
			return malformed != nil || !checked.Keys.Has(key)
		})
	}
	w.out.Header(w.catalog.Pipeline, keys, cmp.Or(w.selection.Attested, new(Attested)).Excerpt)
	return nil
}

func (w *writer) writePayload(ctx context.Context, e *format.Entry) error {
	// A pack that was edited may hold a neighbor's records here, so the payload is checked
	// before any of it goes out. It is checked again on its way, in case the pack changes.
	for _, to := range []io.Writer{io.Discard, w.out} {
		sum := sha256.New()
		if err := w.copyPayload(ctx, io.MultiWriter(sum, to), e.Payload); err != nil {
			return err
		}
		if format.Hash(sum.Sum(nil)) != e.Payload.SHA256 {
			return fault.Evidencef("the payload of station %s, window %s is not the one that was sealed; run `epochseal verify`", text.Safe(e.Window.Station), e.Window.Start)
		}
	}
	return nil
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
