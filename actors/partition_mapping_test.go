package actors_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/logwriter"
)

// schemas is a registry in which each id that it does not fail for has a JSON Schema.
type schemas func(registry.ID) error

func (s schemas) Fetch(_ context.Context, id registry.ID) (format.Schema, error) {
	return format.Schema{Type: format.SchemaJSON, Text: fmt.Sprintf(`{"title":"%s"}`, id)}, s(id)
}

func framed(id byte, value string) string { return string([]byte{0, 0, 0, 0, id}) + value }

var errStopped = fault.Haltf("the test has stopped the source")

// readOn reads the topic's values, and stops without a cut.
func (r *partitionRig) readOn(values ...string) {
	r.t.Helper()
	if _, err := r.run(control.Job{Source: &script{events: records(values...), batch: 2, atEnd: func(context.Context) error { return errStopped }}}); !errors.Is(err, errStopped) {
		r.t.Fatalf("the run has ended with %v", err)
	}
}

func (r *partitionRig) sealTopic(values ...string) error {
	_, err := r.run(control.Job{Source: &script{events: records(values...), batch: 2}})
	return err
}

// aggregated returns the fields of the last checkpoint, and the sum of its temperatures.
func (r *partitionRig) aggregated() (text string) {
	for _, e := range r.entries() {
		if e.Window != nil {
			text = fmt.Sprint(e.Window.Fields(), " ", testenv.Must(e.Checkpoint()).Aggregates["temperature"].Sum)
		}
	}
	return text
}

var tenfold = control.Conversion{Decoding: &format.Decoding{Decode: format.DecodeJSON, Program: ".temperature *= 10"}, AcceptChange: true}

func ones(count int) (values []string) {
	for minute := range count {
		values = append(values, archives.Reading("a", minute, "1"))
	}
	return values
}

func TestAnotherMappingNeedsAFlagAndHoldsOnlyForWhatIsUnread(t *testing.T) {
	for _, stateIsLost := range []bool{false, true} {
		r := newPartitionRig(t, "readings")
		r.readOn(ones(2)...)
		r.conversion = control.Conversion{Decoding: tenfold.Decoding}
		expect.Fault(t, r.sealTopic(ones(3)...), fault.Usage, "are decoded as json", "accept-change")
		r.conversion = tenfold
		r.readOn(ones(3)...)
		if stateIsLost {
			r.state = new(memstore.State)
		}
		r.conversion = control.Conversion{}
		r.must(r.sealTopic(ones(4)...))
		r.expect("mapping 2, a@2024T00 r0 0-3", 4)
		expect.Equal(t, "the aggregates", r.aggregated(), "[temperature] 22")
	}
}

func TestASnapshotFromBeforeAnotherNodesMappingIsNotRestored(t *testing.T) {
	r := newPartitionRig(t, "readings")
	r.readOn()
	r.readOn(ones(2)...)
	ahead := r.state
	r.state, r.conversion = new(memstore.State), tenfold
	r.readOn()
	r.state = ahead
	r.must(r.sealTopic(ones(3)...))
	r.expect("mapping 0, a@2024T00 r0 0-2", 3)
	expect.Equal(t, "the aggregates", r.aggregated(), "[temperature] 30")
}

func TestAFurtherFieldNeedsAFlagAndThenStays(t *testing.T) {
	r := newPartitionRig(t, "readings")
	r.must(r.sealTopic(ones(1)...))
	r.conversion = control.Conversion{Aggregate: []string{"temperature", "humidity"}}
	expect.Fault(t, r.sealTopic(ones(2)...), fault.Usage, `does not aggregate ["humidity"]`)
	r.conversion.AcceptChange = true
	r.must(r.sealTopic(ones(2)...))
	r.conversion = control.Conversion{Aggregate: []string{"temperature"}}
	r.must(r.sealTopic(ones(3)...))
	r.expect("a@2024T00 r0 0-0, mapping 1, a@2024T00 r1 0-1, a@2024T00 r2 0-2", 3)
	expect.Equal(t, "the aggregates", r.aggregated(), "[humidity temperature] 3")
}

