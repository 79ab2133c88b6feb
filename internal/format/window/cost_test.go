//go:build !race

// The race detector makes sync.Pool drop things at random, so these tests would count its allocations.

package window

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// weather generates records of about 150 bytes.
func weather(n int) *record.Batch {
	records := make([]string, n)
	for i := range records {
		records[i] = fmt.Sprintf(
			`{"time":%d,"station":"s","temperature":%.1f,"humidity":%d,"pressure":%.2f,"windSpeed":%.1f,"quality":"checked by sensor","seq":%d}`,
			i*7200/n-7200, float64(i*37%400)/10-10, i*13%100, 990+float64(i*71%4000)/100, float64(i*29%150)/10, i)
	}
	return decode(records...)
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestOnlyTheAggregatesAreAllocated(t *testing.T) {
	batch := weather(1000)
	picks := allOf(batch)
	var b Buffer
	var out bytes.Buffer
	for name, work := range []func(){
		func() { out.Reset(); b.Add(batch, picks); testenv.Must(rules.Seal(&b, nil, &out)); b.Release() },
		func() { testenv.Must(rules.CheckBytes(testKey, out.Bytes())) },
	} {
		if n := testing.AllocsPerRun(20, work); n > 1 {
			t.Errorf("case %d: %v allocations for a window of 1,000 records", name, n)
		}
	}
}

func TestBuffersTakeLittleMoreThanTheirLines(t *testing.T) {
	batch := weather(1)
	for _, test := range []struct{ buffers, records, bytesPerRecord int }{{20000, 1, 370}, {1, 50000, 190}} {
		got := allocatedBy(func() {
			buffers := make([]Buffer, test.buffers)
			for i := range test.buffers * test.records {
				buffers[i%test.buffers].Add(batch, []int32{0})
			}
		}) / uint64(test.buffers*test.records)
		if got > uint64(test.bytesPerRecord) {
			t.Errorf("%+v: %d bytes per record of %d", test, got, len(batch.Data))
		}
	}
}

// generatedPayload makes up its lines as they are read.
type generatedPayload struct {
	next, lines int32
	bytes.Buffer
}

func (g *generatedPayload) Read(p []byte) (int, error) {
	for ; g.Len() < len(p) && g.next < g.lines; g.next++ {
		g.WriteString(`{"station":"s","temperature":1.5,"time":"`)
		g.Write(canon.AppendTime(g.AvailableBuffer(), record.Instant{Sec: -1, Nsec: g.next}))
		g.WriteString("\"}\n")
	}
	return g.Buffer.Read(p)
}

func TestPreviousRevisionIsStreamed(t *testing.T) {
	const lines = 500_000
	b := bufferOf(reading(0, 1, 0))
	var summary Summary
	got := allocatedBy(func() { summary = testenv.Must(rules.Seal(b, &generatedPayload{lines: lines}, io.Discard)) })
	if summary.Content.Records != lines+1 || got > uint64(summary.Payload.Bytes/5) {
		t.Errorf("allocated %d bytes for %d records of %d bytes", got, summary.Content.Records, summary.Payload.Bytes)
	}
}

func BenchmarkWindow(b *testing.B) {
	for _, size := range []int{12, 1000} {
		batch := weather(size)
		sorted, shuffled := allOf(batch), allOf(batch)
		random := rand.New(rand.NewPCG(1, 2))
		var buffer Buffer
		var out bytes.Buffer
		seal := func(picks []int32) {
			out.Reset()
			buffer.Add(batch, picks)
			testenv.Must(rules.Seal(&buffer, nil, &out))
			buffer.Release()
		}
		seal(sorted)
		payload := bytes.Clone(out.Bytes())
		jobs := slices.Repeat([]Job{{Key: testKey, Payload: payload}}, 32)
		run := func(name string, windows int, work func()) {
			b.Run(fmt.Sprintf("records=%d/%s", size, name), func(b *testing.B) {
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*windows*size), "ns/record")
			})
		}
		run("seal", 1, func() { seal(sorted) })
		run("seal-parsing", 1, func() {
			out.Reset()
			for _, r := range batch.Records {
				buffer.AddLine(r.Time, batch.Data[r.Start:r.End])
			}
			testenv.Must(rules.Seal(&buffer, nil, &out))
			buffer.Release()
		})
		run("seal-in-order", 1, func() {
			buffer.Add(batch, sorted)
			_, reader, err := rules.SealInOrder(&buffer)
			testenv.Must(io.Copy(io.Discard, testenv.Must(reader, err)))
		})
		if len(payload) <= SmallPayloadBytes {
			buffers, summaries := make([]Buffer, GroupSize), make([]Summary, GroupSize)
			run("seal-many", GroupSize, func() {
				for i := range buffers {
					buffers[i].Add(batch, sorted)
				}
				testenv.Must(io.Copy(io.Discard, testenv.Must(rules.SealMany(buffers, summaries))))
			})
		}
		run("seal-shuffled", 1, func() {
			random.Shuffle(size, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			seal(shuffled)
		})
		run("check", 1, func() { testenv.Must(rules.CheckBytes(testKey, payload)) })
		run("check-many", len(jobs), func() { rules.CheckMany(jobs) })
	}
}
