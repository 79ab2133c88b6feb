package verify

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// provenPairs is how many pairs of consistent heads a Checker remembers.
const provenPairs = 4096

// ErrNoEntry means that the archive's log does not reach an index, and that no head that
// was given says it should. Whoever named that index is mistaken or lying.
var ErrNoEntry = errors.New("the log has no such entry")

// Checker checks entries and heads against an archive that may be growing. Newest, Keys and
// WithRegister are safe for concurrent use. The other methods must be called one at a time.
//
// If the evidence does not hold or cannot be judged, its methods return an error that holds a
// Finding, of class fault.Evidence or fault.Unfinished. Any other error is worth a retry.
type Checker struct {
	catalog  archive.Catalog
	payloads *pack.Reader
	proven   *lru.Cache[[2]format.Head, struct{}]
	pipeline rules.Pipeline
	logs     map[format.LogID]*progress

	mu       sync.Mutex // guards register
	register *Register
}

// NewChecker returns a Checker that trusts the pinned keys, and those that the register proves under them.
func NewChecker(c archive.Catalog, pinned trust.Keys) *Checker {
	proven, _ := lru.New[[2]format.Head, struct{}](provenPairs) // It fails only for a size below 1.
	return &Checker{catalog: c, register: NewRegister(c, pinned), payloads: pack.NewReader(c.Archive), proven: proven, logs: map[format.LogID]*progress{}}
}

