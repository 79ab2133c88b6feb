package actors_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/testkit"
)

// injectedFault is what a schedule does to one operation.
type injectedFault int

const (
	failBefore injectedFault = iota + 1
	failAfter                // the operation takes effect, and reports an error
	crashBefore
	crashAfter
	panicking
)

var injectedFaults = []injectedFault{failBefore, failAfter, crashBefore, crashAfter, panicking}

// schedule maps the number of an operation to its fault. Routing a batch also counts as an
// operation, and its fault is a panic in the partition actor or a window actor.
type schedule map[int]injectedFault

// scenario is a source with its cuts, and the log that the model expects from it.
type scenario struct {
	seed uint64
	file bool
	// batched messages hold several records. On a topic, they name schemas too.
	batched bool
	events  []event
	want    []string
}

func newScenario(seed uint64) scenario {
	s, random := scenario{seed: seed, file: seed%4 == 1, batched: seed%3 == 2}, rand.New(rand.NewPCG(seed, 1))
	m, offset := newModel(fixture.Profile()), int64(0)
	for _, message := range inMessages(random, stream(random, m.profile, 24), s.batched, true) {
		if !s.file && random.IntN(8) == 0 {
			s.events, offset = append(s.events, event{}), offset+1
		}
		value := spell(random, message, s.batched)
		if s.batched && !s.file {
			value = framed(byte(1+random.IntN(3)), value)
		}
		m.add(offset, message...)
		s.events, offset = append(s.events, event{value: value}), offset+1
		if !s.file && random.IntN(8) == 0 {
			m.cut()
			s.events = append(s.events, event{caughtUp: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)})
		}
	}
	m.cut()
	s.want = m.log
	return s
}

// injector counts the operations of one run, and injects the faults of a schedule.
type injector struct {
	schedule
	mu         sync.Mutex
	operations int
	happened   int
	crash      context.CancelFunc
	life       context.Context
}

var errInjected = errors.New("injected")

func (d *injector) next() (injectedFault, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.life.Err(); err != nil {
		return 0, err // A dead process does nothing more.
	}
	m := d.schedule[d.operations]
	d.operations++
	if m != 0 {
		d.happened++
	}
	if m == crashBefore || m == crashAfter {
		d.crash()
	}
	return m, nil
}

func (d *injector) fault(_ string, perform func() error) error {
	switch m, err := d.next(); {
	case err != nil:
		return err
	case m == 0:
		return perform()
	case m == panicking:
		panic("injected")
	case m == failAfter || m == crashAfter:
		_ = perform()
	}
	return errInjected
}

func (d *injector) onBatch(_ format.LogID, batch *record.Batch) {
	if m, _ := d.next(); m == failAfter && len(batch.Records) > 0 {
		batch.Data = nil // The window actor that copies from it panics.
	} else if m == failBefore || m == panicking {
		panic("injected")
	}
}

// play restarts the process after each crash until the source is sealed. Each restart uses another
// batch size and another key, and may find its state missing or stale.
func (s scenario) play(t *testing.T, plan schedule, budget int64) (*partitionRig, *injector) {
	r, d := newPartitionRig(t, "readings"), &injector{schedule: plan}
	r.budget = budget
	random, batch := rand.New(rand.NewPCG(s.seed, uint64(slices.Max(append(slices.Collect(maps.Keys(plan)), 0))))), 4
	job := control.Job{Retries: len(plan) + 1, Hooks: control.Hooks{OnBatch: d.onBatch}}
	if s.file {
		r.log.Topic, job.Import = format.FilesTopic, fixture.Import(nil)
	}
	if s.batched {
		r.conversion = eachElement
	}
	if s.batched && !s.file {
		r.conversion = control.Conversion{Decoding: &format.Decoding{Decode: format.DecodeAvro, Program: ".[]"}, Registry: schemas(func(registry.ID) error {
			return d.fault("registry.Fetch", func() error { return nil })
		})}
	}
	for stale := r.state.Clone(); ; batch = 1 + random.IntN(8) {
		d.life, d.crash = context.WithCancel(t.Context())
		job.Source = &script{events: s.events, batch: batch}
		config := r.config(job)
		config.Archive, config.State = testkit.FaultyArchive(r.archive, d.fault), testkit.FaultyState(r.state, d.fault)
		partition := partitionSystem().StartPartition(config)
		select {
		case <-partition.Done():
		case <-d.life.Done():
		}
		err := partition.Stop(d.life)
		if d.life.Err() == nil {
			r.must(err)
			d.crash()
			return r, d
		}
		r.state, stale = []*memstore.State{r.state, r.state, new(memstore.State), stale}[random.IntN(4)], r.state.Clone()
		r.useKey(r.key + 1)
	}
}

