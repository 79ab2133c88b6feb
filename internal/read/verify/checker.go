package verify

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// How many segments, and how many small facts, a Checker keeps.
const (
	cachedSegments = 8
	cachedFacts    = 4096
)

// ErrNoEntry means that the archive's log does not reach an index, and that no head that
// was given says it should. Whoever named that index is mistaken or lying.
var ErrNoEntry = errors.New("the log has no such entry")

// Checker checks single entries and heads against an archive that may be growing. Neighboring
// entries share the work on their segment. It is safe for concurrent use.
//
// If the evidence does not hold or cannot be judged, its methods return an error that holds a
// Finding, of class fault.Evidence or fault.Unfinished. Any other error is worth a retry.
type Checker struct {
	catalog  archive.Catalog
	keys     trust.Keys
	payloads *pack.Reader
	segments *lru.Cache[segmentID, *format.Segment] // with sound signatures
	profiles *lru.Cache[format.LogID, *firstEntry]
	proven   *lru.Cache[[2]format.Head, struct{}] // pairs of consistent heads
}

type segmentID struct {
	log    format.LogID
	number int64
}

// firstEntry holds a log's rules as they are after entry 0, and a tree that is known to start with
// that entry.
type firstEntry struct {
	rules rules.Log
	tree  format.Tree
}

// NewChecker returns a Checker that trusts keys.
func NewChecker(c archive.Catalog, keys trust.Keys) *Checker {
	// These fail only for a size below 1.
	segments, _ := lru.New[segmentID, *format.Segment](cachedSegments)
	profiles, _ := lru.New[format.LogID, *firstEntry](cachedFacts)
	proven, _ := lru.New[[2]format.Head, struct{}](cachedFacts)
	return &Checker{c, keys, pack.NewReader(c.Archive), segments, profiles, proven}
}

// Newest returns the log's newest head in the archive, and checks that it extends each of
// earlier: heads whose signatures the caller has checked, from the ledger or from memory.
// Heads that pass together are consistent with each other.
func (c *Checker) Newest(ctx context.Context, log format.LogID, earlier ...format.Head) (format.SignedHead, error) {
	newest, err := c.catalog.Log(log).Latest(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(earlier) == 0:
		return format.SignedHead{}, ErrNoEntry
	case errors.Is(err, fs.ErrNotExist):
		err = finding.Newf(finding.Missing, log, "the archive has no such log, but a head of size %d was signed", earlier[0].Size)
	case err == nil:
		err = rules.Signature(newest.Head, c.keys)
	}
	for _, head := range earlier {
		if err == nil && head.Compare(newest.Head.Head) > 0 {
			err = finding.Newf(finding.RolledBack, log, "the archive's log ends at size %d, settled %d, but a head of size %d, settled %d was signed",
				newest.Head.Size, newest.Head.Settled, head.Size, head.Settled)
		}
		if err == nil {
			err = c.link(ctx, log, head, newest.Head.Head)
		}
	}
	return newest.Head, classify(log, err)
}

func classify(log format.LogID, err error) error {
	if f, ok := finding.FromError(log, err); ok {
		return f.Classified()
	}
	return err
}

// link checks that two heads, in any order, are consistent.
func (c *Checker) link(ctx context.Context, id format.LogID, a, b format.Head, known ...format.Tree) error {
	if a.Size > b.Size {
		a, b = b, a
	}
	a.Log, b.Log = id, id
	if _, ok := c.proven.Get([2]format.Head{a, b}); ok || a.Size == b.Size && a.Root == b.Root {
		return nil
	}
	log := c.catalog.Log(id)
	count, err := log.Count(ctx, 0)
	if err != nil {
		return err
	}
	consistent, err := extends(ctx, log, count, a, b, known...)
	if err == nil && !consistent {
		return finding.Newf(finding.Forked, id, "its signed heads of sizes %d and %d are not consistent", a.Size, b.Size)
	}
	if err == nil {
		c.proven.Add([2]format.Head{a, b}, struct{}{})
	}
	return err
}

// Checked is an entry, and the signed head of the segment that holds it.
type Checked struct {
	format.Entry
	Head format.SignedHead
}

// Entry checks the log's entry at index: its segment and that segment's signature, the rules
// that concern it, its payload, root and aggregates, and that it contains the revision before.
// The segment's head must be consistent with each of heads, whose signatures the caller has
// checked. With a Finding, the entry is still returned if it could be read.
func (c *Checker) Entry(ctx context.Context, log format.LogID, index int64, heads ...format.Head) (Checked, error) {
	var checked Checked
	err := c.checkEntry(ctx, log, index, heads, &checked)
	if f, ok := finding.FromError(log, err); ok {
		if checked.Raw != nil && f.Index == nil {
			f = f.At(&checked.Entry)
		}
		err = f.Classified()
	}
	return checked, err
}

