package register

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// History is the one copy of the rules that a register must keep. It takes a register's segments in
// order, either all of them or a selection that has every entry that names a key. It checks each
// signature against the keys that the register itself names; Trust ties those to the caller's.
//
// Its errors hold a finding.Finding. A copy of a History is independent of the original.
type History struct {
	Pipeline string
	// Chain has the start and each handover. Newest is nil until the start is added.
	Chain  []*Segment
	Newest *Segment
}

// Size returns the number of entries up to the newest.
func (h History) Size() int64 {
	if h.Newest == nil {
		return 0
	}
	return h.Newest.Head.Size
}

// Start returns entry 0. The history must not be empty.
func (h History) Start() *Start { return h.Chain[0].Entry.Start }

// Key returns the key that signs now. The history must not be empty.
func (h History) Key() trust.Key { return h.Chain[len(h.Chain)-1].key() }

// Logs returns what the newest entry says of the pipeline's own logs.
func (h History) Logs() Logs {
	if h.Newest == nil {
		return nil
	}
	return h.Newest.OwnLogs()
}

// OwnLogs returns the segment's list, unless that is of a predecessor.
func (s *Segment) OwnLogs() Logs {
	if start := s.Entry.Start; start != nil && start.Continues != nil {
		return nil
	}
	return s.Logs
}

// key returns the key that signs from this entry on. The entry must name one.
func (t *Tip) key() trust.Key {
	keys := t.Entry.keys()
	return mustParse(keys[len(keys)-1])
}

// mustParse is for the keys of an entry, which parseEntry has checked.
func mustParse(public string) trust.Key {
	key, _ := trust.ParseKey(public)
	return key
}

// Keys returns every key that the chain names, oldest first.
func (h History) Keys() (keys []trust.Key) {
	for _, s := range h.Chain {
		for _, public := range s.Entry.keys() {
			keys = append(keys, mustParse(public))
		}
	}
	return keys
}

// Names reports whether key has had a place in the chain.
func (h History) Names(key trust.Key) bool { return slices.Contains(h.Keys(), key) }

// Before returns the keys that were retired by the time that key took over, or none if it never did.
func (h History) Before(key trust.Key) []trust.Key {
	if !slices.ContainsFunc(h.Chain, func(s *Segment) bool { return s.key() == key }) {
		return nil
	}
	keys := h.Keys()
	return keys[:slices.Index(keys, key)]
}

// Findingf returns a finding about the register's entry at index.
func Findingf(kind finding.Kind, pipeline string, index int64, detail string, args ...any) finding.Finding {
	return finding.Newf(kind, format.LogID{}, detail, args...).In(SegmentName(pipeline, index))
}

// Add takes the segment that directly follows the newest.
func (h *History) Add(s *Segment) error {
	if s.Index() != h.Size() || h.Newest != nil && s.before().Root() != h.Newest.Head.Root {
		return Findingf(finding.Forked, h.Pipeline, s.Index(), "it does not continue the register that the segments before it hold")
	}
	return h.take(s)
}

// Skip takes a later segment, with the proof that its head extends the newest.
func (h *History) Skip(s *Segment, path format.Path) error {
	if h.Newest == nil {
		return h.Add(s)
	}
	if newest := h.Newest.Head; s.Head.Size <= newest.Size || tlog.CheckTree(tlog.TreeProof(path), s.Head.Size, s.Head.Root, newest.Size, newest.Root) != nil {
		return Findingf(finding.Forked, h.Pipeline, s.Index(), "its head does not extend the register's head of size %d", newest.Size)
	}
	return h.take(s)
}

func (h *History) take(s *Segment) error {
	if err := h.checkSignatures(s); err != nil {
		return err
	}
	if err := h.checkEntry(s); err != nil {
		return Findingf(finding.Invalid, h.Pipeline, s.Index(), "%v", err)
	}
	if s.Entry.keys() != nil {
		h.Chain = append(slices.Clip(h.Chain), s)
	}
	h.Newest = s
	return nil
}

func (h *History) checkSignatures(s *Segment) error {
	var signers []trust.Key
	if s.Entry.keys() != nil {
		signers = append(signers, s.key())
	}
	if handover := s.Entry.Handover; h.Newest != nil && (handover == nil || !handover.Lost) {
		signers = append(signers, h.Key())
	}
	for _, key := range signers {
		if !key.Signed(s.Head.Note, s.Head.Text()) {
			return Findingf(finding.WrongKey, h.Pipeline, s.Index(), "its head is not signed by the key that the register names for it")
		}
	}
	return nil
}

func (h *History) checkEntry(s *Segment) error {
	e := s.Entry
	switch {
	case (e.Start != nil) != (h.Newest == nil):
		return errors.New("entry 0, and no other, must be the start")
	case e.Pipeline != h.Pipeline:
		return fmt.Errorf("the entry is of pipeline %s", e.Pipeline)
	case e.Start != nil:
		return checkStart(s)
	case s.Head.Origin != h.Start().Origin:
		return errors.New("its head has another origin than the start names")
	case e.KeyEntry != h.Chain[len(h.Chain)-1].Index():
		return fmt.Errorf("it says that entry %d is the last to name a key, and that is entry %d", e.KeyEntry, h.Chain[len(h.Chain)-1].Index())
	case e.Handover != nil && (h.Names(s.key()) || len(h.Chain) == trust.MaxKeys):
		return errors.New("it hands over to a key that has signed before, or to more keys than the format allows")
	case e.Decision < h.Newest.LastDecision() || e.Decision > h.Newest.LastDecision() && (e.Decision <= h.Newest.Index() || e.Decision >= s.Index()):
		return fmt.Errorf("it says that entry %d is the last of kind index, correction or removal, which is not so", e.Decision)
	case e.Summary != nil && !e.Summary.inRange():
		return errors.New("one of its counts is negative, or larger than the format allows")
	case s.Logs == nil:
		return nil
	case e.Summary != nil && !e.Summary.sumsUp(s.Logs, e.Decision):
		return errors.New("its counts are not the sums over its logs")
	}
	return errors.Join(s.Logs.check(h.Pipeline), s.Logs.checkAdvance(h.Logs()))
}

