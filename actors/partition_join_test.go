package actors

import (
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

type listedChunks struct{ left []*record.Chunk }

func (l *listedChunks) Read(context.Context) (chunk *record.Chunk, _ error) {
	if len(l.left) == 0 {
		return nil, io.EOF
	}
	chunk, l.left = l.left[0], l.left[1:]
	return chunk, nil
}

func (*listedChunks) Close() error { return nil }

func TestJoinedChunksAreTheSourcesAndNeverWaitForRecords(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		var reader listedChunks
		var next, held int64
		var pauses, ends []int64 // offsets at which the source had nothing more, and at which a result ended
		for _, size := range rapid.SliceOfN(rapid.IntRange(1, 3), 0, 12).Draw(t, "sizes") {
			chunk := &record.Chunk{End: 1000, Release: func() { held-- }}
			for range size {
				chunk.Messages, next = append(chunk.Messages, record.Message{Offset: next}), next+1
			}
			switch chunk.Next = next; rapid.IntRange(0, 5).Draw(t, "backlog") {
			case 0:
				chunk.End, pauses = next, append(pauses, next)
			case 1:
				chunk.CaughtUp, pauses = time.Unix(1, 0), append(pauses, next)
			}
			reader.left, held = append(reader.left, chunk), held+1
		}
		joiner, read := chunkJoiner{reader: &reader}, int64(0)
		var space []record.Message
		for {
			chunk, err := joiner.read(context.Background(), rapid.IntRange(1, maxJoinedChunks).Draw(t, "most"), &space)
			if err != nil {
				break
			}
			for _, m := range chunk.Messages {
				if read++; m.Offset != read-1 {
					t.Fatalf("message %d has offset %d", read-1, m.Offset)
				}
			}
			ends = append(ends, chunk.Next)
			if chunk.Next != read {
				t.Fatalf("after %d messages, Next is %d", read, chunk.Next)
			}
			chunk.Release()
		}
		if read != next || held != 0 || slices.ContainsFunc(pauses, func(pause int64) bool { return !slices.Contains(ends, pause) }) {
			t.Fatalf("read %d of %d messages and held %d chunks; results ended at %v, and the source paused at %v", read, next, held, ends, pauses)
		}
	})
}
