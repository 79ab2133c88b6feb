package logwriter_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

var byLines = cmp.Transformer("lines", func(buffer *window.Buffer) (lines []string) {
	for t, line := range buffer.All() {
		lines = append(lines, fmt.Sprint(t, string(line)))
	}
	return lines
})

func exampleSnapshot() *logwriter.Snapshot {
	s := &logwriter.Snapshot{Next: 9, Rejects: []record.Reject{
		{Offset: 7, Reason: record.NotJSON, Data: []byte("\xff")}, {Offset: 8, Reason: record.Tombstone},
	}}
	for i, key := range []record.Key{firstWindow("a"), {Station: "Zürich", Start: -7_200_000}} {
		open := logwriter.OpenWindow{Key: key, Buffer: new(window.Buffer)}
		open.History = planner.History{First: int64(1 + i), Last: int64(5 + i), Records: 3, Opened: 1000, Touched: 2000}
		for n := range 2 {
			open.Buffer.AddLine(record.Instant{Sec: int64(key.Start / 1000), Nsec: int32(n)}, fmt.Appendf(nil, "{\"n\":%d}\n", n))
		}
		s.Windows = append(s.Windows, open)
	}
	return s
}

func (r *rig) expectSnapshot(settled int64, want *logwriter.Snapshot, wantErr bool) {
	r.t.Helper()
	got, err := r.LoadSnapshot(logwriter.Tip{Settled: settled})
	if diff := cmp.Diff(want, got, byLines); diff != "" || (err != nil) != wantErr {
		r.t.Fatalf("the error is %v; the snapshot (-want +got):\n%s", err, diff)
	}
}

func TestASnapshotComesBackWithRevisionsCommittedSince(t *testing.T) {
	r, s := newRig(t), exampleSnapshot()
	r.must(r.SaveSnapshot(s))
	r.expectSnapshot(0, s, false)
	r.seal("a", 0)
	s.Windows[0].Latest = planner.Latest{Revisions: 1, PayloadBytes: r.revision("a").Payload.Bytes}
	r.expectSnapshot(s.Next-1, s, false)
}

func TestWithoutANewerSnapshotReadingResumesAtSettled(t *testing.T) {
	r, s := newRig(t), exampleSnapshot()
	r.expectSnapshot(3, &logwriter.Snapshot{Next: 3}, false)
	r.must(r.SaveSnapshot(s))
	for _, settled := range []int64{s.Next, s.Next + 1} {
		r.expectSnapshot(settled, &logwriter.Snapshot{Next: settled}, false)
	}
}

func TestADamagedSnapshotIsReportedAndNotUsed(t *testing.T) {
	r := newRig(t)
	scope := "log/" + r.Log.Origin()
	r.must(r.SaveSnapshot(exampleSnapshot()))
	var whole []byte
	r.must(r.State.LoadSnapshot(scope, func(saved io.Reader) (err error) {
		whole, err = io.ReadAll(saved)
		return err
	}))
	damaged := [][]byte{
		{18, 2, 0, 1}, // a station of length -1
		{18, 2, 0, 0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f}, // a station too long to allocate
		{18, 0, 2, 2, 'x'}, // a reject that is not JSON
	}
	for length := range whole {
		damaged = append(damaged, whole[:length])
	}
	for _, data := range damaged {
		r.must(r.State.SaveSnapshot(scope, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		}))
		r.expectSnapshot(1, &logwriter.Snapshot{Next: 1}, true)
	}
}
