package archives

import (
	"time"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Origin is that of every handmade register.
const Origin = "example.org/weather"

// Register is a register under construction. It signs any entry, whether or not that keeps the rules.
type Register struct {
	Segments []*register.Segment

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

// Summarize appends a summary under the site's key.
func (r *Register) Summarize(logs register.Logs) *Register {
	return r.Append(register.Entry{Summary: new(logs.Summary(nil))}, logs, r.site.Signer)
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
	var signers []register.Signer
	for _, signer := range keys {
		key, err := trust.ParseKey(signer.Public)
		r.site.must(err)
		signers = append(signers, register.Signer{Signer: signer, Key: key})
	}
	s, err := r.history.Next(e, logs, Start.AddDate(0, 1, 0).Add(time.Duration(len(r.Segments))*time.Minute), signers...)
	r.site.must(err)
	if r.history.Newest = s; e.Summary == nil {
		r.history.Chain = append(r.history.Chain, s)
	}
	r.Segments = append(r.Segments, s)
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
