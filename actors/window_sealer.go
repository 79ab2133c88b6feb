package actors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/planner"
)

const (
	// A payload above spoolAbove bytes waits for its commit in a temporary file.
	spoolAbove = 16 << 20
	// maxArchiveReads limits how many of a partition's amendments read the archive at once.
	maxArchiveReads = 8
)

// sealer holds what the windows of one partition share in order to seal.
type sealer struct {
	ctx      context.Context
	tasks    *tasks
	rules    *window.Rules
	mappings format.Mappings
	writer   *logwriter.Writer
	payloads *pack.Reader
	spoolDir string
	reads    chan struct{}
}

// seal fills in the results of g, and releases its buffers.
func (s *sealer) seal(g *sealGroup) {
	if len(g.windows) == 1 {
		g.err = s.sealOne(g)
		return
	}
	summaries := make([]window.Summary, len(g.windows))
	if g.payload, g.err = g.rules.SealMany(g.buffers, summaries); g.err != nil {
		return
	}
	g.entries = make([]format.Entry, 0, len(g.windows))
	for i, w := range g.windows {
		if added := summaries[i].Content.Records; added > 0 {
			g.entries, g.added = append(g.entries, s.checkpoint(w, &logwriter.Revision{}, &summaries[i])), g.added+added
		}
	}
}

func (s *sealer) sealOne(g *sealGroup) (err error) {
	w, buffer := g.windows[0], &g.buffers[0]
	defer buffer.Release()
	var previous logwriter.Revision
	var summary window.Summary
	var payload io.Reader
	merge := func(with io.Reader) (err error) {
		summary, payload, err = s.write(g.rules, buffer, with, buffer.Bytes()+previous.Payload.Bytes)
		return err
	}
	if w.Amends() {
		err = s.withPrevious(w.Key, &previous, merge)
	} else {
		err = merge(nil)
	}
	added := summary.Content.Records - previous.Records
	if err != nil || added == 0 {
		closePayload(payload)
		return err
	}
	g.entries, g.payload, g.added = []format.Entry{s.checkpoint(w, &previous, &summary)}, payload, added
	return nil
}

// checkpoint returns the entry for the revision of w that follows previous.
func (s *sealer) checkpoint(w *planner.Window, previous *logwriter.Revision, summary *window.Summary) format.Entry {
	checkpoint := format.Window{
		Key: w.Key, End: s.writer.Profile.WindowEnd(w.Start), Topic: s.writer.Log.Topic, Partition: s.writer.Log.Partition,
		Revision: previous.Count, OffsetStart: previous.OffsetStart, OffsetEnd: w.Last, Content: summary.Content,
	}
	if previous.Count == 0 {
		checkpoint.OffsetStart = w.First
	}
	return checkpoint.Entry(summary.Payload)
}

// write seals a payload of up to size bytes, and returns a reader of it.
func (s *sealer) write(rules *window.Rules, buffer *window.Buffer, previous io.Reader, size int64) (window.Summary, io.Reader, error) {
	if size <= spoolAbove && previous == nil && buffer.InOrder() {
		return rules.SealInOrder(buffer)
	}
	if size <= spoolAbove {
		payload := bytes.NewBuffer(make([]byte, 0, size))
		summary, err := rules.Seal(buffer, previous, payload)
		return summary, payload, err
	}
	file, err := disk.Scratch(s.spoolDir)
	if err != nil {
		return window.Summary{}, nil, err
	}
	out := bufio.NewWriterSize(file, 256<<10)
	summary, sealErr := rules.Seal(buffer, previous, out)
	flushErr := out.Flush()
	_, seekErr := file.Seek(0, io.SeekStart)
	return summary, file, errors.Join(sealErr, flushErr, seekErr)
}

func closePayload(payload io.Reader) {
	if file, ok := payload.(io.Closer); ok {
		_ = file.Close() // Nothing is written any more, so an error loses no data.
	}
}

func (s *sealer) prune(key record.Key, buffer *window.Buffer) error {
	return s.withPrevious(key, new(logwriter.Revision), func(previous io.Reader) error { return s.rules.Prune(buffer, previous) })
}

// withPrevious sets revision to the window's latest one, and passes its payload to use. It fails if
// the payload does not match its hash, because the next revision would sign the altered records. A window
// that was removed starts afresh, with no revision and no payload.
func (s *sealer) withPrevious(key record.Key, revision *logwriter.Revision, use func(io.Reader) error) error {
	select {
	case s.reads <- struct{}{}:
		defer func() { <-s.reads }()
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
	var err error
	if *revision, err = s.latest(key); err != nil {
		return err
	}
	if revision.Removed {
		*revision = logwriter.Revision{}
		return use(nil)
	}
	payload, err := s.payloads.OpenChecked(s.ctx, revision.Payload)
	if err == nil {
		defer payload.Close()
		useErr := use(payload)
		// The hash is checked at the end of the payload, so read on. If use found broken evidence, a wrong
		// hash is the better explanation.
		_, restErr := io.Copy(io.Discard, payload)
		err = cmp.Or(useErr, restErr)
		if fault.ClassOf(useErr) == fault.Evidence {
			err = cmp.Or(restErr, useErr)
		}
	}
	if fault.ClassOf(err) == fault.Evidence {
		if now, unknown := s.latest(key); unknown != nil || now.Removed {
			err = cmp.Or(unknown, errors.New("the window was removed while it was read"))
		}
	}
	if err != nil {
		return fmt.Errorf("amend station %q at %s: %w", key.Station, key.Start, err)
	}
	return nil
}

// latest returns the latest revision of a window that has one, in the light of all removals so far.
func (s *sealer) latest(key record.Key) (logwriter.Revision, error) {
	if err := s.writer.LearnRemovals(s.ctx); err != nil {
		return logwriter.Revision{}, err
	}
	revisions, err := s.writer.Revisions(key)
	if err != nil {
		return logwriter.Revision{}, err
	}
	if revisions[0].Count == 0 {
		return logwriter.Revision{}, fmt.Errorf("the state has lost the revision of station %q at %s", key.Station, key.Start)
	}
	return revisions[0], nil
}
