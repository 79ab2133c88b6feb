package verify

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/window"
)

const (
	// runBytes is the most that one read of a pack takes. A larger payload is streamed.
	runBytes = 4 << 20
	// screenedAtOnce is enough payloads to keep all lanes of the hash busy.
	screenedAtOnce = 256
)

var runBuffers = sync.Pool{New: func() any { return new([]byte) }}

// packCheck checks the payloads of one segment.
type packCheck struct {
	*run
	log     format.LogID
	name    string
	bytes   int64 // the size that the pack must have
	tasks   []rules.Task
	rules   *window.Rules
	profile *format.ProfileEntry // nil if rules is

	unfinished atomic.Int64 // how many runs of tasks are still being checked
	// flaws holds the entries whose payloads are not as sealed. They are reported only once the whole
	// pack is checked, since one edit can move many payloads.
	mu    sync.Mutex
	flaws map[*format.Entry]rules.Flaw
}

// start hands the tasks to the workers in runs of neighbors, which share a read.
func (p *packCheck) start(ctx context.Context) {
	var runs [][]rules.Task
	for rest := p.tasks; len(rest) > 0; {
		n, start := 1, rest[0].Payload.Offset
		for n < len(rest) && rest[n].Payload.Offset == end(rest[n-1].Entry) && end(rest[n].Entry)-start <= runBytes {
			n++
		}
		runs, rest = append(runs, rest[:n]), rest[n:]
	}
	p.unfinished.Store(int64(len(runs)))
	for _, tasks := range runs {
		p.workers.Go(func() error {
			if err := p.checkRun(ctx, tasks); err != nil {
				return err
			}
			p.advance(int64(len(tasks)))
			if p.unfinished.Add(-1) > 0 {
				return nil
			}
			return p.finish(ctx)
		})
	}
}

func end(e *format.Entry) int64 { return e.Payload.Offset + e.Payload.Bytes }

func (p *packCheck) checkRun(ctx context.Context, tasks []rules.Task) error {
	from := &loaded{Opener: p.payloads, pack: p.name, start: tasks[0].Payload.Offset}
	if size := end(tasks[len(tasks)-1].Entry) - from.start; size <= runBytes {
		buffer := runBuffers.Get().(*[]byte)
		defer runBuffers.Put(buffer)
		if int64(cap(*buffer)) < size {
			*buffer = make([]byte, min(2*size, runBytes))
		}
		var err error
		if from.data, err = archive.ReadRange(ctx, p.Catalog.Archive, p.name, from.start, (*buffer)[:size]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	sound := p.screen(from, tasks)
	for i, t := range tasks {
		if err := p.checkTask(ctx, from, t, sound[i]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// screen is the fast path. It checks the windows whose payloads are in memory, and reports which fit
// their entries.
func (p *packCheck) screen(from *loaded, tasks []rules.Task) []bool {
	sound := make([]bool, len(tasks))
	var jobs [screenedAtOnce]window.Job
	var owners [screenedAtOnce]int
	for i := 0; i < len(tasks) && p.rules != nil; {
		n, windows := 0, tasks[i].Rules(p.rules)
		for first := i; i < len(tasks) && n < len(jobs) && (i == first || tasks[i].Rules(p.rules) == windows); i++ {
			if payload, ok := from.bytes(tasks[i].Payload); ok && tasks[i].Window != nil {
				jobs[n], owners[n] = window.Job{Key: tasks[i].Window.Key, Payload: payload}, i
				n++
			}
		}
		windows.CheckMany(jobs[:n])
		for j, owner := range owners[:n] {
			sound[owner] = jobs[j].Err == nil && rules.Differences(tasks[owner].Entry, &jobs[j].Summary) == ""
		}
	}
	return sound
}

func (p *packCheck) checkTask(ctx context.Context, from rules.Opener, t rules.Task, sound bool) (err error) {
	var f rules.Flaw
	if sound {
		f, err = rules.CheckAmendment(ctx, from, t)
	} else {
		f, err = rules.CheckPayload(ctx, from, p.rules, t)
	}
	if err == nil && f.Kind == "" {
		return p.pipeline.CountConflicts(ctx, from, p.rules, p.log, t.Entry)
	}
	if f.Kind != finding.Altered && f.Kind != finding.Missing {
		p.pipeline.AddFlaw(p.log, t.Entry, f)
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flaws == nil {
		p.flaws = map[*format.Entry]rules.Flaw{}
	}
	p.flaws[t.Entry] = f
	return err
}

func (p *packCheck) finish(ctx context.Context) error {
	if p.filtered && len(p.flaws) == 0 {
		return nil
	}
	size, err := p.Catalog.Archive.Size(ctx, p.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		for _, t := range p.tasks {
			p.report.Add(rules.Flaw{Kind: finding.Missing, Cause: "the pack that holds the payload is gone"}.Finding(p.log, t.Entry))
		}
		return nil
	case err != nil || size == p.bytes && len(p.flaws) == 0:
		return err
	}
	return (&diagnosis{packCheck: p, size: size}).explain(ctx)
}

// loaded serves the payloads in one part of a pack from memory, and all others from its Opener.
type loaded struct {
	rules.Opener
	pack  string
	start int64
	data  []byte
}

func (l *loaded) bytes(p format.Payload) ([]byte, bool) {
	at := p.Offset - l.start
	if p.Path != l.pack || at < 0 || at+p.Bytes > int64(len(l.data)) {
		return nil, false
	}
	return l.data[at : at+p.Bytes], true
}

func (l *loaded) Open(ctx context.Context, p format.Payload) (io.ReadCloser, error) {
	if data, ok := l.bytes(p); ok {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return l.Opener.Open(ctx, p)
}