func (c *Checker) checkEntry(ctx context.Context, log format.LogID, index int64, heads []format.Head, checked *Checked) error {
	segment, err := c.segmentOf(ctx, log, index)
	if errors.Is(err, ErrNoEntry) && len(heads) > 0 {
		if _, behind := c.Newest(ctx, log, heads...); behind != nil {
			return behind
		}
	}
	if err != nil {
		return err
	}
	e := &segment.Entries[index-segment.First]
	*checked = Checked{e.Detach(), segment.Head}
	for _, head := range heads {
		if err := c.link(ctx, log, segment.Head.Head, head, segment.Tree); errors.Is(err, fs.ErrNotExist) {
			_, behind := c.Newest(ctx, log, head)
			return errors.Join(behind, err)
		} else if err != nil {
			return err
		}
	}
	logRules, err := c.rulesFor(ctx, segment)
	if err != nil {
		return err
	}
	if e.Window != nil && e.Window.Revision > 0 {
		before, err := c.revisionBefore(ctx, segment, e)
		if err != nil {
			return err
		}
		if before != nil {
			logRules.Assume(before)
		}
	}
	task, err := applyRules(logRules, e)
	if err != nil || e.Payload.Bytes == 0 {
		return err
	}
	f, err := rules.CheckPayload(ctx, c.payloads, logRules.Windows, task)
	if f.Kind != "" {
		return f.Finding(log, e)
	}
	return err
}

// applyRules checks e, and returns the worst finding as an error, unless that is only a notice.
func applyRules(log *rules.Log, e *format.Entry) (rules.Task, error) {
	var report finding.Report
	log.Report = report.Add
	task := log.Check(e)
	if report.Verdict() == finding.Passed {
		return task, nil
	}
	return task, report.Findings()[0]
}

// rulesFor returns fresh rules that have seen the entry 0 on which segment builds.
func (c *Checker) rulesFor(ctx context.Context, segment *format.Segment) (*rules.Log, error) {
	log := segment.Head.Log
	first, ok := c.profiles.Get(log)
	if !ok {
		zero, err := c.segmentOf(ctx, log, 0)
		if err != nil {
			return nil, err
		}
		first = &firstEntry{rules.Log{ID: log}, zero.Tree}
		if _, err := applyRules(&first.rules, &zero.Entries[0]); err != nil {
			return nil, err
		}
	}
	if err := c.link(ctx, log, headOf(first.tree), headOf(segment.Tree), first.tree, segment.Tree); err != nil {
		return nil, err
	}
	// Keep the newest tree that is known to hold entry 0, which makes the next proof short.
	if !ok || segment.Tree.Size > first.tree.Size {
		c.profiles.Add(log, &firstEntry{first.rules, segment.Tree})
	}
	return new(first.rules), nil
}

// revisionBefore searches backward for the last entry of e's window before e.
func (c *Checker) revisionBefore(ctx context.Context, segment *format.Segment, e *format.Entry) (*format.Entry, error) {
	log, w := c.catalog.Log(segment.Head.Log), e.Window
	filter, length := archive.At(w.Station, w.Start.Time()), w.End.Time().Sub(w.Start.Time())
	for n := segment.Number; n >= 0; n-- {
		s := segment
		if n < segment.Number {
			header, err := log.Header(ctx, n)
			if err == nil && !filter.MayMatch(header.Span, length) {
				continue
			}
			if s, err = c.segment(ctx, log.ID, n); err != nil {
				return nil, err
			}
		}
		for i := range slices.Backward(s.Entries) {
			if before := &s.Entries[i]; before.Index < e.Index && before.Window != nil && before.Window.Key == w.Key {
				return before, c.link(ctx, log.ID, s.Head.Head, segment.Head.Head, s.Tree, segment.Tree)
			}
		}
	}
	return nil, nil
}

func (c *Checker) segmentOf(ctx context.Context, id format.LogID, index int64) (*format.Segment, error) {
	holds := func(s *format.Segment) bool { return s.Head.Log == id && s.First <= index && index < s.Tree.Size }
	for _, s := range c.segments.Values() {
		if holds(s) {
			return c.segment(ctx, id, s.Number)
		}
	}
	log := c.catalog.Log(id)
	count, err := log.Count(ctx, 0)
	if err != nil {
		return nil, err
	}
	if count == 0 || index < 0 {
		return nil, ErrNoEntry
	}
	newest, err := log.Header(ctx, count-1)
	if err != nil {
		return nil, err
	}
	number := count - 1
	if index >= newest.Head.Size {
		return nil, ErrNoEntry
	} else if index < newest.First {
		if number, err = log.SegmentOf(ctx, index, count); err != nil {
			return nil, err
		}
	}
	s, err := c.segment(ctx, id, number)
	if err == nil && !holds(s) {
		err = finding.Newf(finding.Missing, id, "no segment holds entry %d", index)
	}
	return s, err
}

func (c *Checker) segment(ctx context.Context, log format.LogID, number int64) (*format.Segment, error) {
	if s, ok := c.segments.Get(segmentID{log, number}); ok {
		return s, nil
	}
	s, err := c.catalog.Log(log).Segment(ctx, number)
	if err == nil {
		err = rules.Signature(s.Head, c.keys)
	}
	if err != nil {
		return nil, err
	}
	c.segments.Add(segmentID{log, number}, s)
	return s, nil
}
