package actors

import (
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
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
		p.addEntry(entry, nil)
		if p.Import == nil {
			p.Logger.Info("taking on a mapping", "offset", wanted.FirstOffset, "messages", wanted.Decoding.String(), "further-aggregates", wanted.Aggregate)
			p.overdue = true
		}
	}
	p.sealer.mappings = p.plan.Mappings
	p.maxCheckpointBytes = format.MaxCheckpointBytes(new(p.Profile.Aggregating(wanted.Aggregate)))
	return nil
}

// warnOfSchema is called on the feed's goroutine.
func (p *partitionActor) warnOfSchema() func(id registry.ID, cause error) {
	var warned time.Time
	return func(id registry.ID, cause error) {
		if now := p.Clock.Now(); now.Sub(warned) >= warnEvery {
			warned = now
			p.Logger.Warn("messages that name this schema are kept as rejects", "schema", id.String(), "cause", cause)
		}
	}
}