func TestWindowsThatSealTogetherAggregateTheFieldsOfTheirOwnOffsets(t *testing.T) {
	r := newPartitionRig(t, "readings")
	values := []string{archives.Reading("a", 0, "1"), archives.Reading("b", 0, "1"), archives.Reading("c", 0, "1"), archives.Reading("d", 0, "1")}
	r.readOn(values[:2]...)
	r.conversion = control.Conversion{Aggregate: []string{"temperature", "humidity"}, AcceptChange: true}
	r.must(r.sealTopic(values...))
	var fields []string
	for _, e := range r.entries() {
		if e.Window != nil {
			fields = append(fields, fmt.Sprint(e.Window.Fields()))
		}
	}
	expect.Equal(t, "the fields", fmt.Sprint(fields), "[[temperature] [temperature] [humidity temperature] [humidity temperature]]")
}

func TestANewPartitionBeginsWithTheMappingOfItsTopic(t *testing.T) {
	r := newPartitionRig(t, "readings")
	r.conversion = tenfold
	r.readOn()
	r.log.Partition, r.conversion = 1, control.Conversion{}
	r.must(r.sealTopic(ones(1)...))
	expect.Equal(t, "the aggregates", r.aggregated(), "[temperature] 10")

	config := r.config(control.Job{Source: &script{}, Retries: 1})
	config.Log.Partition, config.Guard = 2, &logwriter.Guard{Keys: testenv.Must(trust.New(archives.Key(2).Public))}
	partition := partitionSystem().StartPartition(config)
	<-partition.Done()
	expect.Fault(t, partition.Err(), fault.Evidence, "not signed by a trusted key")
}

func TestATopicKeepsItsTextOfAPresetUntilAChangeIsAccepted(t *testing.T) {
	r := newPartitionRig(t, "readings")
	for i, program := range []string{".", ".temperature *= 10", ".temperature *= 100"} {
		r.conversion = control.Conversion{Decoding: &format.Decoding{Decode: format.DecodeJSON, Preset: &format.Preset{Name: "maker", Program: program}}, AcceptChange: i == 2}
		r.must(r.sealTopic(ones(i + 1)...))
	}
	expect.Equal(t, "the aggregates", r.aggregated(), "[temperature] 102")
}

func TestARegistryThatIsAwayMakesNoRejectAndAnUnknownSchemaStaysOne(t *testing.T) {
	r, values := newPartitionRig(t, "readings"), ones(4)
	for i, id := range []byte{1, 2, 1, 2} {
		values[i] = framed(id, values[i])
	}
	var second error
	r.conversion = control.Conversion{Decoding: &format.Decoding{Decode: format.DecodeAvro}, Registry: schemas(func(id registry.ID) error {
		return map[string]error{"2": second}[id.String()]
	})}
	second = errors.New("connection refused")
	expect.Fault(t, r.sealTopic(values...), fault.Unfinished, "sealing waits for schema 2: connection refused")
	r.expect("mapping 0", 0)
	second = registry.ErrUnknown
	r.readOn(values[:3]...)
	r.must(r.sealTopic(values[:3]...))
	second, r.state = nil, new(memstore.State)
	r.must(r.sealTopic(values...))
	r.expect("mapping 0, schema 1 from 0, a@2024T00 r0 0-2, rejects 1-1, schema 2 from 3, a@2024T00 r1 0-3", 4)

	r.conversion.Registry = nil
	expect.Fault(t, r.sealTopic(append(values, framed(1, values[0]), framed(3, "{}"))...), fault.Usage, "names schema 3", "schema-registry")
}

func TestMessagesThatYieldMuchAreRoutedInBoundedBatches(t *testing.T) {
	r, values, largest := newPartitionRig(t, "readings"), ones(12), 0
	r.conversion.Decoding = &format.Decoding{Decode: format.DecodeJSON, Program: `.padding = "x" * 600000`}
	status, err := r.run(control.Job{Source: &script{events: records(values...), batch: len(values)}, Hooks: control.Hooks{
		OnBatch: func(_ format.LogID, batch *record.Batch) { largest = max(largest, len(batch.Records)) },
	}})
	r.must(err)
	expect.Equal(t, "the records that are accepted, and the most in a batch", [2]int{int(status.Totals.Accepted), largest}, [2]int{12, 7})
}
