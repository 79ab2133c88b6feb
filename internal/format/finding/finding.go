// Package finding holds what checks report: findings, and the report that collects them into a
// verdict. docs/audit.md describes both.
package finding

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
)

// Kind says what was found. Programs rely on its values, which docs/audit.md lists.
type Kind string

// The kinds of finding that mean that the evidence does not hold.
const (
	Altered    Kind = "altered"     // bytes are not those that were signed
	Missing    Kind = "missing"     // a payload, segment or log is gone
	RolledBack Kind = "rolled-back" // a signed head has more of a log than the archive holds
	Forked     Kind = "forked"      // a trusted key signed two histories
	WrongKey   Kind = "wrong-key"   // no trusted key signed a head
	Invalid    Kind = "invalid"     // what was signed is false, or breaks the format's rules
	Dropped    Kind = "dropped"     // the source has records that the log should account for, and does not
	Invented   Kind = "invented"    // the log has records that the source does not
)

// NotChecked is the kind of finding for something that the check could not judge.
const NotChecked Kind = "not-checked"

// The kinds of finding that an honest archive can have.
const (
	NotAnchored   Kind = "not-anchored"
	Gap           Kind = "gap"
	Split         Kind = "split"
	Stranger      Kind = "stranger"
	OtherPipeline Kind = "other-pipeline"
	Unsealed      Kind = "unsealed"       // the source has offsets of which the log says nothing yet
	OutOfReach    Kind = "out-of-reach"   // retention has removed offsets that the log accounts for
	NoPeers       Kind = "no-peers"       // the MultiChain node is connected to no other
	OtherHeads    Kind = "other-heads"    // the ledger has heads that a receipt or bundle alone cannot be compared with
	NotAttested   Kind = "not-attested"   // a required witness, authority or auditor does not cover everything
	RetiredKey    Kind = "retired-key"    // the ledger has a head that a key signed after its handover
	Fenced        Kind = "fenced"         // a handover to another key was begun, and not finished
	Predecessor   Kind = "predecessor"    // the pipeline continues another
	Corrected     Kind = "corrected"      // a correction leaves values out of the index
	Expired       Kind = "expired"        // an expiry has removed payloads
	Erased        Kind = "erased"         // an erasure has removed a station's payloads and checkpoints
	Afresh        Kind = "afresh"         // a window was sealed anew after its earlier records had been removed
	NotRemoved    Kind = "not-removed"    // the archive still has something that a removal takes
	NotRecomputed Kind = "not-recomputed" // a summary cannot be recomputed, since records were removed after it
	Outdated      Kind = "outdated"       // the archive has newer figures than a statement or a receipt
	Mapped        Kind = "mapped"         // a decoder, a mapping or a schema stands between messages and their records
	NotRead       Kind = "not-read"       // the run left a part of the archive or the ledger unread, to save time
)

// Severity is what a finding does to the verdict.
type Severity string

// The severities, from the worst.
const (
	Failure   Severity = "failure"
	Unchecked Severity = "unchecked"
	Notice    Severity = "notice"
)

func (k Kind) severity() Severity {
	switch k {
	case NotAnchored, Gap, Split, Stranger, OtherPipeline, Unsealed, OutOfReach, NoPeers, OtherHeads, NotAttested, RetiredKey, Fenced, Predecessor, Corrected, Outdated, Mapped,
		Expired, Erased, Afresh, NotRemoved, NotRecomputed, NotRead:
		return Notice
	case NotChecked:
		return Unchecked
	}
	return Failure
}

// Finding is one thing that an auditor should know, and where it is.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Origin   string   `json:"origin,omitempty"`
	// Object is a name in the archive, and Index an entry of the log.
	Object      string `json:"object,omitempty"`
	Index       *int64 `json:"index,omitzero"`
	Station     string `json:"station,omitempty"`
	WindowStart string `json:"windowStart,omitempty"`
	Revision    *int64 `json:"revision,omitzero"`
	Detail      string `json:"detail"`
	// Parts and Union describe a window of kind Split.
	Parts []Part `json:"parts,omitempty"`
	Union *Part  `json:"union,omitzero"`

	// Alike is the same in all findings of kind Mapped that differ only in where they are.
	Alike string `json:"-"`

	libraryDetail string // Detail without the names of flags; empty if that is the same
}

