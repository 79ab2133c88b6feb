package window

import (
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	// GroupSize is how many payloads are hashed together.
	GroupSize = 64
	// SmallPayloadBytes is the size up to which a payload's tree is built along with others.
	SmallPayloadBytes = 32 << 10
)

// Job is one payload for CheckMany, which fills in Summary and Err.
type Job struct {
	Key     record.Key
	Payload []byte

	Summary Summary
	Err     error
}

// CheckMany does the work of CheckBytes for each job, but hashes the payloads in parallel lanes. It
// is faster for about eight or more payloads of similar size, especially small ones.
func (r *Rules) CheckMany(jobs []Job) {
	w := r.acquire()
	defer r.release(w)
	for jobs := range slices.Chunk(jobs, GroupSize) {
		for i := range jobs {
			r.checkInGroup(w, &jobs[i])
			w.reset()
		}
		w.hashGroup()
	}
}

// SealMany is the fast path of Seal for first revisions whose buffers hold at most SmallPayloadBytes each. It fills in
// their summaries, and returns their payloads, one after another. The buffers are left empty.
func (r *Rules) SealMany(buffers []Buffer, summaries []Summary) (io.Reader, error) {
	w := r.acquire()
	defer r.release(w)
	var payloads Buffer
	for i := range buffers {
		b := &buffers[i]
		if payloads.tail == nil || int64(len(payloads.tail.data)-payloads.tail.lines) < b.bytes {
			payloads.link(newChunk(max(1, bytesOf(buffers[i:], 1<<maxChunkBits))))
		}
		payload, err := w.writeSorted(b, payloads.tail)
		if err != nil {
			w.group.reset()
			return nil, err
		}
		b.Release()
		w.addToGroup(&summaries[i], payload)
		w.reset()
	}
	w.hashGroup()
	return &chunkReader{chunk: payloads.head}, nil
}

// bytesOf returns the size of all lines in buffers, or most if that is less.
func bytesOf(buffers []Buffer, most int) (bytes int) {
	for i := 0; i < len(buffers) && bytes < most; i++ {
		bytes += int(buffers[i].bytes)
	}
	return min(bytes, most)
}

// writeSorted counts the distinct records of b, appends them to the lines of out, and returns that payload.
func (w *worker) writeSorted(b *Buffer, out *chunk) ([]byte, error) {
	start := out.lines
	w.order.sort(b)
	for _, p := range w.order.places {
		t, line, spans := w.order.chunks[p.chunk].read(int(p.slotEnd))
		text := out.data[out.lines:][:len(line)-1]
		out.lines += copy(out.data[out.lines:], line)
		if err := w.findValues(line[:len(text)], spans); err != nil {
			return nil, err
		}
		w.count(t, text, w.checker.Values)
	}
	return out.data[start:out.lines], nil
}

// group collects payloads that have been counted, and the leaves of the small ones, to hash them together.
type group struct {
	summaries []*Summary
	payloads  [][]byte // of summaries
	sums      []format.Hash

	small  []*Summary
	leaves [][]byte // of small
	sizes  []int
}

func (g *group) reset() {
	g.summaries, g.payloads = emptied(g.summaries), emptied(g.payloads)
	g.small, g.leaves, g.sizes = emptied(g.small), emptied(g.leaves), g.sizes[:0]
}

// addToGroup fills in summary for the payload that w has just counted, except for what hashGroup adds.
// Either all of its leaves are in w's tree, or none is.
func (w *worker) addToGroup(summary *Summary, payload []byte) {
	*summary = Summary{Payload: format.Payload{Bytes: int64(len(payload))}, Content: w.summary.Content}
	summary.Content.Aggregates = w.aggregates()
	g := &w.group
	g.summaries, g.payloads = append(g.summaries, summary), append(g.payloads, payload)
	if len(w.leaves) > 0 {
		g.small, g.leaves, g.sizes = append(g.small, summary), append(g.leaves, w.leaves...), append(g.sizes, len(w.leaves))
	} else {
		summary.Content.Root = w.tree.Root()
	}
}

// hashGroup completes the summaries in the group, and empties it.
func (w *worker) hashGroup() {
	g := &w.group
	for i, root := range w.forest.Roots(g.leaves, g.sizes) {
		g.small[i].Content.Root = root
	}
	g.sums = slices.Grow(g.sums[:0], len(g.payloads))[:len(g.payloads)]
	w.hasher.Sum(g.sums, nil, g.payloads)
	for i, summary := range g.summaries {
		summary.Payload.SHA256 = g.sums[i]
	}
	g.reset()
}

// emptied truncates s. It clears the elements first, so that they keep no memory alive.
func emptied[E any](s []E) []E {
	clear(s)
	return s[:0]
}

func (r *Rules) checkInGroup(w *worker, job *Job) {
	small := len(job.Payload) <= SmallPayloadBytes
	c := cursor{rules: r, worker: w, unread: job.Payload}
	job.Summary = Summary{}
	job.Err = c.countAll(job.Key, func([]byte) {
		if !small {
			w.hashLeaves()
		}
	})
	if job.Err == nil {
		w.addToGroup(&job.Summary, job.Payload)
	}
}
