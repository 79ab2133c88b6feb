package archives

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Origin is that of every handmade register.
const Origin = "example.org/weather"

// Register is a register under construction. It signs any entry, whether or not that keeps the rules.
type Register struct {
	Segments []*register.Segment
	// Decisions are those of the entries so far that keep the rules.
	Decisions register.Decisions
	// Ahead is how far the clock is put forward for further entries.
	Ahead time.Duration

	indexed forest.State
	history register.History
	site    *Site
}

// Register returns the site's register, which has no entry yet.
func (s *Site) Register() *Register {
	return &Register{history: register.History{Pipeline: Pipeline}, site: s}
}

// States returns the list that is true of logs, as far as they are committed.
func States(logs ...*Log) (states register.Logs) {
	for _, l := range logs {
		state := register.EmptyLog(l.ID)
		for _, segment := range l.Segments {
			state = state.After(segment)
		}
		states = append(states, state)
	}
	return states
}

// Start appends a start under the site's key.
func (r *Register) Start(logs register.Logs, earlierKeys ...string) *Register {
	start := register.Start{Origin: Origin, Profile: r.site.Profile, Key: r.site.Signer.Public, EarlierKeys: earlierKeys}
	return r.Append(register.Entry{Start: &start}, logs, r.site.Signer)
}

// Summarize appends a summary under the site's key, with the true index if fields are indexed.
func (r *Register) Summarize(logs register.Logs) *Register {
	if len(r.Decisions.Index.Fields) == 0 {
		return r.SummarizeWith(nil, logs)
	}
	root, err := forest.Compute(r.site.t.Context(), r.site.Catalog, r.site.Catalog.Archive, r.site.Profile, &r.Decisions, r.indexed, logs)
	r.site.must(err)
	r.indexed = forest.StateOf(r.SummarizeWith(&root, logs).Last())
	return r
}

// SummarizeWith appends a summary with any index, or none.
func (r *Register) SummarizeWith(root *register.IndexRoot, logs register.Logs) *Register {
	return r.Append(register.Entry{Summary: new(logs.Summary(root, &r.Decisions))}, logs, r.site.Signer)
}

// Secret is that of every handmade index, and of handmade salts.
var Secret = bytes.Repeat([]byte{7}, 32)

// Index appends an entry that indexes fields, which must be in order.
func (r *Register) Index(fields ...string) *Register { return r.IndexZK(fields, nil) }

// IndexZK is Index, with some of the fields for zero knowledge.
func (r *Register) IndexZK(fields, zk []string) *Register {
	hash := sha256.Sum256(Secret)
	if r.Decisions.IndexEntry == 0 {
		r.site.create(fmt.Sprintf("%s/index/%x.secret", Pipeline, hash), fmt.Appendf(nil, "%x\n", Secret))
	}
	return r.Append(register.Entry{Index: &register.Index{Fields: fields, ZK: zk, SecretHash: hash}}, r.history.Logs(), r.site.Signer)
}

// Correct appends a correction of canonical records of one station. It fills in all of c but Field and Undoes.
func (r *Register) Correct(c register.Correction, records ...string) *Register {
	checker, err := canon.NewChecker(r.site.Profile)
	r.site.must(err)
	var list register.Records
	for _, text := range records {
		fields, err := checker.Check([]byte(text))
		r.site.must(err)
		c.Station, list = index.IDOf(string(fields.Station)), append(list, index.RecordIDOf(fields.Time, []byte(text)))
	}
	slices.SortFunc(list, index.RecordID.Compare)
	c.Reason, c.By = "the probe was outside", "the laboratory"
	return r.append(register.Entry{Correction: &c}, r.history.Logs(), register.Lists{Records: list}, r.site.Signer)
}

// Remove appends a removal with any list.
func (r *Register) Remove(removal register.Removal, removed register.Removed) *Register {
	removal.Reason = "the retention period has ended"
	return r.append(register.Entry{Removal: &removal}, r.history.Logs(), register.Lists{Removed: &removed}, r.site.Signer)
}

// HandOver appends a handover, and makes next the site's key. Unless lost is set, the outgoing key signs too.
func (r *Register) HandOver(logs register.Logs, next keyfile.Signer, lost bool) *Register {
	signers := []keyfile.Signer{r.site.Signer, next}
	if r.site.Signer = next; lost {
		signers = signers[1:]
	}
	return r.Append(register.Entry{Handover: &register.Handover{Key: next.Public, Lost: lost}}, logs, signers...)
}

// Append signs and stores an entry. Each is a minute later than the one before.
func (r *Register) Append(e register.Entry, logs register.Logs, keys ...keyfile.Signer) *Register {
	return r.append(e, logs, register.Lists{}, keys...)
}

func (r *Register) append(e register.Entry, logs register.Logs, lists register.Lists, keys ...keyfile.Signer) *Register {
	var signers []register.Signer
	for _, signer := range keys {
		key, err := trust.ParseKey(signer.Public)
		r.site.must(err)
		signers = append(signers, register.Signer{Signer: signer, Key: key})
	}
	s, err := r.history.NextWith(e, logs, lists, Start.AddDate(0, 1, 0).Add(time.Duration(len(r.Segments))*time.Minute+r.Ahead), signers...)
	r.site.must(err)
	if r.history.Newest = s; e.Start != nil || e.Handover != nil {
		r.history.Chain = append(r.history.Chain, s)
	}
	r.Segments = append(r.Segments, s)
	_ = r.Decisions.Add(s) // A test may break the rules.
	r.site.create(register.SegmentName(Pipeline, s.Index()), s.Encode())
	return r
}

// Last returns the newest segment.
func (r *Register) Last() *register.Segment { return r.Segments[len(r.Segments)-1] }

// Anchor publishes the newest head, on that of carrier.
func (r *Register) Anchor(carrier *Log) *Register {
	r.site.Publish(ledger.RegisterItem(carrier.Last().Head, &r.Last().Tip))
	return r
}
