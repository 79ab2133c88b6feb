package web

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"sync"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// The patrol's pace. An object costs one request for its size, so a long archive is not hurried through.
const (
	newCommitsPerPoll = 500
	oldCommitsPerPoll = 2
	recheckEvery      = 5 * time.Second
	maxFlaws          = 20
)

// patrol looks for damage that listing the logs does not show. It sees that each segment and pack is there and that
// the pack has its size: at once if they are new, and from then on in turn. It also keeps the damage on which requests
// have come, until that is mended.
type patrol struct {
	mu    sync.Mutex
	flaws map[string]flaw // by the object's name
	// examined counts the commits that have been looked at once, since the removal at the given place in the register.
	examined int
	removal  int64

	// Only the polling goroutine uses these.
	turn      int
	recheckAt time.Time
}

type flaw struct {
	damage error
	// recheck returns the damage as it is now.
	recheck func(context.Context) error
}

// note records the result of a look at an object. Only an error of class fault.Evidence is damage, and only nil is its end.
func (p *patrol) note(object string, result error, recheck func(context.Context) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, known := p.flaws[object]; result == nil {
		delete(p.flaws, object)
	} else if fault.ClassOf(result) == fault.Evidence && (known || len(p.flaws) < maxFlaws) {
		if p.flaws == nil {
			p.flaws = map[string]flaw{}
		}
		p.flaws[object] = flaw{result, recheck}
	}
}

// report returns the flaws, and how many commits have been looked at.
func (p *patrol) report() (map[string]flaw, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.flaws), p.examined
}

// startOverAfter forgets all that was found before a removal, which may have taken what was damaged.
func (p *patrol) startOverAfter(removal int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if removal != p.removal {
		p.flaws, p.examined, p.removal = nil, 0, removal
	}
}

// examine takes the patrol's next steps.
func (p *Page) examine(ctx context.Context) {
	contents := p.index.Contents()
	p.patrol.startOverAfter(contents.Removals.Last())
	flaws, examined := p.patrol.report()
	commits := contents.Commits
	for range min(oldCommitsPerPoll, examined) {
		p.patrol.turn = (p.patrol.turn + 1) % examined
		p.examineCommit(ctx, commits[p.patrol.turn])
	}
	for end := min(len(commits), examined+newCommitsPerPoll); examined < end && p.examineCommit(ctx, commits[examined]); {
		examined++
	}
	p.patrol.mu.Lock()
	p.patrol.examined = examined
	p.patrol.mu.Unlock()

	if now := p.Clock.Now(); !now.Before(p.patrol.recheckAt) {
		p.patrol.recheckAt = now.Add(recheckEvery)
		for object, f := range flaws {
			p.patrol.note(object, f.recheck(ctx), f.recheck)
		}
	}
}

// examineCommit reports whether the archive has answered.
func (p *Page) examineCommit(ctx context.Context, c listing.Commit) bool {
	store, segment := p.Workspace.Catalog.Archive, c.Log.SegmentName(c.Segment)
	checks := map[string]func(context.Context) error{segment: func(ctx context.Context) error {
		_, err := store.Size(ctx, segment)
		if errors.Is(err, fs.ErrNotExist) {
			return fault.Evidencef("the segment %s is missing", segment)
		}
		return err
	}}
	if c.Pack != "" {
		checks[c.Pack] = func(ctx context.Context) error { return p.checkPack(ctx, c) }
	}
	for object, check := range checks {
		// A right size does not end a flaw that a request has found in the content.
		if err := check(ctx); fault.ClassOf(err) == fault.Evidence {
			p.patrol.note(object, err, check)
		} else if err != nil {
			return false
		}
	}
	return true
}

func (p *Page) checkPack(ctx context.Context, c listing.Commit) error {
	size, err := p.Workspace.Catalog.Archive.Size(ctx, c.Pack)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errMissingPack(c.Pack)
	case err == nil && size != c.PackBytes:
		// A removal that the patrol does not know yet may have emptied it.
		if removals, err := p.index.RemovalsNow(ctx); err != nil || removals.Last() != p.patrol.removal {
			return err
		}
		return fault.Evidencef("the pack %s has %d bytes, not the %d that were sealed", c.Pack, size, c.PackBytes)
	}
	return err
}
