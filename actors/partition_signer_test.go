package actors_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/signertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/internal/write/control"
)

func TestASignerThatIsAwayDelaysCommitsAndLosesNothing(t *testing.T) {
	events := records(at("a", 0), at("b", 1), "not a record", at("a", 130), at("a", 2), at("b", 260))
	undisturbed := newPartitionRig(t, "readings")
	_, err := undisturbed.run(control.Job{Source: &script{events: events}})
	undisturbed.must(err)

	signertest.Each(t, func(t *testing.T, keeper signertest.Keeper) {
		ctx, cancel := context.WithTimeout(t.Context(), testproc.Timeout)
		defer cancel()
		r, signer := newPartitionRig(t, "readings"), testenv.Must(keyfile.LoadSigner(keeper.Spec))
		keys := testenv.Must(trust.New(signer.Public))
		config := r.config(control.Job{Source: &script{events: events}})
		config.Signer, config.Guard.Keys, config.Pace.Retry = signer, keys, time.Second

		keeper.Leave()
		partition := partitionSystem().StartPartition(config)
		// Without a pace for commits and snapshots, the only timer is the pause before the next attempt.
		for range 10 {
			r.must(r.clock.BlockUntilContext(ctx, 1))
			r.clock.Advance(time.Hour)
		}
		r.must(r.clock.BlockUntilContext(ctx, 1))
		status := partition.Status()
		if status.Phase != control.Recovering || status.Recoveries != 11 || !strings.Contains(status.Problem, "sign segment 0") || len(r.segments()) > 0 {
			t.Fatalf("without a signer there are %d segments, and the status is %+v", len(r.segments()), status)
		}

		keeper.Return()
		r.clock.Advance(time.Hour)
		select {
		case <-partition.Done():
			r.must(partition.Err())
		case <-ctx.Done():
			t.Fatalf("the partition did not go on: %+v", partition.Status())
		}
		r.expect(undisturbed.outline(), int64(len(events)))
		segments, want := r.segments(), undisturbed.segments()
		head, err := keys.Open(segments[len(segments)-1].Head.Note)
		if err != nil || head.Head != want[len(want)-1].Head.Head || partition.Status().Problem != "" {
			t.Errorf("got the head %+v, %v, and the status %+v", head, err, partition.Status())
		}
	})
}
