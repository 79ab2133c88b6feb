package window

import (
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	// groupJobs is how many payloads are hashed together.
	groupJobs = 64
	// smallPayloadBytes is the size up to which a payload's tree is built along with others.
	smallPayloadBytes = 32 << 10
)

// Job is a payload for CheckMany, and then what CheckBytes would return for it.
type Job struct {
	Key     record.Key
	Payload []byte

	Summary Summary
	Err     error
}

// CheckMany is CheckBytes for each of jobs. It is faster from about eight payloads of similar
// size on, and more so for small ones, because it hashes them side by side.
func (r *Rules) CheckMany(jobs []Job) {
	w := r.acquire()
	defer r.release(w)
	g := &w.group
	for jobs := range slices.Chunk(jobs, groupJobs) {
		for i := range jobs {
			r.checkInGroup(w, &jobs[i])
			w.reset()
		}
		for i, root := range w.forest.Roots(g.leaves, g.sizes) {
			g.small[i].Summary.Content.Root = root
		}
		w.hasher.Sum(g.sums[:len(g.passed)], nil, g.payloads)
		for i, job := range g.passed {
			job.Summary.Payload = format.Payload{Bytes: int64(len(job.Payload)), SHA256: g.sums[i]}
		}
		g.reset()
	}
}

// group is the hashing that CheckMany has put off.
type group struct {
	passed   []*Job
	payloads [][]byte // of passed
	sums     [groupJobs]format.Hash

	small  []*Job
	leaves [][]byte // of small
	sizes  []int
}

func (g *group) reset() {
	g.passed, g.payloads = emptied(g.passed), emptied(g.payloads)
	g.small, g.leaves, g.sizes = emptied(g.small), emptied(g.leaves), g.sizes[:0]
}

// emptied returns s with no elements, and none that keep other memory alive.
func emptied[E any](s []E) []E {
	clear(s)
	return s[:0]
}

func (r *Rules) checkInGroup(w *worker, job *Job) {
	small := len(job.Payload) <= smallPayloadBytes
	c := cursor{rules: r, worker: w, unread: job.Payload}
	job.Summary = Summary{}
	job.Err = c.countAll(job.Key, func([]byte) {
		if !small {
			w.hashLeaves()
		}
	})
	if job.Err != nil {
		return
	}
	job.Summary.Content = w.summary.Content
	job.Summary.Content.Aggregates = w.aggregates()
	g := &w.group
	g.passed, g.payloads = append(g.passed, job), append(g.payloads, job.Payload)
	if small {
		g.small, g.leaves, g.sizes = append(g.small, job), append(g.leaves, w.leaves...), append(g.sizes, len(w.leaves))
	} else {
		job.Summary.Content.Root = w.tree.Root()
	}
}
