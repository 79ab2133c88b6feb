package window

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func testProfile() profile.Profile {
	p := profile.Default()
	p.Aggregate, p.Drop, p.Missing = []string{"temperature"}, []string{"received"}, []string{"-999"}
	return p
}

var (
	rules   = testenv.Must(NewRules(testProfile()))
	testKey = record.Key{Station: "s", Start: -7200_000} // the last window before 1970
)

// reading returns a source record of testKey's window.
func reading(millis, temperature, padding int) string {
	return fmt.Sprintf(`{"time":%de-3,"temperature":%d,"station":"s","note":"%s"}`, int(testKey.Start)+millis, temperature, strings.Repeat("x", padding))
}

func decode(records ...string) *record.Batch {
	var chunk record.Chunk
	for i, raw := range records {
		chunk.Messages = append(chunk.Messages, record.Message{Offset: int64(i), Value: []byte(raw)})
	}
	var batch record.Batch
	testenv.Must(canon.NewDecoder(testProfile(), nil)).Decode(&chunk, 0, &batch)
	return &batch
}

func allOf(batch *record.Batch) []int32 {
	picks := make([]int32, len(batch.Records))
	for i := range picks {
		picks[i] = int32(i)
	}
	return picks
}

func bufferOf(records ...string) *Buffer {
	b, batch := new(Buffer), decode(records...)
	for picks := range slices.Chunk(allOf(batch), 1+len(records)/3) {
		b.Add(batch, picks)
	}
	return b
}

func seal(b *Buffer, previous []byte) (Summary, []byte) {
	var out bytes.Buffer
	return testenv.Must(rules.Seal(b, iotest.HalfReader(bytes.NewReader(previous)), &out)), out.Bytes()
}

func payloadOf(records ...string) []byte {
	_, payload := seal(bufferOf(records...), nil)
	return payload
}

// referenceSeal is the reference implementation of Seal. It leaves out the aggregates.
func referenceSeal(records []string) (s Summary, payload []byte) {
	batch := decode(records...)
	text := func(r record.Record) []byte { return batch.Data[r.Start:r.End] }
	slices.SortFunc(batch.Records, func(a, b record.Record) int { return bytes.Compare(text(a), text(b)) })
	distinct := slices.CompactFunc(batch.Records, func(a, b record.Record) bool { return bytes.Equal(text(a), text(b)) })
	slices.SortStableFunc(distinct, func(a, b record.Record) int { return a.Time.Time().Compare(b.Time.Time()) })
	var leaves []format.Entry
	for i, r := range distinct {
		payload, leaves = append(payload, text(r)...), append(leaves, format.Entry{Raw: batch.Data[r.Start : r.End-1]})
		if i > 0 && r.Time == distinct[i-1].Time {
			s.Content.Conflicts++
		}
	}
	s.Content.Records, s.Content.Root = int64(len(distinct)), format.Tree{}.Extend(leaves).Root()
	s.Payload = format.Payload{Bytes: int64(len(payload)), SHA256: tlog.Hash(sha256.Sum256(payload))}
	return s, payload
}

type failer interface{ Fatalf(string, ...any) }

