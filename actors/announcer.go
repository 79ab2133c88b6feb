package actors

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/write/announce"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	announcerScanEvery    = 5 * time.Second
	announcerFlushTimeout = 5 * time.Second
)

// StartAnnouncer starts the actor that publishes a pipeline's events.
func (s *System) StartAnnouncer(config control.AnnouncerConfig) control.Announcer {
	a := &announcer{follower[announce.Update]{
		work:    &announce.Announcer{Catalog: config.Catalog, CheckHead: config.CheckHead, Recent: config.Recent, Bus: config.Bus, Logger: config.Logger},
		warning: "events are delayed, and none will be lost", scanEvery: announcerScanEvery, rest: config.Rest, clock: config.Clock, logger: config.Logger,
	}}
	a.start(context.Background(), s)
	return a
}

type announcer struct{ follower[announce.Update] }

func (a *announcer) Committed(log format.LogID, segment int64) {
	a.notify(log, announce.Update{Segments: segment + 1})
}

func (a *announcer) Anchored(anchor ledger.Anchor) {
	a.notify(anchor.Head.Log, announce.Update{Anchor: &anchor})
}

func (a *announcer) Flush(ctx context.Context) error { return a.flush(ctx, announcerFlushTimeout) }
