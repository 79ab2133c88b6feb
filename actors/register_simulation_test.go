package actors_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

// A panic outside an actor is a crash, so nodes need no fault for it.
var nodeFaults = []injectedFault{failBefore, failAfter, crashBefore, crashAfter}

// lifeOfAPipeline is the commands that start a register, index and correct what it sums up, and hand it over.
var lifeOfAPipeline = []func(process) error{
	func(p process) error { return p.write(0, sealing(1)) },
	func(p process) error { return p.write(0, deciding) },
	func(p process) error { return p.rotateTo(1) },
	func(p process) error { return p.write(1, sealing(logParts)) },
	func(p process) error { return p.write(1, finishing) },
}

func isWrite(operation string) bool { return operation == "archive.Create" }

// only is d.fault for the operations that counts accepts. The others fail only once the process has crashed.
func (d *injector) only(counts func(operation string) bool) testkit.Fault {
	life := d.life
	return func(operation string, perform func() error) error {
		if err := life.Err(); err != nil {
			return err
		}
		if counts(operation) {
			return d.fault(operation, perform)
		}
		return perform()
	}
}

// live runs each command of lifeOfAPipeline until it succeeds. The plan numbers the operations that counts
// accepts. After a crash the state may be missing or stale.
func (r *registerRig) live(plan schedule, counts func(operation string) bool, random *rand.Rand) *injector {
	d, state, stale := &injector{schedule: plan}, new(memstore.State), new(memstore.State)
	for i := 0; i < len(lifeOfAPipeline); {
		d.life, d.crash = context.WithCancel(r.t.Context())
		before := d.happened
		err := lifeOfAPipeline[i](process{registerRig: r, ctx: d.life, state: state, fault: d.only(counts)})
		switch {
		case d.life.Err() != nil:
			state, stale = []*memstore.State{state, new(memstore.State), stale}[random.IntN(3)], state.Clone()
		case err == nil:
			i++
		case d.happened == before || fault.ClassOf(err) != fault.Unfinished:
			r.must(fmt.Errorf("command %d must not fail like this: %w", i, err))
		}
		d.crash()
	}
	return d
}

// registerStep is the step between the schedules that are tried. Each runs several nodes, so only
// `make test-simulation` tries more than a few.
func registerStep() int {
	if _, step := simulationSize(); step == 1 {
		chosen, _ := strconv.Atoi(os.Getenv("EPOCHSEAL_TEST_REGISTER_STEP"))
		return max(chosen, 1)
	}
	return 107
}

func TestSimulatedFaultsLeaveTheRegisterWhole(t *testing.T) {
	withRig, want, random := registerRigs(t), undisturbedRoots(t), rand.New(rand.NewPCG(1, 4))
	play := func(plan schedule, counts func(string) bool) (d *injector) {
		withRig(fmt.Sprint("under ", plan), func(r *registerRig) {
			d = r.live(plan, counts, random)
			r.notices = append(slices.Clip(r.notices), finding.Corrected)
			r.holds(0, 1)
			r.hasRoots(want)
			// verify has recomputed the index from the records, so it only remains to show that there is one.
			if d := testenv.Must(r.catalog().Register().Decisions(r.t.Context())); len(d.Index.Fields) != 1 || len(d.Corrections) != 1 {
				r.must(fmt.Errorf("the register has decided %+v", d))
			}
		})
		return d
	}
	everything := func(string) bool { return true }
	writes, operations := play(nil, isWrite).operations, play(nil, everything).operations
	step, played, disturbed := registerStep(), 0, 0
	for i := 0; i < writes*len(nodeFaults); i += step {
		disturbed += min(1, play(schedule{i / len(nodeFaults): nodeFaults[i%len(nodeFaults)]}, isWrite).happened)
		played++
	}
	for range 60 / step {
		plan := schedule{}
		for range 2 + random.IntN(8) {
			plan[random.IntN(operations)] = nodeFaults[random.IntN(len(nodeFaults))]
		}
		disturbed += min(1, play(plan, everything).happened)
		played++
	}
	t.Logf("%d of %d schedules met a fault, among %d writes and %d operations", disturbed, played, writes, operations)
	if disturbed < played*3/4 {
		t.Error("too few schedules were disturbed")
	}
}

// pausedAt returns p, except that meanwhile runs to its end before p's operation of that number on the archive.
// Reading an object does not count, since objects never change. The other result runs meanwhile if p has not come
// that far, and reports whether it had.
func (p process) pausedAt(number int, meanwhile func()) (_ process, catchUp func() bool) {
	var operations atomic.Int64
	p.fault = func(operation string, perform func() error) error {
		if strings.HasPrefix(operation, "archive.") && operation != "archive.Open" && operations.Add(1) == int64(number)+1 {
			meanwhile()
		}
		return perform()
	}
	return p, func() bool {
		paused := operations.Load() > int64(number)
		if !paused {
			meanwhile()
		}
		return paused
	}
}

