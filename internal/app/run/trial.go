package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/source/detect"
)

// TopicPreview is what a run would make of a sample of one topic.
type TopicPreview struct {
	Topic   string         `json:"topic"`
	Mapping format.Mapping `json:"mapping"`
	// Changes is set if the topic has logs, with another mapping.
	Changes  bool `json:"changes"`
	Messages int  `json:"messages"`
	Records  int  `json:"records"`
	// First has a few canonical records, without salts. Until there is a profile, they are as the mapping yields them.
	First   []string        `json:"first"`
	Rejects []RejectPreview `json:"rejects"`
}

// RejectPreview counts the messages that have one reason, the most frequent first.
type RejectPreview struct {
	Reason record.Reason `json:"reason"`
	Count  int           `json:"count"`
	// Cause is about the first of them, in words that are safe to print.
	Cause string `json:"cause"`
}

const (
	previewRecords = 3
	// maxTrialValues bounds what is kept of a sample whose messages yield many records each.
	maxTrialValues = 20 * detect.SampleSize
)

// trial tries a topic's mapping on a sample.
type trial struct {
	TopicPreview
	// wereRead is set if the sample may be of messages that are sealed already. added has the fields that the topic is to aggregate from now on.
	wereRead bool
	// batched is set if some message yields several records.
	batched bool
	added   []string

	plan  *decode.Plan
	chunk record.Chunk
	// values are those of the messages that convert, before they are made canonical.
	values [][]byte
	// causes has, for some offsets, more than the reason's own words.
	causes map[int64]error
}

// convert numbers the messages anew, since they are of several partitions, and takes their schemas from the registry.
func (t *trial) convert(ctx context.Context, messages []record.Message, learner decode.Learner) (err error) {
	t.chunk, t.Messages, t.causes = record.Chunk{Messages: messages, Next: int64(len(messages)), Kafka: true}, len(messages), map[int64]error{}
	for i := range messages {
		messages[i].Offset = int64(i)
	}
	schemaProblems := map[record.Reason]error{}
	learner.Warn = func(reason record.Reason, cause error) {
		schemaProblems[reason] = cmp.Or(schemaProblems[reason], cause)
	}
	if t.plan, err = decode.Preview(t.Topic, t.Mapping.Decoding); err != nil {
		return err
	}
	if t.plan, _, err = learner.Learn(ctx, t.plan, &t.chunk, 0); err != nil {
		return err
	}
	var rejects []record.Reject
	for i, size, limits := 0, 0, 0; i < len(messages) && len(t.values) < maxTrialValues && size < maxSampleBytes; i++ {
		m, before := &messages[i], len(t.values)
		if m.Value == nil || !t.plan.Converts(m.Offset) {
			t.values = append(t.values, m.Value)
			continue
		}
		reason, cause := t.plan.Explain(m, m.Offset, true, func(value []byte) { t.values, size = append(t.values, bytes.Clone(value)), size+len(value) })
		if cause, t.batched = cmp.Or(cause, schemaProblems[reason]), t.batched || len(t.values) > before+1; reason == record.MappingLimit {
			// Each of these takes long, so the sample ends with the third.
			if limits++; limits == 3 {
				messages = messages[:i+1]
				t.chunk.Messages, t.Messages = messages, len(messages)
			}
		}
		if reason != "" || len(t.values) == before {
			t.values, t.causes[m.Offset], rejects = t.values[:before], cause, append(rejects, record.Reject{Offset: m.Offset, Reason: cmp.Or(reason, record.NoRecords)})
		}
	}
	for _, value := range t.values {
		if value, _ = canon.CutRegistryPrefix(value); !jsontext.Value(value).IsValid() {
			continue
		}
		if t.Records++; len(t.First) < previewRecords {
			t.First = append(t.First, fmt.Sprintf("%.500s", value))
		}
	}
	t.countRejects(rejects, nil)
	return nil
}

