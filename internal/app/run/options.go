package run

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/app/cluster"
	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/app/web"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// Options configure Run. Fields that are left empty take their defaults.
type Options struct {
	Workspace workspace.Options
	Node      node.Options
	// Run sets Kafka.Dir. Kafka.Listen defaults to kafka.DefaultListen. In a bounded run it
	// defaults to kafka.AnyPort, since no other program needs to connect.
	Kafka kafka.Connection
	// Cluster.NATSListen defaults to bus.DefaultAddress, or in a bounded run to bus.AnyPort.
	Cluster cluster.Options
	// Topics default to those of the pipeline's predecessor and of TopicDecodings, or else to its name, unless TopicPattern is set.
	Topics []string
	// TopicPattern adds the topics that match it, also those that appear during the run.
	TopicPattern kafka.Pattern
	Settings     profile.Settings
	// Conversion holds for each topic, except that one in TopicDecodings has that decoding. Run sets its Aggregate.
	Conversion     control.Conversion
	TopicDecodings map[string]*format.Decoding
	// Start applies only to topics that have no log in the archive yet.
	Start kafka.Start
	Idle  time.Duration
	// UntilEnd makes the run bounded: it seals what the topics hold now, anchors it and returns.
	UntilEnd       bool
	AcceptGap      bool
	AllowCompacted bool
	// AcceptReading creates a pipeline in spite of any doubts about how its sample is read.
	AcceptReading bool

	Group          string
	Instance       string
	SessionTimeout time.Duration

	// HTTP is off if its Address is empty.
	HTTP web.Options

	Hooks
}

// Hooks observe a run. All are optional.
type Hooks struct {
	control.Hooks
	// OnListen is called once the topics can be produced to. The pipeline may have no profile yet.
	OnListen func(*Pipeline)
	// OnEstablish is called once the pipeline has its profile and key, before any sealing.
	OnEstablish func(p *Pipeline, created bool)
	// OnStatus is called from one goroutine, about once a second.
	OnStatus func(status.Status)
	// OnAnchoring reports progress while a bounded run waits for the ledger.
	OnAnchoring func(done, total int64)
}

// complete fills in the defaults, and refuses invalid options before anything is started.
func (o *Options) complete(ctx context.Context, w *workspace.Workspace) (err error) {
	if o.Node.Register.Continues != nil && o.Start != (kafka.Start{}) {
		return fault.Usagef("a pipeline that continues another starts where that one had settled; leave out --start")
	}
	if o.Node.Register.SummaryEvery = cmp.Or(o.Node.Register.SummaryEvery, control.DefaultSummaryEvery); o.UntilEnd {
		o.Node.Register.SummaryEvery = 0
	}
	if err := o.completeTopics(ctx, w); err != nil {
		return err
	}
	o.Group = cmp.Or(o.Group, "epochseal-"+w.Catalog.Pipeline)
	o.Instance = cmp.Or(o.Instance, kafka.DefaultInstance(w.Options.Path()))
	o.Kafka.Dir = w.Options.Path()
	switch {
	case len(o.Kafka.Brokers) > 0 && o.Kafka.Listen != "":
		return fault.Usagef("--kafka-listen is for the embedded broker; leave out either it or --brokers")
	case o.UntilEnd:
		o.Kafka.Listen = cmp.Or(o.Kafka.Listen, kafka.AnyPort)
	default:
		o.Kafka.Listen = cmp.Or(o.Kafka.Listen, kafka.DefaultListen)
	}
	if err := o.completeCluster(); err != nil {
		return err
	}
	group := o.group()
	if err := group.Check(); err != nil {
		return err
	}
	stored, exists, err := w.StoredProfile(ctx)
	if err != nil || exists {
		o.Settings = detect.AsIn(stored, o.Settings)
		return cmp.Or(err, o.Settings.Confirm(stored))
	}
	// Check the settings now, with placeholders for the fields that are not yet detected.
	undetected := profile.Default()
	undetected.StationField, undetected.TimeField = "(station)", "(time)"
	_, err = o.Settings.Apply(undetected)
	return err
}

func (o *Options) completeTopics(ctx context.Context, w *workspace.Workspace) (err error) {
	mapped := slices.Sorted(maps.Keys(o.TopicDecodings))
	if len(o.Topics) == 0 && !o.TopicPattern.IsSet() {
		if o.Topics, err = inheritedTopics(ctx, w, o); err != nil {
			return err
		}
		if o.Topics = append(o.Topics, mapped...); len(o.Topics) == 0 {
			o.Topics = []string{w.Catalog.Pipeline}
		}
	}
	o.Topics = slices.Compact(slices.Sorted(slices.Values(o.Topics)))
	for _, topic := range o.Topics {
		if err := kafka.CheckTopic(topic); err != nil {
			return err
		}
	}
	if o.Conversion.Decoding != nil && !o.TopicPattern.IsSet() && slices.Equal(mapped, o.Topics) {
		return fault.Usagef("each topic has settings of its own among the mappings, so --decode, --preset, --map and the like would apply to none; leave them out")
	}
	for _, topic := range mapped {
		if !slices.Contains(o.Topics, topic) && !o.TopicPattern.Matches(topic) {
			return fault.Usagef("there is a mapping for topic %s, which this run does not seal; add it to --topics, or take it out of the mappings", text.Safe(topic))
		}
	}
	return nil
}

// conversion returns what is asked for of a topic's messages.
func (o *Options) conversion(topic string) control.Conversion {
	c := o.Conversion
	c.Decoding, c.Aggregate = cmp.Or(o.TopicDecodings[topic], c.Decoding), o.Settings.Aggregate
	return c
}

func (o *Options) group() kafka.Group {
	return kafka.Group{Name: o.Group, Instance: o.Instance, SessionTimeout: o.SessionTimeout}
}

// completeCluster fills in the defaults of o.Cluster, and checks it.
func (o *Options) completeCluster() error {
	switch {
	case o.Cluster.Clustered() && o.UntilEnd:
		return fault.Usagef("a bounded run takes all partitions itself; leave out --cluster-listen or --until-end")
	case o.Cluster.Clustered() && len(o.Kafka.Brokers) == 0:
		return fault.Usagef("--cluster-listen needs --brokers, the same for all nodes")
	case o.UntilEnd && o.Cluster.NATS.URL == "":
		o.Cluster.NATSListen = cmp.Or(o.Cluster.NATSListen, bus.AnyPort)
	}
	return o.Cluster.Check(o.Workspace)
}
