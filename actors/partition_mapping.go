package actors

import (
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode"
)

// loadPlan reads how the log's messages have been converted so far, and decides how they are to be from here on.
func (p *partitionActor) loadPlan(r *recovery) error {
	decodings, err := p.writer.Decodings(r.tip)
	if err != nil {
		return err
	}
	if r.plan, err = decode.NewPlan(p.Log.Topic, decodings...); err != nil || r.alreadySealed {
		return err
	}
	has, isNew := r.plan.Mappings.Latest(), r.tip.Segments == 0
	if isNew && p.Log.Partition > 0 {
		if has, err = p.writer.TopicMapping(p.ctx); err != nil {
			return err
		}
	}
	r.mapping, err = p.Conversion.Mapping(p.Log, &p.Profile, has, isNew)
	return err
}

// takeOn logs a mapping unless it is in force already. It holds for what no actor of this log has read, so that a
// replay gives every earlier message the records that it had.
func (p *partitionActor) takeOn(wanted format.Mapping) (err error) {
	has := p.plan.Mappings.Latest()
	if !wanted.SameAs(has) {
		if wanted.FirstOffset = max(p.planner.Next(), p.progress.ReadTo); p.Import != nil && p.tip.Unfinished != nil && p.tip.Unfinished.SameFile(p.Import) {
			return fault.Usagef("in the unfinished import of this file, records are %s; seal it with the same %s", has.Decoding, fault.Wording{Command: "flags", Library: "settings"})
		}
		entry := wanted.Entry()
		if p.plan, err = p.plan.With(entry); err != nil {
			return err
		}
		p.addEntry(entry)
		if p.Import == nil {
			p.Logger.Info("taking on a mapping", "offset", wanted.FirstOffset, "messages", wanted.String(), "further-aggregates", wanted.Aggregate)
			p.overdue = true
		}
	}
	if decode.UsesRegistry(wanted.Decoding) && p.Conversion.Registry == nil {
		p.Logger.Warn("no schema registry is given, so the partition halts at the first message that names a new schema")
	}
	p.sealer.mappings = p.plan.Mappings
	p.maxCheckpointBytes = format.MaxCheckpointBytes(new(p.Profile.Aggregating(wanted.Aggregate)))
	return nil
}

// warnOfSchema returns a function for the feed's goroutine. Junk can name any number of schemas, so it warns of only a few at a time.
func (p *partitionActor) warnOfSchema() func(record.Reason, error) {
	const most = 10
	var since time.Time
	var warned []string
	return func(reason record.Reason, cause error) {
		if now := p.Clock.Now(); now.Sub(since) >= warnEvery {
			since, warned = now, nil
		}
		if len(warned) < most && !slices.Contains(warned, cause.Error()) {
			warned = append(warned, cause.Error())
			p.Logger.Warn("messages that name a schema are kept as rejects", "reason", reason, "cause", cause)
		}
	}
}
