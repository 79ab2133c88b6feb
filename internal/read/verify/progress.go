package verify

import (
	"context"
	"errors"
	"io/fs"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// maxLogFindings bounds the findings about segments that wait to be collected.
const maxLogFindings = 100

// progress applies the log's rules to one segment after another, as a full run does. An entry can
// be judged only after all before it, since nothing signed says where its window was sealed before.
type progress struct {
	log      archive.Log
	keys     func() trust.Keys
	pipeline *rules.Pipeline
	rules    rules.Log
	counted  register.LogState
	removals *register.Removals

	next int64 // the number of the segment to read
	// segment is the last sound one, or nil. Its entries have tasks, and some have findings.
	segment *format.Segment
	tasks   []rules.Task
	broken  map[int64]finding.Finding
	// from is where the sound segment before that one ended. If segments were lost since, loss says why.
	from int64
	loss error
	// findings are about whole segments.
	findings []finding.Finding
}

func (p *progress) size() int64 {
	if p.segment == nil {
		return 0
	}
	return p.segment.Tree.Size
}

// advance reads the next segment. It returns ErrNoEntry at the log's end.
func (p *progress) advance(ctx context.Context) error {
	s, err := p.log.Segment(ctx, p.next)
	if errors.Is(err, fs.ErrNotExist) {
		later, err := p.log.Numbers(ctx, p.next+1)
		if err != nil {
			return err
		}
		if len(later) == 0 {
			return ErrNoEntry
		}
		// The segment may have been created since it was asked for, so only the next attempt decides.
		s, err = p.log.Segment(ctx, p.next)
		return p.take(s, err, later[0])
	}
	return p.take(s, err, p.next+1)
}

func (p *progress) take(s *format.Segment, err error, nextIfLost int64) error {
	if err == nil {
		err = p.checkSignature(s)
	}
	if f, lost := finding.FromError(p.log.ID, err); lost {
		p.note(f.In(p.log.ID.SegmentName(p.next)))
		p.next, p.loss, p.rules.EntriesLost = nextIfLost, f, true
		return nil
	} else if err != nil {
		return err
	}
	var before format.Tree
	if p.segment != nil {
		before = p.segment.Tree
	}
	if (p.segment == nil && p.next == 0 || p.segment != nil && p.segment.Number+1 == p.next) && !s.Follows(before) {
		f := discontinuity(p.log.ID, s.Number)
		p.note(f)
		p.loss, p.rules.EntriesLost = f, true
	}
	p.next, p.from, p.segment, p.tasks, p.broken = s.Number+1, before.Size, s, p.tasks[:0], map[int64]finding.Finding{}
	p.rules.Report = func(f finding.Finding) {
		if f.Index == nil {
			p.note(f)
		} else if _, found := p.broken[*f.Index]; !found && f.Severity != finding.Notice {
			p.broken[*f.Index] = f
		}
	}
	for i := range s.Entries {
		if f, broken := finding.FromError(p.log.ID, p.removals.Mark(p.log.ID, &s.Entries[i])); broken {
			p.rules.Report(f)
		}
		p.tasks = append(p.tasks, p.pipeline.Check(&p.rules, &s.Entries[i]))
	}
	p.rules.Settle(&s.Header)
	p.counted = p.counted.After(s)
	return nil
}

// checkSignature accepts a retired key up to its handover, since the Checker proves each segment that it
// uses consistent with a head that counts by itself. It also accepts a fence, which adds nothing.
func (p *progress) checkSignature(s *format.Segment) error {
	keys := p.keys().UpToHandover()
	if _, err := keys.Signers(s.Head); errors.Is(err, trust.ErrUnknownKey) && p.segment != nil && p.segment.Head.Head == s.Head.Head {
		return nil
	}
	return rules.Signature(s.Head, keys)
}

func (p *progress) note(f finding.Finding) {
	if len(p.findings) < maxLogFindings {
		p.findings = append(p.findings, f)
	}
}

func discontinuity(log format.LogID, segment int64) finding.Finding {
	return finding.Newf(finding.Forked, log, "segment %d does not continue the log that the segments before it hold", segment)
}
