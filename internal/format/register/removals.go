package register

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"slices"
	"sort"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Removals is the one copy of the rule by which entries are removed. It never changes, so it is safe for
// concurrent use. Nil stands for none.
type Removals struct {
	all  []*Segment
	logs map[format.LogID]*logRemovals
}

// logRemovals is what removals take of one log. Its lists are in the register's order.
type logRemovals struct {
	expiries []expiry
	rejects  []rejectRuns
	entries  map[int64]Erased
	windows  map[erasedKey][]erasure
	// lastErasure is the place of the last erasure that lists anything of the log, or 0.
	lastErasure int64
}

type expiry struct {
	entry, size int64
	before      record.Millis
}

type rejectRuns struct {
	entry int64
	runs  [][2]int64
}

type erasedKey struct {
	station index.ID
	start   record.Millis
}

// erasure took a window's revisions among the log's first size entries, and so its records up to offsetEnd.
type erasure struct{ size, offsetEnd int64 }

// Erased is what is known of an erased entry. Either Window or Import is set.
type Erased struct {
	// Entry is the erasure's place in the register.
	Entry   int64
	Station index.ID
	Window  *ErasedWindow
	Import  *ErasedImport
}

// NewRemovals returns what the given segments remove. They must be removals, in order.
func NewRemovals(segments []*Segment) *Removals {
	if len(segments) == 0 {
		return nil
	}
	r := &Removals{slices.Clip(segments), map[format.LogID]*logRemovals{}}
	for _, s := range segments {
		for _, state := range s.Logs {
			if removal := s.Entry.Removal; !removal.Erases() {
				l := r.add(state.ID())
				l.expiries = append(l.expiries, expiry{s.Index(), state.Size, record.MillisOf(removal.Before)})
			}
		}
		for _, listed := range s.Removed.Logs {
			r.add(listed.ID()).take(s, listed)
		}
	}
	return r
}

func (r *Removals) add(log format.LogID) *logRemovals {
	if r.logs[log] == nil {
		r.logs[log] = &logRemovals{entries: map[int64]Erased{}, windows: map[erasedKey][]erasure{}}
	}
	return r.logs[log]
}

func (l *logRemovals) take(s *Segment, listed RemovedOfLog) {
	if s.Entry.Removal.Erases() {
		l.lastErasure = s.Index()
	}
	if len(listed.Rejects) > 0 {
		l.rejects = append(l.rejects, rejectRuns{s.Index(), listed.Rejects})
	}
	// The first to list an entry has it, so that a later erasure cannot say something else of it.
	claim := func(at int64, window *ErasedWindow, file *ErasedImport) bool {
		_, taken := l.entries[at]
		if !taken {
			l.entries[at] = Erased{s.Index(), s.Removed.Station, window, file}
		}
		return !taken
	}
	for i, w := range listed.Windows {
		if key := (erasedKey{s.Removed.Station, record.MillisOf(w.Start)}); claim(w.Index, &listed.Windows[i], nil) {
			l.windows[key] = append(l.windows[key], erasure{s.Logs.Of(listed.ID()).Size, w.OffsetEnd})
		}
	}
	for i, file := range listed.Imports {
		claim(file.Index, nil, &listed.Imports[i])
	}
}

var nothingRemoved logRemovals

func (r *Removals) of(log format.LogID) *logRemovals {
	if r == nil {
		return &nothingRemoved
	}
	return cmp.Or(r.logs[log], &nothingRemoved)
}

// All returns the removals in order.
func (r *Removals) All() []*Segment {
	if r == nil {
		return nil
	}
	return r.all
}

// Last returns the place of the last removal in the register, or 0.
func (r *Removals) Last() int64 {
	if r == nil {
		return 0
	}
	return r.all[len(r.all)-1].Index()
}

// LastErasure returns the place of the last erasure that takes anything of a log, or 0.
func (r *Removals) LastErasure(log format.LogID) int64 { return r.of(log).lastErasure }

// Erased returns what is known of the log's entry at an index, if that is erased.
func (r *Removals) Erased(log format.LogID, at int64) (Erased, bool) {
	erased, found := r.of(log).entries[at]
	return erased, found
}

// File returns the import without its reading.
func (i *ErasedImport) File() *format.Import {
	return &format.Import{SHA256: hex.EncodeToString(i.SHA256[:]), Member: i.Member, FirstOffset: i.FirstOffset}
}

// ErasedWindows returns the station and the start of each of a log's erased windows, in no order.
func (r *Removals) ErasedWindows(log format.LogID) iter.Seq2[index.ID, record.Millis] {
	return func(yield func(index.ID, record.Millis) bool) {
		for key := range r.of(log).windows {
			if !yield(key.station, key.start) {
				return
			}
		}
	}
}

