package run_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
)

const origin = "example.org/readings"

// interceptedSigner calls before with each text, and signs unless that fails.
type interceptedSigner struct {
	note.Signer
	before func(text string) error
}

func (s interceptedSigner) Sign(text []byte) ([]byte, error) {
	if err := s.before(string(text)); err != nil {
		return nil, err
	}
	return s.Signer.Sign(text)
}

// sumsUpAtOnce gives the pipeline a known origin and key, and lets it sum up each commit.
func (p *pipeline) sumsUpAtOnce(beforeSigning func(text string) error) {
	key := archives.Key(1)
	if beforeSigning != nil {
		key.Signer = interceptedSigner{key.Signer, beforeSigning}
	}
	p.Node.Signer, p.Node.Register.Origin, p.Node.Register.SummaryEvery, p.Idle = &key, origin, 20*time.Millisecond, time.Hour
}

func (p *pipeline) register() register.History {
	h, err := p.workspace().Catalog.Register().History(p.t.Context())
	expect.NoError(p.t, err)
	return h
}

// summedUp returns each log's settled offset in the register's newest entry.
func (p *pipeline) summedUp() (offsets []int64) {
	for _, log := range p.register().Logs() {
		offsets = append(offsets, log.Settled)
	}
	return offsets
}

func TestAWitnessThatIsAwayStopsNothingElse(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	p, away, present, authority := newPipeline(t, topic), attesttest.NewWitness(t, "away"), attesttest.NewWitness(t, "present"), attesttest.NewAuthority(t)
	p.sumsUpAtOnce(nil)
	for _, witness := range []*attesttest.Witness{away, present} {
		witness.Trust(origin, testenv.Must(trust.ParseKey(p.Node.Signer.Public)).Public(origin))
	}
	p.Node.Register.Attesters.Witnesses = testenv.Must(policy.Parse(away.Line() + present.Line() + "group both all away present\nquorum both\n"))
	p.Node.Register.Attesters.Authorities = []string{authority.URL}
	away.SetAway(true)

	topic.Send(0, reading("a", 0))
	r := p.start()
	// attested says of the two witnesses and the authority whether each has attested the newest head.
	attested := func() (all []bool) {
		for _, attester := range r.Node.Attesters() {
			all = append(all, attester.Tried == p.register().Size() && attester.Problem == nil)
		}
		return all
	}
	for window := range int64(2) {
		topic.Send(0, reading("a", time.Duration(window+1)*3*time.Hour))
		expect.Becomes(t, "summed up", []int64{window + 1}, p.summedUp)
		expect.Becomes(t, "attested", []bool{false, true, true}, attested)
	}
	size := p.register().Size()
	expect.Equal(t, "the witnesses' sizes", []int64{away.Size(origin), present.Size(origin)}, []int64{0, size})
	expect.Becomes(t, "entries without an anchor", 0, func() int64 { return r.Node.Anchor().Status().Unanchored })

	away.SetAway(false)
	expect.Becomes(t, "the size of the witness that is back", size, func() int64 { return away.Size(origin) })
	expect.NoError(t, r.stop())
	p.verifies()
}

func TestANodeWhoseSignerIsAwayStopsNoOtherAndLosesNothing(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2)
	topic.Send(0, reading("a", 0))
	topic.Send(1, reading("b", 0))
	var away atomic.Bool
	one, two := newPipeline(t, topic), newPipeline(t, topic)
	one.Instance, two.Instance, two.Workspace.Archive = "one", "two", one.Workspace.ArchiveLocation()
	one.sumsUpAtOnce(nil)
	two.sumsUpAtOnce(func(string) error {
		if away.Load() {
			return errors.New("the signer is away")
		}
		return nil
	})
	first := one.start()
	expect.Becomes(t, "summed up", []int64{0, 0}, one.summedUp)
	second := two.start()
	expect.Becomes(t, "read by the second", []int64{1}, each(second, readTo))

	away.Store(true)
	topic.Send(0, reading("a", 3*time.Hour))
	topic.Send(1, reading("b", 3*time.Hour))
	want := []int64{1, 1}
	want[each(second, func(s control.PartitionStatus) int32 { return s.Log.Partition })()[0]] = 0
	expect.Becomes(t, "the second shows why it waits", []bool{true}, each(second, func(s control.PartitionStatus) bool { return strings.Contains(s.Problem, "signer is away") }))
	expect.Becomes(t, "summed up meanwhile", want, one.summedUp)

	away.Store(false)
	expect.Becomes(t, "summed up afterwards", []int64{1, 1}, one.summedUp)
	expect.NoError(t, first.stop())
	expect.NoError(t, second.stop())
	expect.Equal(t, "windows", one.windows(), []string{"a 2024-01-01T00 r0 n1", "b 2024-01-01T00 r0 n1"})
	one.verifies()
}

func TestASummaryThatWaitsForTheSignerDelaysNeitherSealingNorTheEnd(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	p, waiting := newPipeline(t, topic), make(chan struct{})
	noteWaiting := sync.OnceFunc(func() { close(waiting) })
	p.sumsUpAtOnce(func(text string) error {
		if strings.HasPrefix(text, origin+"\n2\n") {
			noteWaiting()
			<-t.Context().Done()
		}
		return nil
	})
	topic.Send(0, reading("a", 0))
	r := p.start()
	<-waiting
	topic.Send(0, reading("a", 3*time.Hour))
	expect.Becomes(t, "windows", []string{"a 2024-01-01T00 r0 n1"}, p.windows)
	r.cancel()
	expect.Becomes(t, "the run has ended", true, func() bool {
		select {
		case <-r.done:
			return true
		default:
			return false
		}
	})
	expect.NoError(t, r.err)
	expect.Equal(t, "entries of the register", p.register().Size(), 1)
}

func TestRotationInTheFolderOfARunningNodeStopsItAndLosesNothing(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	topic.Send(0, reading("a", 0), reading("a", 3*time.Hour))
	p, next := newPipeline(t, topic), archives.Key(2)
	p.Idle = time.Hour
	r := p.start()
	expect.Becomes(t, "settled", []int64{1}, each(r, settled))
	expect.NoError(t, node.RotateKey(t.Context(), p.workspace(), node.Options{}, next, func(register.History) {}))
	topic.Send(0, reading("a", 6*time.Hour))
	<-r.done
	expect.Fault(t, r.err, fault.Usage, "handed over")
	expect.Equal(t, "windows under the old key", p.windows(), []string{"a 2024-01-01T00 r0 n1"})

	p.Node.Signer = &next
	_, err := p.untilEnd()
	expect.NoError(t, err)
	expect.Equal(t, "windows", p.windows(), []string{"a 2024-01-01T00 r0 n1", "a 2024-01-01T02 r0 n1", "a 2024-01-01T06 r0 n1"})
	expect.Equal(t, "summed up", p.summedUp(), []int64{3})
	p.verifies()
}