// Newest returns the log's newest head in the archive, and checks that it extends each of
// earlier: heads whose signatures the caller has checked, from the ledger or from memory.
// Heads that pass together are consistent with each other.
func (c *Checker) Newest(ctx context.Context, log format.LogID, earlier ...format.Head) (format.SignedHead, error) {
	newest, named, err := c.latest(ctx, log)
	earlier = append(slices.Clip(earlier), named...)
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(earlier) == 0:
		return format.SignedHead{}, ErrNoEntry
	case errors.Is(err, fs.ErrNotExist):
		err = finding.Newf(finding.Missing, log, "the archive has no such log, but a head of size %d was signed", earlier[0].Size)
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

// latest returns the log's newest header if a key that counts has signed it, together with the heads that
// the register has of the log at each change of key and in its newest entry.
func (c *Checker) latest(ctx context.Context, id format.LogID) (newest format.Header, named []format.Head, err error) {
	log := c.catalog.Log(id)
	for chain := -1; ; {
		// The register is read first, so that it names no head that is newer than the log as it is read.
		var keys trust.Keys
		var unchanged bool
		if err := c.WithRegister(func(r *Register) error {
			err := r.Read(ctx)
			keys, named, unchanged, chain = r.Keys, r.named(id), chain == len(r.Chain), len(r.Chain)
			return err
		}); err != nil {
			return newest, nil, err
		}
		if newest, err = log.Latest(ctx); err != nil {
			return newest, named, err
		}
		if newest, err = log.BeforeFences(ctx, newest, keys); err != nil {
			return newest, named, err
		}
		// A key that is unknown now may have taken over since the register was read.
		if err = rules.Signature(newest.Head, keys); err == nil || unchanged {
			return newest, named, err
		}
	}
}

// WithRegister calls use with the register, which no other call uses meanwhile.
func (c *Checker) WithRegister(use func(*Register) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return use(c.register)
}

// Keys returns the keys that count, as of the last reading of the register.
func (c *Checker) Keys() trust.Keys {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.register.Keys
}

// Removals returns what is removed, as of the last reading of the register.
func (c *Checker) Removals() *register.Removals {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.register.Removals()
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
// checked. A payload that was removed is not checked, and has its Removal set. With a Finding, the entry is still returned if it could be read.
//
// Entry first reads the segments before that one, without their payloads, and keeps about 100
// bytes for each of their windows. So ask for a log's entries in rising order.
func (c *Checker) Entry(ctx context.Context, log format.LogID, index int64, heads ...format.Head) (Checked, error) {
	var checked Checked
	known := c.Removals()
	err := c.checkEntry(ctx, log, index, heads, &checked)
	// What seems to be missing may have been removed since the register was read.
	if _, found := finding.FromError(log, err); found {
		if err := c.WithRegister(func(r *Register) error { return r.Read(ctx) }); err != nil {
			return checked, err
		}
		if c.Removals() != known {
			err = c.checkEntry(ctx, log, index, heads, &checked)
		}
	}
	if f, ok := finding.FromError(log, err); ok {
		if checked.Raw != nil && f.Index == nil {
			f = f.At(&checked.Entry)
		}
		err = f.Classified()
	}
	return checked, err
}

func (c *Checker) checkEntry(ctx context.Context, log format.LogID, index int64, heads []format.Head, checked *Checked) error {
	if index < 0 {
		return ErrNoEntry
	}
	if err := c.learnProfile(ctx); err != nil {
		return err
	}
	p := c.progress(log, index)
	for p.size() <= index {
		if err := p.advance(ctx); errors.Is(err, ErrNoEntry) {
			return c.explainEnd(ctx, p, heads)
		} else if err != nil {
			return err
		}
	}
	segment := p.segment
	if index < segment.First {
		return p.loss
	}
	task := p.tasks[index-segment.First]
	*checked = Checked{task.Detach(), segment.Head}
	for _, head := range heads {
		if err := c.link(ctx, log, segment.Head.Head, head, segment.Tree); errors.Is(err, fs.ErrNotExist) {
			_, behind := c.Newest(ctx, log, head)
			return errors.Join(behind, err)
		} else if err != nil {
			return err
		}
	}
	if f, broken := p.broken[index]; broken {
		return f
	}
	if task.Payload.Bytes == 0 || task.Payload.Removal != 0 {
		return nil
	}
	if task.Window != nil {
		if err := learnSecret(ctx, c.catalog, &p.rules); err != nil {
			return err
		}
	}
	f, err := rules.CheckPayload(ctx, c.payloads, p.rules.Windows, task)
	switch {
	case f.Kind != "":
		return f.Finding(log, task.Entry)
	case err == nil && task.Window != nil && (p.rules.EntriesLost || p.rules.Windows == nil):
		return finding.Newf(finding.NotChecked, log, "its payload is as signed, but it cannot be held against earlier entries, which are lost or unusable")
	}
	return err
}

// learnProfile reads the start of the pipeline's first log, whose profile all others must have.
func (c *Checker) learnProfile(ctx context.Context) error {
	if len(c.logs) > 0 {
		return nil
	}
	logs, err := c.catalog.Logs(ctx)
	if err != nil || len(logs) == 0 {
		return err
	}
	if err := c.progress(logs[0], 0).advance(ctx); err != nil && !errors.Is(err, ErrNoEntry) {
		c.Forget(logs[0])
		return err
	}
	return nil
}

// progress returns the log's progress, which starts over if it is past index, or if there has been a removal since.
func (c *Checker) progress(log format.LogID, index int64) *progress {
	if p, removals := c.logs[log], c.Removals(); p == nil || index < p.from || p.removals != removals {
		c.logs[log] = &progress{log: c.catalog.Log(log), keys: c.Keys, pipeline: &c.pipeline, rules: rules.Log{ID: log}, counted: register.EmptyLog(log), removals: removals}
	}
	return c.logs[log]
}

// explainEnd says why the log's sound segments end before an entry.
func (c *Checker) explainEnd(ctx context.Context, p *progress, heads []format.Head) error {
	if p.loss != nil && (p.segment == nil || p.segment.Number+1 < p.next) {
		return p.loss
	}
	if len(heads) > 0 {
		if _, behind := c.Newest(ctx, p.log.ID, heads...); behind != nil {
			return behind
		}
	}
	return ErrNoEntry
}

// Segments reads the log's segments up to the one with head, which may have no entries. It returns
// the findings about whole segments that it has not returned before, and any about the log's start.
func (c *Checker) Segments(ctx context.Context, head format.Head) (findings []finding.Finding, err error) {
	p := c.progress(head.Log, head.Size)
	for err == nil && (p.segment == nil || p.size() <= head.Size && p.segment.Head.Head != head) {
		err = p.advance(ctx)
	}
	if err != nil && !errors.Is(err, ErrNoEntry) {
		return nil, err
	}
	findings, p.findings = p.findings, nil
	return append(findings, c.checkStart(p)...), nil
}

func (c *Checker) checkStart(p *progress) []finding.Finding {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.register.checkStart(p.log.ID, p.rules.Profile)
}

// Forget makes the next check of the log start from its first segment.
func (c *Checker) Forget(log format.LogID) { delete(c.logs, log) }

// Claim checks what an entry of the register says of a log. It recomputes that from the log's segments,
// and checks each entry from index from on as Entry does. Ask for a log's claims in rising order.
func (c *Checker) Claim(ctx context.Context, claim Claim, from int64) error {
	log, state := claim.ID(), claim.LogState
	for ; from < state.Size; from++ {
		if _, err := c.Entry(ctx, log, from, state.Head()); err != nil {
			return err
		}
	}
	if c.progress(log, state.Size).next > state.Segments {
		c.Forget(log)
	}
	p := c.progress(log, state.Size)
	for p.next < state.Segments {
		if err := p.advance(ctx); errors.Is(err, ErrNoEntry) {
			return finding.Newf(finding.RolledBack, log, "the archive lacks segment %d, which entry %d of the register names", p.next, claim.Index).Classified()
		} else if err != nil {
			return err
		}
	}
	if len(p.findings) > 0 {
		return p.findings[0].Classified()
	}
	if f, broken := compareClaim(claim, &p.segment.Header, &p.counted); broken {
		return f.Classified()
	}
	if findings := c.checkStart(p); len(findings) > 0 {
		return findings[0].Classified()
	}
	return nil
}
