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

// group collects the payloads and leaves that CheckMany hashes together after checking them.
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

// emptied truncates s. It clears the elements first, so that they keep no memory alive.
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
