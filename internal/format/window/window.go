// Package window holds the records of open windows, seals them into payloads, and checks
// payloads. A payload is a window's distinct canonical records, sorted by instant and then
// by bytes, each followed by "\n". Payloads are always streamed, so they may exceed memory.
package window

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"strings"
	"sync"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/multisha"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/merkle"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

// blockBytes is how much of a payload is read, hashed or written at a time.
const blockBytes = 256 << 10

// Rules applies one profile to windows. It is safe for concurrent use.
type Rules struct {
	profile profile.Profile
	secret  *canon.Secret
	workers sync.Pool

	// wider holds the results of With, by their further fields.
	mu    sync.Mutex
	wider map[string]*Rules
}

// NewRules returns the rules of p. Of a salt they check only the form.
func NewRules(p profile.Profile) (*Rules, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return &Rules{profile: p}, nil
}

// NewRulesWithSecret returns rules that also recompute the salt of each record that they read from a
// payload, if p names a secret.
func NewRulesWithSecret(p profile.Profile, secret *canon.Secret) (*Rules, error) {
	r, err := NewRules(p)
	if err != nil {
		return nil, err
	}
	if _, err := canon.NewCheckerWithSecret(p, secret); err != nil {
		return nil, err
	}
	r.secret = secret
	return r, nil
}

// maxWider bounds what With keeps, since a checker takes the fields from evidence.
const maxWider = 64

// With returns rules that aggregate further fields too. If the profile does not allow one of those, it returns r, whose
// aggregates then differ from any that have the field.
func (r *Rules) With(further []string) *Rules {
	if len(further) == 0 {
		return r
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := strings.Join(further, "\xff")
	if r.wider[key] == nil {
		p := r.profile.Aggregating(further)
		if len(p.Aggregate) == len(r.profile.Aggregate) || p.Validate() != nil {
			return r
		}
		if r.wider == nil || len(r.wider) == maxWider {
			r.wider = map[string]*Rules{}
		}
		r.wider[key] = &Rules{profile: p, secret: r.secret}
	}
	return r.wider[key]
}

// newChecker cannot fail, since the profile and the secret were tried when the rules were made.
func (r *Rules) newChecker() (checker *canon.Checker) {
	if r.secret == nil {
		checker, _ = canon.NewChecker(r.profile)
	} else {
		checker, _ = canon.NewCheckerWithSecret(r.profile, r.secret)
	}
	return checker
}

// Summary holds the values that a checkpoint commits to for a payload. It has no storage location.
type Summary struct {
	Payload format.Payload
	Content format.Content
}

// Line is one record of a payload.
type Line struct {
	Time record.Instant
	Text []byte // without the "\n"
}

// Compare orders lines as a payload does.
func (l Line) Compare(m Line) int { return l.compare(m.Time, m.Text) }

// compare takes the other line as two arguments, like the other functions that run for each record.
// A whole Line is too large for the compiler to keep in registers.
func (l *Line) compare(t record.Instant, text []byte) int {
	if c := l.Time.Compare(t); c != 0 {
		return c
	}
	return bytes.Compare(l.Text, text)
}

// Violation says why some bytes are not a valid payload. It is wrapped in a fault.Evidence error.
type Violation struct {
	Line  int64 // from 1
	Cause string
}

func (v *Violation) Error() string { return fmt.Sprintf("line %d: %s", v.Line, v.Cause) }

func violation(line int64, cause string) error {
	return fault.Evidencef("%w", &Violation{line, cause})
}

// worker is the scratch memory for one pass over a window.
type worker struct {
	checker *canon.Checker
	totals  *aggregate.Accumulator
	tree    merkle.Builder
	sha     hash.Hash
	forest  merkle.Forest
	hasher  multisha.Hasher

	summary  Summary
	lastTime record.Instant
	leaves   [][]byte // counted, but not yet in tree

	order   ordering
	group   group
	block   []byte // input or output
	last    []byte // a copy of the line before the block
	scratch []byte
}

func (r *Rules) acquire() *worker {
	if w, ok := r.workers.Get().(*worker); ok {
		return w
	}
	return &worker{checker: r.newChecker(), totals: aggregate.New(r.profile.Aggregate, r.profile.Missing), sha: sha256.New()}
}

func (r *Rules) release(w *worker) {
	w.reset()
	r.workers.Put(w)
}

func (w *worker) reset() {
	w.totals.Reset()
	w.tree.Reset()
	w.sha.Reset()
	w.order.reset()
	w.summary, w.leaves, w.block = Summary{}, emptied(w.leaves), w.block[:0]
}

// count adds a line, with the values of its aggregated fields, to the summary. Its text must
// stay unchanged until it is hashed.
func (w *worker) count(t record.Instant, text []byte, values [][]byte) {
	content := &w.summary.Content
	if content.Records > 0 && t == w.lastTime {
		content.Conflicts++
	}
	content.Records++
	w.lastTime = t
	w.totals.Add(values)
	w.leaves = append(w.leaves, text)
}

// hash adds a block of the payload to the hashes. All its lines must have been counted.
func (w *worker) hash(block []byte) {
	w.hashLeaves()
	w.sha.Write(block)
	w.summary.Payload.Bytes += int64(len(block))
}

func (w *worker) hashLeaves() {
	w.tree.Add(w.leaves...)
	w.leaves = emptied(w.leaves)
}

func (w *worker) finish() Summary {
	w.sha.Sum(w.summary.Payload.SHA256[:0])
	w.summary.Content.Root = w.tree.Root()
	w.summary.Content.Aggregates = w.aggregates()
	return w.summary
}

func (w *worker) aggregates() []byte {
	w.scratch = w.totals.Append(w.scratch[:0])
	return bytes.Clone(w.scratch)
}