// interleave calls race with ever later pauses, until it reports that its process ended before the pause.
// Then it requires that the pipeline can be sealed to its end with the chain of keys that race returns, and holds.
func interleave(t *testing.T, race func(r *registerRig, pause int) (paused bool, chain []int)) {
	if _, step := simulationSize(); step > 1 {
		t.Skip("slow: run make test-simulation")
	}
	withRig, want, pause := registerRigs(t), undisturbedRoots(t), 0
	for paused := true; paused; pause += registerStep() {
		withRig(fmt.Sprint("paused at operation ", pause), func(r *registerRig) {
			var chain []int
			paused, chain = race(r, pause)
			r.must(r.process().write(chain[len(chain)-1], func(w writer) error { return errors.Join(sealing(logParts)(w), finishing(w)) }))
			r.holds(chain...)
			r.hasRoots(want)
		})
	}
	t.Logf("paused at up to %d operations", pause)
}

// unlessSuperseded drops the error of a writer whose key is no longer the pipeline's.
func unlessSuperseded(err error) error {
	if fault.ClassOf(err) == fault.Usage {
		return nil
	}
	return err
}

// undisturbedRoots returns the roots of a pipeline whose logs are sealed to their ends.
func undisturbedRoots(t *testing.T) (roots map[string]string) {
	registerRigs(t)("undisturbed", func(r *registerRig) {
		r.must(r.process().write(0, sealing(logParts)))
		roots = r.roots()
	})
	return roots
}

func (r *registerRig) hasRoots(want map[string]string) {
	r.t.Helper()
	if !maps.Equal(r.roots(), want) {
		r.must(errors.New("the roots differ"))
	}
}

func TestSimulatedWritersRaceForEachSegmentOfTheRegister(t *testing.T) {
	interleave(t, func(r *registerRig, pause int) (bool, []int) {
		var rival error
		work := func(w writer) error { return errors.Join(indexing(w), sealing(2)(w)) }
		slow, catchUp := r.process().pausedAt(pause, func() { rival = r.process().write(0, work) })
		r.must(slow.write(0, work))
		paused := catchUp()
		r.must(rival)
		return paused, []int{0}
	})
}

func TestSimulatedRotationBesideARunningWriter(t *testing.T) {
	interleave(t, func(r *registerRig, pause int) (paused bool, _ []int) {
		r.must(r.process().write(0, func(running writer) error {
			r.must(sealing(1)(running))
			var old error
			rotation, catchUp := r.process().pausedAt(pause, func() { old = errors.Join(running.Summarize(running.ctx), sealing(2)(running)) })
			r.must(rotation.rotateTo(1))
			paused = catchUp()
			r.must(unlessSuperseded(old))
			if err := sealing(logParts)(running); fault.ClassOf(err) != fault.Usage {
				return errors.Join(errors.New("the old key's writer was not told to stop"), err)
			}
			return nil
		}))
		return paused, []int{0, 1}
	})
}

func TestSimulatedWriterSleepsThroughARotation(t *testing.T) {
	interleave(t, func(r *registerRig, pause int) (bool, []int) {
		first := r.process()
		r.must(first.write(0, sealing(1)))
		var rotation error
		sleeper, catchUp := first.pausedAt(pause, func() { rotation = r.process().rotateTo(1) })
		r.must(unlessSuperseded(sleeper.write(0, sealing(2))))
		paused := catchUp()
		r.must(rotation)
		return paused, []int{0, 1}
	})
}

// Of two rotations at once, at least one succeeds, and the pipeline goes on with the key that the register names.
func TestSimulatedRotationsRace(t *testing.T) {
	for name, other := range map[string]int{"to the same key": 1, "to different keys": 2} {
		t.Run(name, func(t *testing.T) {
			interleave(t, func(r *registerRig, pause int) (bool, []int) {
				r.must(r.process().write(0, sealing(1)))
				var rival error
				slow, catchUp := r.process().pausedAt(pause, func() { rival = r.process().rotateTo(other) })
				err := slow.rotateTo(1)
				paused, winner := catchUp(), 1
				switch {
				case other == 1:
					r.must(errors.Join(err, rival))
				case (err == nil) == (rival == nil):
					r.must(errors.Join(errors.New("exactly one rotation must succeed"), err, rival))
				case rival == nil:
					winner = other
				}
				r.must(errors.Join(unlessSuperseded(err), unlessSuperseded(rival)))
				return paused, []int{0, winner}
			})
		})
	}
}

// The new key may be lost before its rotation is finished. The old key then signs on, and hands over to a third.
func TestSimulatedRotationIsGivenUp(t *testing.T) {
	interleave(t, func(r *registerRig, crashAt int) (bool, []int) {
		r.must(r.process().write(0, sealing(1)))
		d, dying := &injector{schedule: schedule{crashAt: crashAfter}}, r.process()
		d.life, d.crash = context.WithCancel(dying.ctx)
		defer d.crash()
		dying.ctx, dying.fault = d.life, d.only(isWrite)
		_ = dying.rotateTo(1) // The register says how far it came.
		if h, err := r.catalog().Register().History(r.t.Context()); err != nil || len(h.Chain) > 1 {
			r.must(err)
			return false, []int{0, 1}
		}
		if err := r.process().rotateTo(2); fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), "--replace-key") {
			r.must(errors.Join(errors.New("a second handover was not refused with advice"), err))
		}
		r.notices = append(r.notices, finding.Fenced)
		resuming := r.process()
		resuming.replaceKey = true
		r.must(resuming.write(0, sealing(2)))
		r.must(r.process().rotateTo(2))
		return true, []int{0, 2}
	})
}