// Part is what one log holds of a window, or, without an origin, the union of all parts.
type Part struct {
	Origin      string         `json:"origin,omitempty"`
	RecordCount int64          `json:"recordCount"`
	Conflicts   int64          `json:"conflicts"`
	MerkleRoot  string         `json:"merkleRoot"`
	Aggregates  jsontext.Value `json:"aggregates"`
}

// Newf returns a finding about a log, or about none if log is zero.
func Newf(kind Kind, log format.LogID, detail string, args ...any) Finding {
	message := fault.Errorf(detail, args...)
	f := Finding{Kind: kind, Severity: kind.severity(), Detail: message.Error()}
	if library := fault.LibraryText(message); library != f.Detail {
		f.libraryDetail = library
	}
	if log != (format.LogID{}) {
		f.Origin = log.Origin()
	}
	return f
}

// FromError returns the finding in err, or the one that an error from reading evidence amounts to.
func FromError(log format.LogID, err error) (Finding, bool) {
	if f, ok := errors.AsType[Finding](err); ok {
		return f, true
	}
	switch {
	case errors.Is(err, format.ErrVersion):
		return Newf(NotChecked, log, "%v", err), true
	case errors.Is(err, fs.ErrNotExist):
		return Newf(Missing, log, "%v", err), true
	case fault.ClassOf(err) == fault.Evidence:
		return Newf(Altered, log, "%v", err), true
	}
	return Finding{}, false
}

// At narrows f to an entry, and so to its window if it has one.
func (f Finding) At(e *format.Entry) Finding {
	f.Index = new(e.Index)
	if w := e.Window; w != nil {
		f.Station, f.WindowStart, f.Revision = w.Station, w.Start.String(), new(w.Revision)
	}
	return f
}

// Failing returns f as a failure, for a kind that is one only because of what the verifier requires.
func (f Finding) Failing() Finding {
	f.Severity = Failure
	return f
}

// In names the object of the archive that f is about.
func (f Finding) In(object string) Finding {
	f.Object = object
	return f
}

// Error returns the finding as one line that is safe for a terminal.
func (f Finding) Error() string {
	var place []string
	if f.Station != "" {
		place = append(place, "station "+text.Safe(f.Station))
	}
	if f.WindowStart != "" {
		place = append(place, "window "+text.Safe(f.WindowStart))
	}
	if f.Revision != nil && *f.Revision > 0 {
		place = append(place, fmt.Sprintf("revision %d", *f.Revision))
	}
	if log, err := format.ParseOrigin(f.Origin); err == nil {
		place = append(place, "log "+log.String())
	}
	if f.Index != nil {
		place = append(place, fmt.Sprintf("entry %d", *f.Index))
	}
	if f.Object != "" && f.Station == "" {
		place = append(place, text.Safe(f.Object))
	}
	line := f.Kind.label() + ": "
	if len(place) > 0 {
		line += strings.Join(place, ", ") + ": "
	}
	return line + text.Safe(f.Detail)
}

func (k Kind) label() string {
	if k == NotAnchored {
		return "not yet anchored"
	}
	return strings.ReplaceAll(string(k), "-", " ")
}

// Classified returns f as an error of the class that its severity calls for.
func (f Finding) Classified() error {
	if f.Severity == Failure {
		return fault.Evidencef("%w", f)
	}
	return fault.Haltf("%w", f)
}

// compare orders findings by severity, the worst first, and then by their place in the logs.
func (f Finding) compare(g Finding) int {
	rank := map[Severity]int{Unchecked: 1, Notice: 2}
	index := func(f Finding) int64 { return *cmp.Or(f.Index, new(int64(-1))) }
	return cmp.Or(rank[f.Severity]-rank[g.Severity], strings.Compare(f.Origin, g.Origin),
		cmp.Compare(index(f), index(g)), strings.Compare(f.Object, g.Object), strings.Compare(f.Station, g.Station),
		strings.Compare(f.WindowStart, g.WindowStart), strings.Compare(f.Detail, g.Detail))
}
