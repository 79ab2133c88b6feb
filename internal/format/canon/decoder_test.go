package canon

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const registryPrefix = "\x00\x00\x00\x00\x07"

func chunkOf(values ...string) *record.Chunk {
	chunk := &record.Chunk{Next: int64(len(values))}
	for i, value := range values {
		chunk.Messages = append(chunk.Messages, record.Message{Offset: int64(i), Value: []byte(value)})
	}
	return chunk
}

func TestDecodeKafkaChunk(t *testing.T) {
	line := withValue(`1`)
	large := registryPrefix + strings.Repeat(" ", record.MaxBytes+1)
	chunk := chunkOf(line, registryPrefix+line, registryPrefix+"\x06433\x02", "Obj\x01\x04", registryPrefix+"{}", "", "", large, "\x00")
	chunk.Kafka, chunk.Next, chunk.Messages[6].Value = true, 12, nil
	got := record.Batch{Data: []byte("stale"), Rejects: make([]record.Reject, 1)}
	testenv.Must(NewDecoder(profile.Default(), nil)).Decode(chunk, 100, &got)
	for _, m := range chunk.Messages {
		clear(m.Value) // The batch must have its own copy.
	}

	at, size := record.Instant{Sec: 1704067200}, uint32(len(line)+1)
	want := record.Batch{
		Data:    []byte(line + "\n" + line + "\n"),
		Records: []record.Record{{Offset: 100, Time: at, End: size}, {Offset: 101, Time: at, Start: size, End: 2 * size}},
		Windows: []record.Key{{Station: "s", Start: at.Millis()}},
		Rejects: []record.Reject{
			{Offset: 102, Reason: record.SchemaEncoded, Data: []byte(registryPrefix + "\x06433\x02")},
			{Offset: 103, Reason: record.SchemaEncoded, Data: []byte("Obj\x01\x04")},
			{Offset: 104, Reason: record.NoStation, Data: []byte(registryPrefix + "{}")},
			{Offset: 105, Reason: record.NotJSON, Data: []byte{}},
			{Offset: 106, Reason: record.Tombstone},
			{
				Offset: 107, Reason: record.TooLarge, Data: []byte(large[:record.KeptPrefixBytes]),
				Oversize: &record.Oversize{Length: int64(len(large)), SHA256: sha256.Sum256([]byte(large))},
			},
			{Offset: 108, Reason: record.NotJSON, Data: []byte{0}},
		},
		Next: 112,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRejectsOfAFileKeepWhatItHeld(t *testing.T) {
	oversize := &record.Oversize{Length: 5 << 20, SHA256: [32]byte{1}}
	chunk := &record.Chunk{Messages: []record.Message{
		{Offset: 0, Line: 2, Value: []byte(`{"station":1}`), Origin: &record.Origin{Bytes: []byte("1;")}},
		{Offset: 1, Line: 3, Origin: &record.Origin{Reject: record.BadRow}},
		{Offset: 2, Line: 4, Origin: &record.Origin{Bytes: bytes.Repeat([]byte("x"), 9000), Oversize: oversize}},
		{Offset: 3, Line: 5, Value: []byte(registryPrefix + withValue(`1`))},
	}}
	var got record.Batch
	testenv.Must(NewDecoder(profile.Default(), nil)).Decode(chunk, 0, &got)
	want := []record.Reject{
		{Offset: 0, Line: 2, Reason: record.NoTime, Data: []byte("1;")},
		{Offset: 1, Line: 3, Reason: record.BadRow, Data: []byte{}},
		{Offset: 2, Line: 4, Reason: record.TooLarge, Data: bytes.Repeat([]byte("x"), record.KeptPrefixBytes), Oversize: oversize},
		{Offset: 3, Line: 5, Reason: record.NotJSON, Data: []byte(registryPrefix + withValue(`1`))},
	}
	if diff := cmp.Diff(want, got.Rejects); diff != "" {
		t.Error(diff)
	}
}

func TestKeyAndTimestampAreWrittenIntoTheRecord(t *testing.T) {
	p := profile.Default()
	p.StationField, p.StationFrom, p.TimeFrom = "meta.id", profile.FromKey, profile.FromTimestamp
	d := testenv.Must(NewDecoder(p, nil))
	const stamp = `"time":"1970-01-01T00:00:01.5Z"`
	for _, test := range []struct {
		kafka            bool
		key, value, want string
		timestamp        record.Millis
	}{
		{true, `a"b`, `{"z":1}`, `{"meta":{"id":"a\"b"},` + stamp + `,"z":1}`, 1500},
		{true, `k`, `{"time":[1e999],"meta":{"x":1,"id":5}}`, `{"meta":{"id":"k","x":1},` + stamp + `}`, 1500},
		{true, `k`, `{"time":9,"meta":{"id":5}}`, `{"meta":{"id":"k"},` + stamp + `}`, 1500},
		{false, `k`, `{"time":9,"meta":{"id":5}}`, `{"meta":{"id":5},"time":"1970-01-01T00:00:09Z"}`, 1500},
		{true, ``, `{"z":1}`, "no-station", 1500},
		{true, "\xff", `{"z":1}`, "bad-station", 1500},
		{true, `k`, `{"meta":3}`, "bad-station", 1500},
		{true, `k`, `{"z":1}`, "no-time", -1},
		{true, `k`, `{"z":1}`, "year-range", 1 << 62},
	} {
		m := record.Message{Key: []byte(test.key), Value: []byte(test.value), Timestamp: test.timestamp}
		var batch record.Batch
		d.Decode(&record.Chunk{Kafka: test.kafka, Messages: []record.Message{m, m}}, 0, &batch)
		got := string(batch.Data)
		for _, r := range batch.Rejects {
			got += string(r.Reason) + "\n"
		}
		if got != strings.Repeat(test.want+"\n", 2) {
			t.Errorf("%+v gave %s", test, got)
		}
	}
}

func TestWindowsAreNumberedInOrderOfAppearance(t *testing.T) {
	p := profile.Default()
	p.WindowMillis = 7000
	d := testenv.Must(NewDecoder(p, nil))
	var batch record.Batch
	testenv.Check(t, func(t *rapid.T) {
		var values []string
		var want []record.Key
		var numbers []int32
		for range rapid.IntRange(0, 60).Draw(t, "records") {
			name, second := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "station"), rapid.IntRange(-20, 20).Draw(t, "second")
			key := record.Key{Station: name, Start: record.Millis((second+70)/7*7-70) * 1000}
			if !slices.Contains(want, key) {
				want = append(want, key)
			}
			values = append(values, fmt.Sprintf(`{"station":%q,"time":%d}`, name, second))
			numbers = append(numbers, int32(slices.Index(want, key)))
		}
		d.Decode(chunkOf(values...), 0, &batch)
		if !slices.Equal(batch.Windows, want) || !slices.EqualFunc(batch.Records, numbers, func(r record.Record, n int32) bool { return r.Window == n }) {
			t.Fatalf("got %v and %v, want %v and %v", batch.Windows, batch.Records, want, numbers)
		}
	})
}

func TestInternedStationsAreBounded(t *testing.T) {
	p, index := profile.Default(), newWindowIndex()
	var batch record.Batch
	for i := range 2 * maxStations {
		if i%1000 == 0 {
			batch.Reset()
			index.reset()
		}
		index.place(&batch, fmt.Append(nil, i), 0, &p)
	}
	if len(index.stations) > maxStations+1000 {
		t.Errorf("%d stations are interned", len(index.stations))
	}
}
