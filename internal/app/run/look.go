package run

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/workspace"
)

// Preview is what a run would do with a sample of its topics.
type Preview struct {
	// Profile is nil if the pipeline is new, and its topics hold no records.
	Profile *profile.Profile
	New     bool
	Topics  []TopicPreview
}

// Look returns what Run would make of a sample of each topic, and the error with which it would stop. It writes nothing.
func Look(ctx context.Context, o Options) (Preview, error) {
	w, err := workspace.Open(ctx, o.Workspace)
	if err != nil {
		return Preview{}, err
	}
	if err := o.complete(ctx, w); err != nil {
		return Preview{}, err
	}
	if o.Kafka.Listen, o.UntilEnd = "", true; len(o.Kafka.Brokers) == 0 && !kafka.HasEmbedded(o.Kafka.Dir) {
		return Preview{}, fault.Usagef("there is no topic to look at; name your brokers with --brokers, or fill the embedded one with `epochseal produce FILE`")
	}
	logger := cmp.Or(o.Node.Logger, slog.Default())
	client, err := kafka.Connect(ctx, o.Kafka, logger)
	if err != nil {
		return Preview{}, err
	}
	defer client.Close()
	logs, err := w.Catalog.Logs(ctx)
	if err != nil {
		return Preview{}, err
	}
	for _, topic := range o.Topics {
		// The embedded broker would create a topic that it lacks.
		if _, err := client.Partitions(ctx, topic); err != nil {
			return Preview{}, err
		}
	}
	topics, err := openTopics(ctx, client, &o, logs, logger)
	if err != nil {
		return Preview{}, err
	}
	return (&looker{&o, w, topics, logger, true}).look(ctx)
}

// looker tries what a run is about to fix for good: a new pipeline's profile, a new topic, or a change of mapping. A topic
// that goes on as before is not tried, since its latest messages must not keep a service from starting.
type looker struct {
	*Options
	workspace *workspace.Workspace
	topics    *topics
	logger    *slog.Logger
	// atAll has every topic tried.
	atAll bool
}

func (l *looker) look(ctx context.Context) (preview Preview, err error) {
	p, exists, err := l.workspace.StoredProfile(ctx)
	if err != nil {
		return preview, err
	}
	continues := l.Node.Register.Continues
	if preview.New = !exists; continues != nil && !exists {
		if _, p, err = l.workspace.Predecessor(ctx, *continues, l.Settings); err != nil {
			return preview, err
		}
	}
	var trials []*trial
	if exists || continues != nil {
		trials, err = l.tryUnder(ctx, &p)
	} else {
		trials, p, err = l.tryForProfile(ctx)
	}
	if err == nil && p.WindowMillis > 0 {
		preview.Profile, err = &p, l.judge(trials, p, !exists && continues == nil)
	}
	for _, t := range trials {
		preview.Topics = append(preview.Topics, t.TopicPreview)
	}
	return preview, err
}

func (l *looker) newTrial(ctx context.Context, topic string, mapping format.Mapping, messages []record.Message, stationFrom string) (*trial, error) {
	t := &trial{TopicPreview: TopicPreview{Topic: topic, Mapping: mapping}}
	if slices.ContainsFunc(messages, func(m record.Message) bool { return decode.MisreadsTime(mapping.Decoding, m.Value) }) {
		return t, decode.ErrPrecision
	}
	return t, t.convert(ctx, messages, decode.Learner{Registry: l.Conversion.Registry, StationFromKey: stationFrom == profile.FromKey})
}

// tryForProfile detects a new pipeline's profile from the first messages. It is zero if a bounded run finds none.
func (l *looker) tryForProfile(ctx context.Context) (trials []*trial, p profile.Profile, _ error) {
	sample, err := l.topics.awaitSample(ctx, l.logger)
	if err != nil || sample.count() == 0 {
		return nil, p, err
	}
	var values [][]byte
	for _, topic := range l.topics.list() {
		mapping := format.Mapping{Version: format.MappingVersion, Decoding: cmp.Or(l.conversion(topic).Decoding, &format.PlainJSON).Or(format.PlainJSON)}
		t, err := l.newTrial(ctx, topic, mapping, sample[topic], l.Settings.StationFrom)
		if trials, values = append(trials, t), append(values, t.values...); err != nil || t.refuseWhole() != nil {
			return trials, p, cmp.Or(err, t.refuseWhole())
		}
	}
	p, err = detect.Profile(values, l.Settings)
	l.Settings = detect.AsIn(p, l.Settings)
	return trials, p, err
}

