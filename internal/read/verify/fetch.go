package verify

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"iter"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
)

// Bounds on the segments that are read ahead of the walk. A larger one is read alone.
const aheadSegments = 16

var aheadBytes = int64(min(runtime.GOMAXPROCS(0), 8)) * 8 << 20

// listSegments returns the numbers of a log's segments. It asks again for those that seem
// to be missing, since a listing may skip a segment that is created while it runs.
func listSegments(ctx context.Context, log archive.Log) ([]int64, error) {
	listed, err := log.Numbers(ctx, 0)
	if err != nil {
		return nil, err
	}
	numbers, next := make([]int64, 0, len(listed)), int64(0)
	for _, n := range listed {
		for ; next < n; next++ {
			if _, err := log.Archive.Size(ctx, log.ID.SegmentName(next)); errors.Is(err, fs.ErrNotExist) {
				break
			} else if err != nil {
				return nil, err
			}
			numbers = append(numbers, next)
		}
		numbers, next = append(numbers, n), n+1
	}
	return numbers, nil
}

// fetched is a segment that was read, parsed and checked by itself.
type fetched struct {
	number int64
	size   int64 // of the object
	// If err is nil, segment is set, unless the filter skipped it because of its header.
	segment      *format.Segment
	header       format.Header
	signature    error
	fingerprints []uint64 // of the ledger items of the selected windows
	digest       digested
	err          error
	data         []byte // of a damaged segment
}

// fetchAll yields the segments in order, and works on several at once. Length is that of a window. If
// it is not 0, fetchAll skips the segments in which the filter selects nothing.
func (r *run) fetchAll(parent context.Context, log archive.Log, numbers []int64, length time.Duration) iter.Seq[*fetched] {
	return func(yield func(*fetched) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(parent)
		defer cancel()
		var queue []chan *fetched
		room, turn := semaphore.NewWeighted(aheadBytes), make(chan struct{})
		close(turn)
		for len(numbers) > 0 || len(queue) > 0 {
			for ; len(numbers) > 0 && len(queue) < aheadSegments; numbers = numbers[1:] {
				f, result, mine, next := &fetched{number: numbers[0]}, make(chan *fetched, 1), turn, make(chan struct{})
				queue, turn = append(queue, result), next
				running.Go(func() {
					wanted := r.measure(ctx, log, f, length)
					// Memory is reserved in order. Otherwise later segments could use up what the next
					// one needs.
					<-mine
					if err := room.Acquire(ctx, min(f.size, aheadBytes)); err != nil {
						f.size, f.err, wanted = 0, err, false
					}
					close(next)
					if wanted {
						r.fetch(ctx, log, f, length > 0)
					}
					result <- f
				})
			}
			f := <-queue[0]
			queue = queue[1:]
			if !yield(f) {
				return
			}
			room.Release(min(f.size, aheadBytes))
		}
	}
}

// measure sets f's size, and reports whether it is to be read.
func (r *run) measure(ctx context.Context, log archive.Log, f *fetched, length time.Duration) bool {
	if length > 0 {
		header, err := log.Header(ctx, f.number)
		if err == nil {
			f.header = header
			if !r.Filter.MayMatch(header.Span, length) {
				return false
			}
		}
	}
	size, err := log.Archive.Size(ctx, log.ID.SegmentName(f.number))
	if err == nil && size > format.MaxSegmentBytes {
		err = archive.Damaged(log.ID.SegmentName(f.number), "has %d bytes, more than the format allows", size)
	}
	f.err = err
	if err == nil {
		f.size = size
	}
	return err == nil
}

func (r *run) fetch(ctx context.Context, log archive.Log, f *fetched, maySkip bool) {
	data, err := archive.ReadRange(ctx, log.Archive, log.ID.SegmentName(f.number), 0, make([]byte, f.size))
	f.err = err
	if err != nil {
		return
	}
	if maySkip && f.header.Span != nil && r.Filter.Station != "" && !bytes.Contains(data, format.StationText(r.Filter.Station)) {
		return
	}
	if f.segment, f.err = log.Parse(f.number, data); f.err != nil {
		f.data = data
		return
	}
	f.header = f.segment.Header
	_, f.signature = r.keys.Open(f.header.Head.Note)
	if !r.filtered {
		f.digest = digest(f.segment)
	}
	for i := range f.segment.Entries {
		if entry := &f.segment.Entries[i]; entry.Window != nil && r.selects(entry) {
			f.fingerprints = append(f.fingerprints, entryFingerprint(log.ID, entry))
		}
	}
}

// selects reports whether the run is to check e.
func (r *run) selects(e *format.Entry) bool {
	return !r.filtered || e.Window != nil && r.Filter.Matches(e.Window)
}
