package cluster

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/write/attesting"
	"github.com/epochseal/epochseal/messages"
)

const (
	cosignatureReader = "cosignatures"
	cosignatureRetry  = 2 * time.Second
)

// inbox stores the cosignatures that auditors publish on NATS.
type inbox struct {
	attesting.Inbox
	consumer *bus.Consumer
	logger   *slog.Logger
	refusals rate.Sometimes
}

func (p *Publisher) newInbox() *inbox {
	return &inbox{
		Inbox:    attesting.Inbox{Register: p.node.Catalog.Register(), Auditors: p.node.Settings.Register.Auditors},
		consumer: p.bus.Consumer(cosignatureReader, messages.KindCosignature), logger: p.node.Settings.Logger, refusals: rate.Sometimes{Interval: time.Minute},
	}
}

// next stores the cosignatures that arrive within a moment. NATS delivers them again if the archive is away.
func (in *inbox) next(ctx context.Context) error {
	return in.consumer.Next(ctx, func(batch []bus.Message) error {
		for _, message := range batch {
			if _, err := in.Store(ctx, message.Data); fault.Permanent(err) {
				in.refusals.Do(func() { in.logger.Warn("a cosignature from NATS was not stored", "cause", err) })
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// follow stores cosignatures until ctx ends. The announcer reports an outage of NATS, and the anchor actor one of the archive.
func (in *inbox) follow(ctx context.Context) {
	for ctx.Err() == nil {
		if in.next(ctx) != nil {
			_ = retry.Sleep(ctx, cosignatureRetry) // It fails only once ctx has ended.
		}
	}
}

// drain stores the cosignatures that are waiting now.
func (in *inbox) drain(ctx context.Context) error {
	waiting, err := in.consumer.Waiting(ctx)
	for batches := (waiting + bus.MaxBatch - 1) / bus.MaxBatch; err == nil && batches > 0; batches-- {
		err = in.next(ctx)
	}
	return err
}