// seal makes the sample canonical under p, as a partition would.
func (t *trial) seal(p profile.Profile) error {
	p.Salt = "" // A new pipeline has no secret yet.
	decoder, err := canon.NewDecoder(p, nil)
	if err != nil {
		return err
	}
	var rejects []record.Reject
	t.Records, t.First = 0, nil
	for batch := range decoder.Batches(t.plan.Converter(), &t.chunk, 0, new(record.Batch)) {
		for _, r := range batch.Records[:min(len(batch.Records), previewRecords-len(t.First))] {
			t.First = append(t.First, string(batch.Data[r.Start:r.End-1]))
		}
		t.Records, rejects = t.Records+len(batch.Records), append(rejects, batch.Rejects...)
	}
	t.countRejects(rejects, &p)
	return nil
}

func (t *trial) countRejects(rejects []record.Reject, p *profile.Profile) {
	t.Rejects = nil
	for _, r := range rejects {
		i := slices.IndexFunc(t.Rejects, func(known RejectPreview) bool { return known.Reason == r.Reason })
		if i < 0 {
			i, t.Rejects = len(t.Rejects), append(t.Rejects, RejectPreview{Reason: r.Reason, Cause: t.explain(r, p)})
		}
		t.Rejects[i].Count++
	}
	slices.SortStableFunc(t.Rejects, func(a, b RejectPreview) int { return b.Count - a.Count })
}

// explain names the cause of a reject and its fix. p is nil if the reject came before any profile.
func (t *trial) explain(r record.Reject, p *profile.Profile) string {
	m, ofStation, ofTime := &t.chunk.Messages[r.Offset], r.Reason == record.NoStation || r.Reason == record.BadStation, r.Reason == record.NoTime || r.Reason == record.BadTime
	switch cause := t.causes[r.Offset]; {
	case cause != nil:
		return r.Reason.Explain() + ": " + text.Safe(fmt.Sprintf("%.300s", cause))
	case r.Reason == record.NotDecodable && decode.UsesRegistry(t.Mapping.Decoding):
		return r.Reason.Explain() + "; for messages that do not name their schema, give it with --schema"
	case r.Reason == record.SchemaEncoded && t.Mapping.Decoding != format.PlainJSON:
		return "the message's key names a schema; give --decode-key schema, or --decode-key hex if it is merely binary"
	case p == nil:
	case ofStation && p.StationFrom == profile.FromKey && len(m.Key) == 0:
		return "the message has no key, which --station-from key needs"
	case ofStation && p.StationFrom == profile.FromKey:
		return fmt.Sprintf("the key, %.60q, is no name of up to %d bytes; take the station from it with a mapping, as in --map '.station = $key.id'", m.Key, record.MaxStationBytes)
	case ofTime && p.TimeFrom == profile.FromTimestamp:
		return "the message has no timestamp, which --time-from timestamp needs"
	case ofStation:
		return fmt.Sprintf("%s; it is sought in %q, where a mapping can put it", r.Reason.Explain(), p.StationField)
	case ofTime:
		return fmt.Sprintf("%s; it is sought in %q, where a mapping can put it", r.Reason.Explain(), p.TimeField)
	case r.Reason == record.NotJSON || r.Reason == record.NotObject:
		return r.Reason.Explain() + "; say what it is with --decode, --preset or --map"
	}
	return r.Reason.Explain()
}

// refuseWhole returns an error if the sample has messages with values, and none gives a record.
func (t *trial) refuseWhole() error {
	i := slices.IndexFunc(t.Rejects, func(r RejectPreview) bool { return r.Reason != record.Tombstone })
	if t.Records > 0 || i < 0 {
		return nil
	}
	return fault.Usagef("topic %s would be rejected whole, so nothing was sealed: none of the %s sampled gives a record (%s): %s",
		t.Topic, text.Count(t.Messages, "message"), t.Rejects[i].Reason, t.Rejects[i].Cause)
}

// refuseOneTimeForMany returns an error if the readings of a batch would all get its timestamp in place of their own times.
func (t *trial) refuseOneTimeForMany(p *profile.Profile) error {
	if !t.batched || p.TimeFrom != profile.FromTimestamp || detect.Survey(t.values).Named(p.TimeField) == nil {
		return nil
	}
	return fault.Usagef("--time-from timestamp would overwrite %q in each record of a message of topic %s; leave it out, and use $timestamp in the mapping where a record needs it", p.TimeField, t.Topic)
}