func checkStart(s *Segment) error {
	start, pipeline := s.Entry.Start, s.Entry.Pipeline
	if start.Continues != nil {
		pipeline = start.Continues.Pipeline
	}
	distinct, _ := trust.New(s.Entry.keys()...) // parseEntry has checked them.
	switch {
	case s.Head.Origin != start.Origin || s.Entry.KeyEntry != 0 || s.Entry.Decision != 0:
		return errors.New("the start has another origin than its head, or points to an earlier entry")
	case len(distinct.Public()) != len(s.Entry.keys()):
		return errors.New("the start names a key twice")
	}
	return s.Logs.check(pipeline)
}

// Trust returns the keys that count for someone who pins the given ones. A pinned key of the chain
// vouches for all before it, and for those after it as long as each outgoing key signed its handover.
// Every key that is vouched for, but the last, is retired. Pinned keys outside the chain count as they are.
//
// The error says where trust ends before the chain does. The keys are valid even then.
func (h History) Trust(pinned trust.Keys) (trust.Keys, error) {
	last := -1
	for i, s := range h.Chain {
		if pinned.Has(s.key()) || i > 0 && last == i-1 && !s.Entry.Handover.Lost {
			last = i
		}
	}
	keys := pinned
	for i, s := range h.Chain[:last+1] {
		named := s.Entry.keys()
		keys, _ = keys.With(named...) // parseEntry has checked them.
		for _, earlier := range named[:len(named)-1] {
			keys = keys.Retire(mustParse(earlier), s.Logs.Heads())
		}
		if i > 0 {
			keys = keys.Retire(h.Chain[i-1].key(), s.Logs.Heads())
		}
	}
	switch {
	case last == len(h.Chain)-1:
		return keys, nil
	case last < 0:
		if old := h.Start().Continues; old != nil {
			return keys, Findingf(finding.WrongKey, h.Pipeline, 0, "no trusted key signed the register; it says that it continues %s, so if that pipeline's register hands over to %s, pin that key",
				old.Pipeline, h.Start().Key)
		}
		return keys, Findingf(finding.WrongKey, h.Pipeline, 0, "no trusted key signed the register")
	}
	next := h.Chain[last+1]
	return keys, Findingf(finding.WrongKey, h.Pipeline, next.Index(),
		"the key was replaced without the outgoing key's signature; if the operator confirms that %s is the new key, pin that", next.Entry.Handover.Key)
}

// Signer is a private key with its public half.
type Signer struct {
	note.Signer
	Key trust.Key
}

// Next returns the segment that appends e, after it has filled in e.Common. It checks no rule.
func (h History) Next(e Entry, logs Logs, now time.Time, signers ...Signer) (*Segment, error) {
	return h.NextWith(e, logs, Lists{}, now, signers...)
}

// NextWith is Next for a decision that has a list.
func (h History) NextWith(e Entry, logs Logs, lists Lists, now time.Time, signers ...Signer) (*Segment, error) {
	e.Common = Common{Version: Version, Kind: KindSummary, Pipeline: h.Pipeline, Time: now.UTC().Truncate(time.Millisecond), LogsHash: logs.hash()}
	var before format.Tree
	var head Head
	if h.Newest != nil {
		before, head.Origin, e.KeyEntry = h.Newest.tree(), h.Start().Origin, h.Chain[len(h.Chain)-1].Index()
		e.Decision = h.Newest.LastDecision()
	}
	switch {
	case e.Start != nil:
		e.Kind, head.Origin = KindStart, e.Start.Origin
	case e.Handover != nil:
		e.Kind = KindKey
	case e.Index != nil:
		e.Kind = KindIndex
	case e.Correction != nil:
		e.Kind, e.Correction = KindCorrection, new(*e.Correction)
		e.Correction.RecordsHash = lists.Records.Hash()
	case e.Removal != nil:
		e.Kind, e.Removal = KindRemoval, new(*e.Removal)
		e.Removal.RemovedHash = lists.Removed.Hash()
	}
	text := e.Encode()
	head.Size, head.Root = before.Size+1, before.Extend([]format.Entry{{Raw: text}}).Root()
	var named []note.Signer
	for _, signer := range signers {
		named = append(named, signer.Key.Signer(head.Origin, signer))
	}
	signed, err := note.Sign(&note.Note{Text: head.Text()}, named...)
	if err != nil {
		return nil, err
	}
	return Stored{StoredTip{Version, string(signed), string(text), before.Frontier}, append(Logs{}, logs...), lists}.Open()
}

// After returns the keys that follow from key through handovers that each outgoing key signed.
func (h History) After(key trust.Key) (later []trust.Key) {
	for i := 1; i < len(h.Chain); i++ {
		if h.Chain[i-1].key() == key && !h.Chain[i].Entry.Handover.Lost {
			key = h.Chain[i].key()
			later = append(later, key)
		}
	}
	return later
}