// checkHeads checks that the entries under each head account for every record below its settled
// offset. No later entry may be the first to hold such a record.
func (r *partitionRig) checkHeads(s scenario) {
	var settled int64
	covered := map[record.Key]int64{}
	for _, segment := range r.segments() {
		for _, e := range segment.Entries {
			switch w := e.Window; {
			case w != nil && (w.OffsetEnd < settled || w.Revision == 0 && w.OffsetStart < settled || w.OffsetEnd < covered[w.Key]):
				r.t.Fatalf("scenario %d: %s comes after a head with settled %d", s.seed, e.Raw, settled)
			case w != nil:
				covered[w.Key] = w.OffsetEnd
			case e.Rejects != nil && e.Rejects.OffsetStart < settled:
				r.t.Fatalf("scenario %d: %s comes after a head with settled %d", s.seed, e.Raw, settled)
			}
		}
		if segment.Head.Settled < settled {
			r.t.Fatalf("scenario %d: settled falls from %d to %d", s.seed, settled, segment.Head.Settled)
		}
		settled = segment.Head.Settled
	}
	if end := (&script{events: s.events}).end(); settled != end {
		r.t.Fatalf("scenario %d: settled is %d at the end, want %d", s.seed, settled, end)
	}
}

func randomSchedule(random *rand.Rand, operations int) schedule {
	plan := schedule{}
	for range 2 + random.IntN(5) {
		plan[random.IntN(operations)] = injectedFaults[random.IntN(len(injectedFaults))]
	}
	return plan
}

// simulationSize returns how many scenarios to play, and the step between the schedules that
// are tried. `make test-simulation` tries them all.
func simulationSize() (scenarios uint64, step int) {
	if os.Getenv("EPOCHSEAL_TEST_SIMULATION") != "" {
		return 6, 1
	}
	return 3, 13
}

func TestSimulatedFaultsLeaveTheSameLog(t *testing.T) {
	const ample = 1 << 30
	scenarios, step := simulationSize()
	disturbed := 0
	for seed := range scenarios {
		s := newScenario(seed)
		baseline, counted := s.play(t, nil, ample)
		if diff := cmp.Diff(s.want, baseline.described()); diff != "" {
			t.Fatalf("scenario %d: the undisturbed log is not the model's:\n%s", seed, diff)
		}
		want := baseline.entries()
		var plans []schedule
		for operation := range counted.operations {
			for _, m := range injectedFaults {
				plans = append(plans, schedule{operation: m})
			}
		}
		for random := rand.New(rand.NewPCG(seed, 2)); len(plans) < counted.operations*(len(injectedFaults)+2); {
			plans = append(plans, randomSchedule(random, counted.operations))
		}
		for i := 0; i < len(plans); i += step {
			plan := plans[i]
			r, d := s.play(t, plan, ample)
			if !slices.EqualFunc(want, r.entries(), func(a, b format.Entry) bool { return bytes.Equal(a.Raw, b.Raw) }) {
				t.Fatalf("scenario %d under %v:\n%s\nundisturbed:\n%s", seed, plan, r.outline(), baseline.outline())
			}
			r.checkHeads(s)
			disturbed += min(d.happened, 1)
		}
	}
	t.Logf("%d schedules met at least one fault", disturbed)
	if disturbed*step < 200*int(scenarios) {
		t.Error("too few schedules were disturbed")
	}
}

// Memory cuts depend on what a recovery finds, so the entries may differ but the roots may not.
func TestSimulatedFaultsUnderMemoryPressureLeaveTheSameRoots(t *testing.T) {
	_, step := simulationSize()
	for seed := range uint64(150 / step) {
		s, random := newScenario(seed), rand.New(rand.NewPCG(seed, 3))
		baseline, counted := s.play(t, nil, 1<<30)
		plan := randomSchedule(random, counted.operations)
		r, _ := s.play(t, plan, 1+random.Int64N(12_000))
		if !maps.Equal(baseline.latestRoots(), r.latestRoots()) {
			t.Fatalf("scenario %d under %v: the roots differ", seed, plan)
		}
		r.checkHeads(s)
	}
}