// checkEveryWay seals old and then fresh through every API that can, and checks each result.
func checkEveryWay(t failer, old, fresh []string) {
	all := slices.Concat(old, fresh)
	want, wantPayload := referenceSeal(all)
	same := func(way string, got Summary, payload []byte) {
		if want.Content.Aggregates == nil {
			want.Content.Aggregates = got.Content.Aggregates
		}
		if !reflect.DeepEqual(got, want) || !bytes.Equal(payload, wantPayload) {
			t.Fatalf("%s gave %+v\n%.2000s\nwant %+v\n%.2000s", way, got, payload, want, wantPayload)
		}
	}
	got, payload := seal(bufferOf(all...), nil)
	same("Seal", got, payload)

	// Without ties, the payload's own records are in order.
	if sorted := bufferOf(strings.Split(strings.TrimSpace(string(payload)), "\n")...); sorted.InOrder() != (want.Content.Conflicts == 0) {
		t.Fatalf("with %d conflicts, InOrder is %t", want.Content.Conflicts, sorted.InOrder())
	} else if sorted.InOrder() {
		got, reader, err := rules.SealInOrder(sorted)
		same("SealInOrder", testenv.Must(got, err), testenv.Must(io.ReadAll(iotest.HalfReader(reader))))
	}

	previous, b := payloadOf(old...), bufferOf(fresh...)
	got, payload = seal(b, previous)
	same("a revision", got, payload)

	testenv.Must(0, rules.Prune(b, bytes.NewReader(previous)))
	if b.Bytes() != int64(len(wantPayload)-len(previous)) || b.Len() != int(want.Content.Records)-bytes.Count(previous, []byte("\n")) {
		t.Fatalf("Prune left %d records of %d bytes", b.Len(), b.Bytes())
	}
	got, payload = seal(b, previous)
	same("a pruned revision", got, payload)
	b.Release()

	var out bytes.Buffer
	got = testenv.Must(Union(rules, []io.Reader{bytes.NewReader(previous), bytes.NewReader(payloadOf(fresh...)), bytes.NewReader(previous)}, &out))
	same("Union", got, out.Bytes())

	var lines []byte
	for line, err := range rules.Lines(bytes.NewReader(payload)) {
		lines = append(append(lines, testenv.Must(line, err).Text...), '\n')
	}
	same("Check and Lines", testenv.Must(rules.Check(testKey, iotest.DataErrReader(bytes.NewReader(payload)))), lines)
	same("CheckBytes", testenv.Must(rules.CheckBytes(testKey, payload)), payload)
	jobs := []Job{{Key: testKey, Payload: payload}}
	rules.CheckMany(jobs)
	same("CheckMany", testenv.Must(jobs[0].Summary, jobs[0].Err), payload)
}

var readings = rapid.Custom(func(t *rapid.T) string {
	return reading(500*rapid.IntRange(0, 30).Draw(t, "step"), rapid.IntRange(-2, 2).Draw(t, "temperature"), rapid.SampledFrom([]int{0, 70, 600}).Draw(t, "padding"))
})

func TestPayloadDependsOnlyOnTheSetOfRecords(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		checkEveryWay(t, rapid.SliceOfN(readings, 0, 30).Draw(t, "old"), rapid.SliceOfN(readings, 1, 80).Draw(t, "fresh"))
	})
}

