package main

import (
	"context"

	"github.com/epochseal/epochseal/internal/app/run"
	"github.com/epochseal/epochseal/internal/base/text"
)

// previewRun shows the samples even if the run would stop for them, since they tell why.
func (a *app) previewRun(ctx context.Context, o run.Options) error {
	o.Node.Logger = a.logger
	preview, err := run.Look(ctx, o)
	for _, topic := range preview.Topics {
		a.showTopicPreview(topic)
	}
	if err != nil {
		return err
	}
	if preview.Profile == nil {
		a.out.Noticef("The topics hold no records, so no profile can be detected yet.")
		return nil
	}
	state := "The pipeline's profile"
	if preview.New {
		state = "A new pipeline's profile would be"
	}
	a.out.Linef("%s:", state)
	for _, setting := range preview.Profile.Describe() {
		a.out.Linef("  %s %s", setting.Flag, setting.Value)
	}
	a.out.Object(map[string]any{"kind": "profile", "new": preview.New, "profile": preview.Profile})
	a.out.Linef("Nothing was written.")
	return nil
}

func (a *app) showTopicPreview(t run.TopicPreview) {
	a.out.Linef("Topic %s: messages are %s", t.Topic, t.Mapping.Decoding)
	if len(t.Mapping.Aggregate) > 0 {
		a.out.Linef("  further aggregates %s", listed(t.Mapping.Aggregate))
	}
	if t.Changes {
		a.out.Linef("  this is a change, which would be logged")
	}
	a.out.Linef("  %s sampled, which give %s", text.Count(t.Messages, "message"), text.Count(t.Records, "record"))
	for _, first := range t.First {
		a.out.Linef("  %s", text.Safe(first))
	}
	for _, r := range t.Rejects {
		a.out.Linef("  %s rejected as %s: %s", text.Count(r.Count, "message"), r.Reason, r.Cause)
	}
	a.out.Object(struct {
		Kind string `json:"kind"`
		run.TopicPreview
	}{"topic", t})
}
