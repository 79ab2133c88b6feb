package actors

import (
	"bytes"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

// replaying reports whether the actor is reading records that an earlier actor had read. It cuts
// nothing until it has caught up, because its windows may still lack some of those records.
func (p *partitionActor) replaying() bool { return p.planner.Next() < p.progress.ReadTo }

// recovery is what a new actor loads from the log, the state and the source.
type recovery struct {
	tip           logwriter.Tip
	snapshot      *logwriter.Snapshot
	begin         source.Position // where the source starts; set only for a new log
	secret        *canon.Secret
	alreadySealed bool
	// plan is as the log has it, and mapping what the log is to have from here on.
	plan    *decode.Plan
	mapping format.Mapping
}

func (p *partitionActor) startRecovery(ctx actor.Context) {
	p.writer = &logwriter.Writer{Log: p.Log, Profile: p.Profile, Signer: p.Signer, Archive: p.Archive, State: p.State, Guard: p.Guard}
	p.sealer = &sealer{
		ctx: p.ctx, tasks: p.tasks, writer: p.writer, payloads: pack.NewReader(p.Archive),
		spoolDir: p.SpoolDir, reads: make(chan struct{}, maxArchiveReads),
	}
	var r recovery
	p.await(ctx, func() error { return p.load(&r) }, func(ctx actor.Context) error { return p.start(ctx, &r) })
}

func (p *partitionActor) load(r *recovery) (err error) {
	if r.secret, err = (archive.Catalog{Archive: p.Archive, Pipeline: p.Log.Pipeline}).SaltSecret(p.ctx, &p.Profile); err != nil {
		return err
	}
	if p.sealer.rules, err = window.NewRules(p.Profile); err != nil {
		return err
	}
	if r.tip, err = p.writer.Recover(p.ctx); err != nil {
		return err
	}
	r.snapshot = &logwriter.Snapshot{Next: r.tip.Settled}
	switch {
	case p.Import != nil:
		r.alreadySealed, err = p.writer.Imported(p.Import)
	case r.tip.Segments == 0:
		r.begin, err = p.Source.Begin(p.ctx)
		r.snapshot.Next = r.begin.Offset
	default:
		var unusable error
		if r.snapshot, unusable = p.writer.LoadSnapshot(r.tip); unusable != nil {
			p.Logger.Warn("cannot use the snapshot; reading again from the settled offset", "cause", unusable)
		}
	}
	if err != nil {
		return err
	}
	return p.loadPlan(r)
}

func (p *partitionActor) start(ctx actor.Context, r *recovery) error {
	p.tip, p.base, p.progress, p.secret, p.plan = r.tip, r.tip.OffsetBase, r.tip.Progress, r.secret, r.plan
	if p.Import != nil && r.tip.Unfinished == nil {
		// Between imports all that was read is settled, and unlike ReadTo that offset is signed.
		p.progress.ReadTo = r.tip.Settled
	}
	p.planner = planner.NewPlanner(p.Profile, p.Idle, r.snapshot.Next, r.tip.RejectsThrough)
	p.restore(ctx, r.snapshot)
	if r.tip.Segments == 0 {
		p.progress = format.Progress{ReadTo: r.begin.Offset, TopicID: r.begin.TopicID}
		p.addEntry(format.ProfileEntry{
			Version: p.Profile.Version(), Pipeline: p.Log.Pipeline, Topic: p.Log.Topic, Partition: p.Log.Partition,
			FirstOffset: r.begin.Offset, Profile: p.Profile,
		}.Entry())
		// Commit a Kafka log's profile at once, so that its first offset is fixed and auditors see it.
		p.overdue = p.Import == nil
	}
	if r.alreadySealed {
		// If this job has read records, its own earlier actor finished the import.
		p.report.update(func(s *control.PartitionStatus) { s.AlreadySealed = s.Totals.Read == 0 })
		p.draining = true
		return nil
	}
	if p.Import != nil {
		if err := p.beginImport(); err != nil {
			return err
		}
	}
	if err := p.takeOn(r.mapping); err != nil {
		return err
	}
	p.startFeed(ctx)
	return nil
}

func (p *partitionActor) beginImport() error {
	switch unfinished := p.tip.Unfinished; {
	case unfinished == nil:
	case unfinished.SameFile(p.Import):
		if !bytes.Equal(format.Canonical(unfinished.Reading), format.Canonical(p.Import.Reading)) {
			return fault.Usagef("the unfinished import of this file reads it as %s; seal it with the same %s",
				unfinished.Reading, fault.Wording{Command: "flags", Library: "settings"})
		}
		p.base = unfinished.FirstOffset
		return nil
	case !p.AcceptGap:
		return fault.Usagef("the import of the file with SHA-256 %s is unfinished; seal that file again to finish it%s",
			unfinished.SHA256, fault.CommandOnly(", or give it up with --accept-gap, which auditors will see"))
	default:
		p.addGap(format.GapAbandoned, max(p.progress.ReadTo, p.planner.Next()+1))
	}
	file := *p.Import
	file.FirstOffset, p.base, p.progress.Importing = p.planner.Next(), p.planner.Next(), true
	p.addEntry(file.Entry())
	return nil
}

// endedEarly returns the error, if any, for a source that ends during a replay.
func (p *partitionActor) endedEarly() error {
	if p.Import == nil {
		return nil // Another node has read past the end of this bounded run.
	}
	return fault.Haltf("the file has %d records now, but %d were read from it before", p.planner.Next()-p.base, p.progress.ReadTo-p.base)
}

// crossGap handles lost records. With AcceptGap it commits a gap entry and restarts the feed after
// the gap. Otherwise it halts.
func (p *partitionActor) crossGap(ctx actor.Context, gap *source.GapError) error {
	if !p.AcceptGap {
		p.draining, p.cause = true, fault.Haltf("%s: %w%s", p.Log, gap,
			fault.CommandOnly("; to go on, accept the loss with --accept-gap, which auditors will see"))
		return nil
	}
	// Cut everything first, so that the segment with the gap entry also settles the gap's offsets.
	if p.cutAll() {
		return nil
	}
	reason := format.GapRetention
	if gap.Oversize {
		reason = format.GapOversize
	} else if gap.Restarted() {
		reason, p.base = format.GapRestarted, max(p.planner.Next(), p.progress.ReadTo)+1
	}
	if p.base+gap.Have.Offset <= p.planner.Next() {
		return fmt.Errorf("the source reports a gap of no offsets: %w", gap)
	}
	p.Logger.Warn("accepting a gap", "cause", gap)
	p.addGap(reason, p.base+gap.Have.Offset)
	p.progress.TopicID, p.overdue, p.inbox = gap.Have.TopicID, true, nil
	p.startFeed(ctx)
	return nil
}

// addGap adds a gap entry for the offsets in [planner.Next(), next), and skips them.
func (p *partitionActor) addGap(reason format.GapReason, next int64) {
	p.addEntry(format.Gap{OffsetStart: p.planner.Next(), OffsetEnd: next - 1, Reason: reason, OffsetBase: p.base}.Entry())
	p.planner.SkipTo(next)
	p.progress.ReadTo = max(p.progress.ReadTo, next)
}