func (l *logRemovals) erasuresOf(window record.Key) []erasure {
	if len(l.windows) == 0 {
		return nil
	}
	return l.windows[erasedKey{index.IDOf(window.Station), window.Start}]
}

// ErasedThrough reports whether a window of the log was erased, and the offset of the last record that went with it.
func (r *Removals) ErasedThrough(log format.LogID, window record.Key) (offset int64, erased bool) {
	erasures := r.of(log).erasuresOf(window)
	for _, e := range erasures {
		offset = max(offset, e.offsetEnd)
	}
	return offset, len(erasures) > 0
}

// Expiry returns the place of the first expiry that takes the log's checkpoint at an index, whose window has the given end. It is 0 if none does.
func (r *Removals) Expiry(log format.LogID, at int64, end record.Millis) int64 {
	expiries := r.of(log).expiries
	for _, x := range expiries[sort.Search(len(expiries), func(i int) bool { return at < expiries[i].size }):] {
		if end <= x.before {
			return x.entry
		}
	}
	return 0
}

// Mark makes e what the removals leave of it, whether or not the archive has been rewritten yet: it sets
// e.Payload.Removal, and turns an erased entry into its stub. If e contradicts them, the error is a finding.Finding.
func (r *Removals) Mark(log format.LogID, e *format.Entry) error {
	l := r.of(log)
	if erased, listed := l.entries[e.Index]; listed {
		if !e.Erased() && !erased.Describes(e) {
			return finding.Newf(finding.Invalid, log, "entry %d of the register erases it, and names it as something else", erased.Entry).At(e)
		}
		*e = e.Stub()
		e.Payload.Removal = erased.Entry
		return nil
	}
	switch {
	case e.Erased():
		return finding.Newf(finding.Missing, log, "the entry is gone, and no erasure in the register accounts for that").At(e)
	case e.Window != nil:
		erasures := l.erasuresOf(e.Window.Key)
		if e.FollowsErasure = len(erasures) > 0; e.FollowsErasure && e.Index < erasures[len(erasures)-1].size {
			return finding.Newf(finding.Invalid, log, "an erasure takes other revisions of the window, and leaves this one").At(e)
		}
		e.Payload.Removal = r.Expiry(log, e.Index, e.Window.End)
	case e.Rejects != nil:
		e.Payload.Removal = l.removalOfRejects(e.Index)
	}
	return nil
}

// MarkAll is Mark for a segment's entries. Its error is the first finding, with its class.
func (r *Removals) MarkAll(s *format.Segment) error {
	for i := 0; i < len(s.Entries) && (r != nil || s.AfterRemoval); i++ {
		if f, broken := finding.FromError(s.Head.Log, r.Mark(s.Head.Log, &s.Entries[i])); broken {
			return f.Classified()
		}
	}
	return nil
}

func (l *logRemovals) removalOfRejects(at int64) int64 {
	for _, listed := range l.rejects {
		if i := sort.Search(len(listed.runs), func(i int) bool { return at <= listed.runs[i][1] }); i < len(listed.runs) && listed.runs[i][0] <= at {
			return listed.entry
		}
	}
	return 0
}

// ErasedOf returns what an erasure would keep of e, and whether an entry of its kind can be erased.
func ErasedOf(e *format.Entry) (_ Erased, erasable bool) {
	switch {
	case e.Window != nil:
		return Erased{Station: index.IDOf(e.Window.Station), Window: new(ErasedWindowOf(e))}, true
	case e.Import != nil:
		return Erased{Import: new(ErasedImportOf(e))}, true
	}
	return Erased{}, false
}

// Facts returns the bytes of what x says about its entry, which is all that an auditor can hold it to.
func (x Erased) Facts() []byte {
	numbers := func(b []byte, numbers ...int64) []byte {
		for _, n := range numbers {
			b = binary.BigEndian.AppendUint64(b, uint64(n))
		}
		return b
	}
	if w := x.Window; w != nil {
		return numbers(append([]byte{'w'}, x.Station[:]...), w.Index, w.Start.UnixMilli(), w.OffsetEnd)
	}
	return numbers(append([]byte{'i'}, x.Import.SHA256[:]...), x.Import.Index, int64(x.Import.Member), x.Import.FirstOffset)
}

// Describes reports whether x is true of e, which is an entry as it was before its erasure.
func (x Erased) Describes(e *format.Entry) bool {
	actual, erasable := ErasedOf(e)
	return erasable && bytes.Equal(actual.Facts(), x.Facts())
}
