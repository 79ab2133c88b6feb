package canon

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gowebpki/jcs"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// readings generates records of about 150 bytes with unsorted keys, half of them with UTC offsets.
func readings() *record.Chunk {
	values := make([]string, 2000)
	for i := range values {
		at := time.Unix(1704067200+int64(i)*7, 0).In(time.FixedZone("", i%2*3600))
		values[i] = fmt.Sprintf(
			`{"time":%q,"station":"berlin-%03d","temperature":%.1f,"humidity":%d,"pressure":%.2f,"windSpeed":%.1f,"quality":"checked","seq":%d}`,
			at.Format(time.RFC3339), i%20, float64(i*37%400)/10-10, i*13%100, 990+float64(i*71%4000)/100, float64(i*29%150)/10, i)
	}
	return chunkOf(values...)
}

// shuffledReadings has the keys of each record in another order.
func shuffledReadings() (records [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, m := range slices.Repeat(readings().Messages, 3) {
		members := bytes.Split(m.Value[1:len(m.Value)-1], []byte(","))
		random.Shuffle(len(members), reflect.Swapper(members))
		records = append(records, fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(", "))))
	}
	return records
}

func readingsProfile() profile.Profile {
	p := profile.Default()
	p.Aggregate = []string{"humidity", "temperature"}
	return p
}

func TestNoAllocationsPerRecord(t *testing.T) {
	chunk, d, checker := readings(), testenv.Must(NewDecoder(readingsProfile(), nil)), testenv.Must(NewChecker(readingsProfile()))
	var batch record.Batch
	var out []byte
	allocations := testing.AllocsPerRun(2, func() {
		d.Decode(chunk, 0, &batch)
		for i, r := range batch.Records {
			testenv.Must(checker.Check(batch.Data[r.Start : r.End-1]))
			out, _ = d.canon.appendGeneral(out[:0], chunk.Messages[i].Value, &envelope{})
		}
	})
	if allocations != 0 || len(batch.Records) != len(chunk.Messages) {
		t.Errorf("%v allocations for %d records", allocations, len(batch.Records))
	}
}

func TestUsualRecordsTakeTheFastPaths(t *testing.T) {
	c, checker := testenv.Must(New(readingsProfile(), nil)), testenv.Must(NewChecker(readingsProfile()))
	for i, m := range readings().Messages {
		_, appended := c.appendFast(nil, m.Value, &envelope{})
		line, _, _ := c.Append(nil, m.Value)
		checked := checker.checkFast(line)
		testenv.Must(checker.Check(line))
		if appended != (i > 0) || checked != (i > 0) {
			t.Fatalf("record %d, %s: appended %t, checked %t", i, m.Value, appended, checked)
		}
	}
}

func TestUsualRecordsHaveSpans(t *testing.T) {
	var batch record.Batch
	testenv.Must(NewDecoder(readingsProfile(), nil)).Decode(readings(), 0, &batch)
	checker := testenv.Must(NewChecker(readingsProfile()))
	for _, r := range batch.Records[1:] {
		line, spans := batch.Data[r.Start:r.End-1], batch.SpansOf(&r)
		testenv.Must(checker.Check(line))
		if len(spans) != 2*record.SpanBytes || !slices.EqualFunc([][]byte{spans.Value(0, line), spans.Value(1, line)}, checker.Values, bytes.Equal) {
			t.Fatalf("%s has the spans %v", line, spans)
		}
	}
}

func BenchmarkRecord(b *testing.B) {
	chunk, d, checker := readings(), testenv.Must(NewDecoder(readingsProfile(), nil)), testenv.Must(NewChecker(readingsProfile()))
	var batch record.Batch
	var out []byte
	d.Decode(chunk, 0, &batch)
	run := func(name string, each func(raw, line []byte)) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i = (i + 1) % len(batch.Records) {
				each(chunk.Messages[i].Value, batch.Data[batch.Records[i].Start:batch.Records[i].End-1])
			}
		})
	}
	run("append/fast", func(raw, _ []byte) { out, _, _ = d.canon.Append(out[:0], raw) })
	run("append/general", func(raw, _ []byte) { out, _ = d.canon.appendGeneral(out[:0], raw, &envelope{}) })
	run("append/jsontext", func(raw, _ []byte) {
		out = append(out[:0], raw...)
		testenv.Must(0, (*jsontext.Value)(&out).Canonicalize())
	})
	run("append/jcs", func(raw, _ []byte) { testenv.Must(jcs.Transform(raw)) })
	run("check/fast", func(_, line []byte) { testenv.Must(checker.Check(line)) })
	run("check/general", func(_, line []byte) { testenv.Must(0, checker.checkGeneral(line)) })
	run("extract", func(_, line []byte) { testenv.Must(0, checker.Extract(line)) })
}

func BenchmarkShuffledKeys(b *testing.B) {
	c, records := testenv.Must(New(readingsProfile(), nil)), shuffledReadings()
	var out []byte
	for _, raw := range records {
		out, _, _ = c.Append(out[:0], raw)
	}
	for i := 0; b.Loop(); i++ {
		out, _, _ = c.Append(out[:0], records[i%len(records)])
	}
}

func BenchmarkDecode(b *testing.B) {
	chunk, d := readings(), testenv.Must(NewDecoder(readingsProfile(), nil))
	var batch record.Batch
	for b.Loop() {
		d.Decode(chunk, 0, &batch)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(chunk.Messages)), "ns/record")
}
