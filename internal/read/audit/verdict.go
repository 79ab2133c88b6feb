package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// stepBytes bounds the payloads of one step, unless a single one is larger.
const stepBytes = 64 << 20

// judge checks again what had failed, and then the next entries, and moves the cursor past them. Once
// it has reached the log's end, it also gives verdicts on its segments and its anchor.
func (a *Auditor) judge(ctx context.Context, at *place) (verdicts []messages.Verdict, _ error) {
	log := at.newest.Log
	at.cursor.Head = at.newest.Note
	for bytes := int64(0); ; {
		if len(verdicts) == bus.MaxBatch || bytes > stepBytes {
			return verdicts, nil
		}
		index, found := at.nextEntry()
		if !found {
			break
		}
		checked, err := a.checker.Entry(ctx, log, index, at.newest.Head)
		verdict := describe(a.verdict(log, index), &checked.Entry)
		if f, found := errors.AsType[finding.Finding](err); found {
			verdict = withFinding(verdict, f)
		} else if err != nil {
			return nil, err
		}
		bytes += checked.Payload.Bytes
		record(&at.cursor, index, verdict.Outcome)
		if verdict.Scope != messages.ScopeLog || len(verdict.Findings) > 0 {
			verdicts = append(verdicts, withAnchor(verdict, at.anchor))
		}
	}
	findings, err := a.checker.Segments(ctx, at.newest.Head)
	if err != nil {
		return nil, err
	}
	for _, f := range findings {
		verdict := withFinding(a.verdict(log, at.newest.Size-1), f)
		record(&at.cursor, verdict.Index, verdict.Outcome)
		verdicts = append(verdicts, verdict)
	}
	if at.unjudgedAnchor() {
		verdicts = append(verdicts, withAnchor(a.verdict(log, at.anchor.HeadSize-1), at.anchor))
		at.cursor.Anchored = at.anchor.HeadSize
	}
	return verdicts, nil
}

// nextEntry takes the index of the next entry to check, if there is one.
func (p *place) nextEntry() (index int64, found bool) {
	for len(p.recheck.entries) > 0 {
		// The list comes from NATS, where anyone may have written it.
		if index, p.recheck.entries = p.recheck.entries[0], p.recheck.entries[1:]; 0 <= index && index < p.newest.Size {
			return index, true
		}
	}
	if p.recheck.from > 0 {
		p.cursor.Next, p.cursor.MoreFailedFrom, p.recheck.from = min(p.cursor.Next, p.recheck.from), 0, 0
	}
	if p.cursor.Next >= p.newest.Size {
		return 0, false
	}
	p.cursor.Next++
	return p.cursor.Next - 1, true
}

func (a *Auditor) verdict(log format.LogID, index int64) messages.Verdict {
	v := messages.Verdict{
		Version: messages.Version, Kind: messages.KindVerdict, Group: a.Group,
		Scope: messages.ScopeLog, Origin: log.Origin(), Index: index, Outcome: messages.Passed,
	}
	if tip := a.tip.Load(); tip != nil {
		v.Tip = new(tip.Tip)
	}
	return v
}

// describe adds the entry to v. An entry that is neither a checkpoint nor rejects, or was removed, leaves v in the
// scope of its log.
func describe(v messages.Verdict, entry *format.Entry) messages.Verdict {
	var rejects messages.Rejects
	if removal := entry.Payload.Removal; removal != 0 {
		kind := finding.Expired
		if entry.Erased() {
			kind = finding.Erased
		}
		v.Findings = []messages.Finding{{Kind: string(kind), Detail: fmt.Sprintf("entry %d of the register has removed its payload, which was therefore not checked", removal)}}
	} else if checkpoint, err := entry.Checkpoint(); err == nil {
		v.Scope, v.Checkpoint = messages.ScopeWindow, &checkpoint
	} else if entry.Rejects != nil && json.Unmarshal(entry.Raw, &rejects) == nil {
		v.Scope, v.Rejects = messages.ScopeRejects, &rejects
	} else if gap := entry.Gap; gap != nil {
		detail := fmt.Sprintf("the operator accepted offsets %d to %d as lost (%s)", gap.OffsetStart, gap.OffsetEnd, gap.Reason)
		v.Findings = []messages.Finding{{Kind: string(finding.Gap), Detail: detail}}
	}
	return v
}

func withFinding(v messages.Verdict, f finding.Finding) messages.Verdict {
	v.Outcome = messages.Failed
	if f.Severity == finding.Unchecked {
		v.Outcome = messages.Unchecked
	}
	v.Findings = append(v.Findings, messages.Finding{Kind: string(f.Kind), Detail: f.Detail})
	return v
}

func withAnchor(v messages.Verdict, anchor *ledger.Anchor) messages.Verdict {
	if anchor != nil && v.Index < anchor.HeadSize {
		v.Anchor = new(anchor.Anchor)
	}
	return v
}

// deliver publishes verdicts and then reports them.
func (a *Auditor) deliver(ctx context.Context, verdicts ...messages.Verdict) error {
	batch := make([]bus.Message, len(verdicts))
	for i, verdict := range verdicts {
		if verdict.Outcome == messages.Failed && a.Cosigner != nil {
			f := verdict.Findings[len(verdict.Findings)-1]
			if err := a.Cosigner.Fail(finding.Kind(f.Kind), fmt.Sprintf("%s: %s, entry %d: %s", f.Kind, verdict.Origin, verdict.Index, f.Detail)); err != nil {
				return err
			}
		}
		station := ""
		if verdict.Checkpoint != nil {
			station = verdict.Checkpoint.Station
		}
		data, err := json.Marshal(verdict, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		batch[i] = bus.Message{Subject: messages.Subject(a.Catalog.Pipeline, messages.KindVerdict, station), Data: data}
	}
	for part := range slices.Chunk(batch, bus.MaxBatch) {
		if err := a.Bus.Publish(ctx, part); err != nil {
			return err
		}
	}
	for _, verdict := range verdicts {
		if err := a.report(ctx, verdict); err != nil {
			return err
		}
	}
	return nil
}