// tryUnder tries the topics that are new to a pipeline with a profile, or that change.
func (l *looker) tryUnder(ctx context.Context, p *profile.Profile) (trials []*trial, _ error) {
	logs, err := l.workspace.Catalog.Logs(ctx)
	if err != nil {
		return nil, err
	}
	for _, topic := range l.topics.list() {
		first := format.LogID{Pipeline: l.workspace.Catalog.Pipeline, Topic: topic}
		isNew := !slices.ContainsFunc(logs, func(log format.LogID) bool { return log.Topic == topic })
		if !isNew && !l.atAll && !l.Conversion.AcceptChange {
			continue
		}
		has, err := l.latestMapping(ctx, first)
		if err != nil {
			return trials, err
		}
		wanted, err := l.conversion(topic).Mapping(first, p, has, isNew)
		if err != nil {
			return trials, err
		}
		changes := !isNew && !wanted.SameAs(has)
		if !isNew && !changes && !l.atAll {
			continue
		}
		messages, err := l.sampleOf(ctx, first, isNew, changes && !wanted.Equal(has.Decoding))
		if err != nil {
			return trials, err
		}
		// If there is nothing unread, the last messages show what a change does, though the next may be of another shape.
		wereRead := changes && len(messages) == 0
		if wereRead {
			if messages, err = l.sampleOf(ctx, first, isNew, false); err != nil {
				return trials, err
			}
		}
		t, err := l.newTrial(ctx, topic, wanted, messages, p.StationFrom)
		if t.Changes, t.added = changes, new(p.Aggregating(has.Aggregate)).Beyond(wanted.Aggregate); err != nil {
			return trials, err
		}
		t.wereRead, trials = wereRead || !isNew && !changes, append(trials, t)
	}
	return trials, nil
}

// latestMapping checks no signature, since nothing is signed for what it finds.
func (l *looker) latestMapping(ctx context.Context, log format.LogID) (*format.Mapping, error) {
	var mappings format.Mappings
	for segment, err := range l.workspace.Catalog.Log(log).Segments(ctx, 0) {
		if err != nil {
			return nil, err
		}
		for _, e := range segment.Entries {
			if e.Mapping != nil {
				mappings = append(mappings, e.Mapping)
			}
		}
	}
	return mappings.Latest(), nil
}

// sampleOf returns a new topic's first messages, and another's last. Of those, another decoding gets only what is unread.
func (l *looker) sampleOf(ctx context.Context, log format.LogID, isNew, onlyUnread bool) ([]record.Message, error) {
	var notBefore func(kafka.Partition) int64
	if !isNew {
		history, err := l.workspace.Catalog.Register().History(ctx)
		if err != nil {
			return nil, err
		}
		notBefore = func(partition kafka.Partition) int64 {
			log.Partition = partition.Number
			if newest, err := l.workspace.Catalog.Log(log).Latest(ctx); err == nil && onlyUnread {
				return newest.ReadTo - history.Logs().Of(log).OffsetBase
			}
			return 0
		}
	}
	sample, err := l.topics.sample(ctx, []string{log.Topic}, notBefore)
	return sample[log.Topic], err
}

// judge returns the reason to stop, if the trials give one.
func (l *looker) judge(trials []*trial, p profile.Profile, detected bool) (refusal error) {
	var values [][]byte
	var named []string
	if detected && l.Settings.Aggregate != nil {
		named = p.Aggregate
	}
	for _, t := range trials {
		if err := t.seal(p); err != nil {
			return err
		}
		if values, named = append(values, t.values...), slices.Concat(named, t.added); !t.wereRead {
			refusal = cmp.Or(refusal, t.refuseWhole(), t.refuseOneTimeForMany(&p))
		} else if t.Changes && t.refuseWhole() != nil {
			l.logger.Warn("the new mapping would reject the topic's last messages; unless the next are of another shape, change it back", "topic", t.Topic, "cause", t.Rejects[0].Cause)
		}
	}
	if refusal != nil || len(values) == 0 {
		return refusal
	}
	for i := range values {
		values[i], _ = canon.CutRegistryPrefix(values[i])
	}
	fields := detect.Survey(values)
	if absent := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(named))), func(name string) bool { return fields.Named(name) != nil }); len(absent) > 0 && !l.AcceptReading {
		return fault.Usagef("--aggregate names %q, which none of the %s sampled has, so nothing was sealed; if later records will, add --accept-reading. Fields seen: %s",
			absent, text.Count(len(values), "record"), fields)
	}
	if !detected {
		return nil
	}
	doubts := detect.Check(values, p, l.Settings)
	if list, _ := errors.AsType[doubt.List](doubts); l.AcceptReading {
		for _, d := range list {
			l.logger.Warn("accepted in spite of a doubt", "sign", d.Sign, "evidence", d.Evidence)
		}
		return nil
	}
	return doubts
}