func TestSealingInOrderMatchesSeal(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		var records []string
		millis := 0
		for _, step := range rapid.SliceOfN(rapid.IntRange(-1, 400), 1, 60).Draw(t, "steps") {
			millis = max(0, millis+step)
			records = append(records, reading(millis, step*37%2000-999, rapid.SampledFrom([]int{0, 0, 70, 600, 70_000}).Draw(t, "padding")))
		}
		b, parsed := bufferOf(records...), new(Buffer)
		for at, line := range b.All() {
			parsed.AddLine(at, line) // This leaves the spans behind.
		}
		wider := rules.With(rapid.SampledFrom([][]string{nil, {"a"}}).Draw(t, "further fields"))
		var wantPayload, payload bytes.Buffer
		want := testenv.Must(wider.Seal(parsed, nil, &wantPayload))
		if !b.InOrder() {
			return
		}
		got, reader, err := wider.SealInOrder(b)
		testenv.Must(io.Copy(&payload, testenv.Must(reader, err)))
		if !reflect.DeepEqual(got, want) || !bytes.Equal(payload.Bytes(), wantPayload.Bytes()) || b.Len() != 0 {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestSealManyMatchesSeal(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		wider := rules.With(rapid.SampledFrom([][]string{nil, {"a"}}).Draw(t, "further fields"))
		windows := rapid.SliceOfN(rapid.SliceOfN(readings, 0, 40), 1, 24).Draw(t, "windows")
		buffers, got, want := make([]Buffer, len(windows)), make([]Summary, len(windows)), make([]Summary, len(windows))
		var payloads, wantPayloads bytes.Buffer
		for i, records := range windows {
			buffers[i] = *bufferOf(records...)
			want[i] = testenv.Must(wider.Seal(&buffers[i], nil, &wantPayloads))
		}
		testenv.Must(io.Copy(&payloads, testenv.Must(wider.SealMany(buffers, got))))
		if !reflect.DeepEqual(got, want) || !bytes.Equal(payloads.Bytes(), wantPayloads.Bytes()) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestWindowOfManyBlocks(t *testing.T) {
	var old, fresh []string
	for i := range 2500 {
		old, fresh = append(old, reading(i*7919%2500*2, 1, 60)), append(fresh, reading(i*3, 1, 60))
	}
	checkEveryWay(t, old, fresh)
}

func TestLargestRecords(t *testing.T) {
	padding := record.MaxBytes + 1 - len(payloadOf(reading(0, 1, 0)))
	checkEveryWay(t, []string{reading(0, 1, padding), reading(1000, 1, 0)}, []string{reading(0, 2, padding), reading(0, 3, blockBytes)})
}

func TestFormatV1Vectors(t *testing.T) {
	read := func(name string) string {
		return string(testenv.Must(os.ReadFile("../testdata/format-v1/" + name + ".ndjson")))
	}
	p, batch := testProfile(), decode(slices.Collect(strings.Lines(read("input")))...)
	var checkpoints, payloads bytes.Buffer
	for _, revision := range []struct {
		picks  []int32
		number int64
	}{{[]int32{0, 1, 2, 5}, 0}, {[]int32{4, 6}, 0}, {[]int32{3, 11}, 0}, {[]int32{9}, 0}, {[]int32{7, 8}, 0}, {[]int32{0, 1, 2, 5, 10}, 1}, {[]int32{12}, 0}} {
		var b Buffer
		b.Add(batch, revision.picks)
		summary, key := testenv.Must(rules.Seal(&b, nil, &payloads)), batch.Windows[batch.Records[revision.picks[0]].Window]
		w := format.Window{
			Key: key, End: p.WindowEnd(key.Start), Topic: "files", Revision: revision.number, Content: summary.Content,
			OffsetStart: int64(slices.Min(revision.picks)), OffsetEnd: int64(slices.Max(revision.picks)),
		}
		fmt.Fprintf(&checkpoints, "%s\n", w.Entry(summary.Payload).Raw)
	}
	if checkpoints.String() != read("checkpoints") || payloads.String() != read("payloads") {
		t.Errorf("got\n%s\n%s", &checkpoints, &payloads)
	}
}

type brokenWriter struct{ err error }

func (w brokenWriter) Write([]byte) (int, error) { return 0, w.err }

func TestFailuresOfInputAndOutputAreNoViolations(t *testing.T) {
	payload, b := payloadOf(reading(0, 1, 0), reading(1, 1, 0)), bufferOf(reading(0, 1, 0), reading(0, 1, 0), reading(5, 1, 0))
	cut := func() io.Reader {
		return io.MultiReader(bytes.NewReader(payload[:len(payload)-9]), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	errorOf := func(_ Summary, err error) error { return err }
	for name, err := range map[string]error{
		"Check":       errorOf(rules.Check(testKey, cut())),
		"Seal":        errorOf(rules.Seal(b, cut(), io.Discard)),
		"Seal's out":  errorOf(rules.Seal(b, nil, brokenWriter{io.ErrUnexpectedEOF})),
		"Union":       errorOf(Union(rules, []io.Reader{bytes.NewReader(payload), cut()}, io.Discard)),
		"Union's out": errorOf(Union(rules, []io.Reader{bytes.NewReader(payload)}, brokenWriter{io.ErrUnexpectedEOF})),
		"Prune":       rules.Prune(b, cut()),
	} {
		if _, violated := errors.AsType[*Violation](err); violated || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if b.Len() != 3 {
		t.Errorf("the buffer has %d records left of 3", b.Len())
	}
}

func TestBufferKeepsOrderOfArrival(t *testing.T) {
	late, early := reading(9, 1, 300), reading(1, 1, 0)
	b := bufferOf(late, early, early)
	testenv.Must(0, rules.Prune(b, nil))
	var copied Buffer
	var got []byte
	for at, line := range b.All() {
		copied.AddLine(at, line)
		got = append(got, line...)
	}
	if want := decode(late, early).Data; !bytes.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
	b.Release()
	if b.Len() != 0 || b.Bytes() != 0 {
		t.Errorf("a released buffer has %d records", b.Len())
	}
	if _, payload := seal(&copied, nil); !bytes.Equal(payload, payloadOf(early, late)) {
		t.Errorf("the copy sealed to %s", payload)
	}
}
