package web

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// vouching is the result of the latest poll of the register: how far it is, and who attests it. It never changes.
type vouching struct {
	read    bool
	problem error
	// logs, time and lastDecision are those of the newest entry.
	logs         register.Logs
	time         time.Time
	lastDecision int64
	indexed      []string
	attesters    []attester
}

// attester is one witness, timestamp authority or auditor, as the archive states it.
type attester struct {
	Kind attestation.Kind `json:"kind"`
	Name string           `json:"name"`
	// Entries counts the entries of the logs that its newest attestation covers, which it made at Time.
	Entries int64     `json:"entries"`
	Time    time.Time `json:"time,omitzero"`
	Problem string    `json:"problem,omitempty"`

	state status.Attester
}

// coverage counts the entries of all logs, and how many of them each kind of party vouches for.
type coverage struct {
	Entries     int64 `json:"entries"`
	Anchored    int64 `json:"anchored"`
	Witnessed   int64 `json:"witnessed"`
	Timestamped int64 `json:"timestamped"`
	Audited     int64 `json:"audited"`
}

func (v *vouching) coverage(logs []listing.Log) (c coverage) {
	for _, l := range logs {
		c.Entries, c.Anchored = c.Entries+l.Entries, c.Anchored+l.Anchored
	}
	byKind := map[attestation.Kind]*int64{attestation.Witness: &c.Witnessed, attestation.Timestamp: &c.Timestamped, attestation.Auditor: &c.Audited}
	for _, a := range v.attesters {
		*byKind[a.Kind] = max(*byKind[a.Kind], min(a.Entries, c.Entries))
	}
	return c
}

// readVouching keeps what was known if the register cannot be read.
func (p *Page) readVouching(ctx context.Context) {
	old := p.vouching.Load()
	next, err := old.refreshed(ctx, p.Workspace.Catalog.Register())
	if err != nil {
		next = *old
	}
	next.read, next.problem = true, err
	p.vouching.Store(&next)
}

func (v *vouching) refreshed(ctx context.Context, store archive.Register) (next vouching, err error) {
	var stated status.Register
	for _, a := range v.attesters {
		stated.Attesters = append(stated.Attesters, status.Attester{Kind: a.Kind, ID: a.state.ID, Name: a.Name, Attested: a.state.Attested})
	}
	if err := stated.Read(ctx, store); err != nil {
		return next, err
	}
	if stated.Problem != "" {
		return next, fault.Evidencef("%s", stated.Problem)
	}
	if stated.Entries == 0 {
		return next, nil
	}
	newest, err := store.Known(ctx, stated.Entries-1)
	if err != nil {
		return next, err
	}
	next = vouching{logs: newest.Logs, time: newest.Entry.Time, lastDecision: newest.LastDecision(), indexed: v.indexed}
	if next.lastDecision != v.lastDecision {
		var decisions register.Decisions
		if err := store.ReadDecisions(ctx, newest, &decisions); err != nil {
			return next, err
		}
		next.indexed = decisions.Index.Fields
	}
	for _, a := range stated.Attesters {
		shown := attester{Kind: a.Kind, Name: a.Name, Time: a.Time, Problem: a.Problem, state: a}
		if a.Problem == "" {
			if shown.Entries, err = entriesUnder(ctx, store, a.Attested); err != nil {
				return next, err
			}
		}
		next.attesters = append(next.attesters, shown)
	}
	return next, nil
}

// entriesUnder counts the entries of the pipeline's logs that the register's head of the given size covers.
func entriesUnder(ctx context.Context, store archive.Register, size int64) (entries int64, _ error) {
	s, err := store.Known(ctx, size-1)
	if err != nil {
		return 0, err
	}
	for _, l := range s.Logs {
		entries += l.Size
	}
	return entries, nil
}
