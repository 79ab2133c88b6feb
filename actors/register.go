package actors

import (
	"cmp"
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/write/control"
)

// attestEvery is the longest delay that a lost notification, or another process's summary, causes.
const attestEvery = 5 * time.Second

// Witnesses and authorities are other people's servers, so an outage is not met with many requests.
var registerRetry = retry.Backoff{First: 250 * time.Millisecond, Max: 30 * time.Second}

// registerWork is the work of a follower that has only the register to look at.
type registerWork struct {
	id   format.LogID
	step func(context.Context) error
}

// registerUpdate says only that the register is worth a look.
type registerUpdate struct{}

func (registerUpdate) Merge(registerUpdate) registerUpdate { return registerUpdate{} }

func (w registerWork) Scan(context.Context) (map[format.LogID]registerUpdate, error) {
	return map[format.LogID]registerUpdate{w.id: {}}, nil
}

func (w registerWork) Step(ctx context.Context, _ format.LogID, _ registerUpdate) (more bool, _ error) {
	return false, w.step(ctx)
}

type registerActors struct {
	config    control.RegisterConfig
	attesters []*follower[registerUpdate]
	summaries *follower[registerUpdate] // nil unless config.Summarize is set
	hints     *follower[registerUpdate] // nil unless config.Hint is set
}

// StartRegister starts the actors that follow a pipeline's register.
func (s *System) StartRegister(config control.RegisterConfig) control.Register {
	start := func(step func(context.Context) error, every time.Duration, warning string) *follower[registerUpdate] {
		f := &follower[registerUpdate]{
			work: registerWork{register.ID(config.Pipeline), step}, warning: warning, scanEvery: every,
			retry: registerRetry, clock: config.Clock, logger: config.Logger,
		}
		f.start(context.Background(), s)
		return f
	}
	r := &registerActors{config: config}
	for _, attester := range config.Attesters.Followers {
		r.attesters = append(r.attesters, start(attester.Step, attestEvery, "an attestation is delayed; sealing is not"))
	}
	if config.Summarize != nil {
		r.summaries = start(func(ctx context.Context) error {
			defer r.Notify()
			return config.Summarize(ctx)
		}, config.SummarizeEvery, "the register's summary is delayed; sealing is not")
	}
	if config.Hint != nil {
		r.hints = start(config.Hint, config.HintEvery, "the hints for lookups are delayed; sealing is not")
	}
	return r
}

func (r *registerActors) Notify() {
	for _, f := range r.attesters {
		f.notify(register.ID(r.config.Pipeline), registerUpdate{})
	}
}

func (r *registerActors) Wait(ctx context.Context, size int64, timeout time.Duration) error {
	timer := r.config.Clock.NewTimer(cmp.Or(timeout, control.DefaultAnchorTimeout))
	defer timer.Stop()
	for expired := false; ; {
		statuses, changed := r.config.Attesters.Statuses()
		wait, lacking := r.config.Attesters.Outcome(statuses, size)
		if over := !wait || expired; over && (lacking == nil || fault.ClassOf(lacking) == fault.Evidence) {
			return lacking
		} else if over {
			return fault.Haltf("attesting did not finish: %w\nWhat is sealed is safe in the archive. %s", lacking,
				fault.Wording{Command: "Run `epochseal anchor` with the same --dir, --policy and --tsa to finish", Library: "The next sealing also finishes attesting"})
		}
		select {
		case <-changed:
		case <-timer.Chan():
			expired = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *registerActors) Stop() {
	for _, f := range append([]*follower[registerUpdate]{r.summaries, r.hints}, r.attesters...) {
		if f != nil {
			f.Stop()
		}
	}
}
