package run

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/workspace"
)

// inheritedTopics returns the Kafka topics of the pipeline that this one continues, or none.
func inheritedTopics(ctx context.Context, w *workspace.Workspace, o *Options) (topics []string, _ error) {
	var logs []format.LogID
	if start, err := w.Catalog.Register().Segment(ctx, 0); err == nil && start.Entry.Start != nil && start.Entry.Start.Continues != nil {
		for _, state := range start.Logs {
			logs = append(logs, state.ID())
		}
	} else if continues := o.Node.Register.Continues; continues != nil {
		old, _, err := w.Predecessor(ctx, *continues, o.Settings)
		if err == nil {
			logs, err = old.Logs(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, log := range logs {
		if log.Topic != format.FilesTopic {
			topics = append(topics, log.Topic)
		}
	}
	return slices.Compact(topics), nil
}

// successor is a partition whose log begins where that of an older pipeline had settled.
type successor struct {
	source.Source
	archive archive.Store
	ended   register.LogState
}

// sourceOf returns a partition's source. The node must be established.
func (p *Pipeline) sourceOf(partition kafka.Partition) source.Source {
	own := p.topics.source(partition)
	if old, logs := p.Node.Continues(); old != nil {
		if ended := logs.Of(format.LogID{Pipeline: old.Pipeline, Topic: partition.Topic, Partition: partition.Number}); ended.Segments > 0 {
			return successor{own, p.Node.Catalog.Archive, ended}
		}
	}
	return own
}

// Begin keeps the id of the topic that the old log read, so that a topic that was made anew since shows as a gap.
func (s successor) Begin(ctx context.Context) (begin source.Position, err error) {
	last, err := archive.Log{Archive: s.archive, ID: s.ended.ID()}.Header(ctx, s.ended.Segments-1)
	if begin.TopicID = last.TopicID; errors.Is(err, fs.ErrNotExist) {
		begin, err = s.Source.Begin(ctx)
	}
	begin.Offset = s.ended.SourceOffset()
	return begin, err
}
