// Package hinting writes a pipeline's hints, which let readers find a window or an anchor without reading all segments
// or heads. Nothing depends on them: any may be missing, and the next update makes those that are needed.
package hinting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/hint"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// maxKeptRows bounds the memory for segments that the process has committed and no table covers yet.
const maxKeptRows = 1 << 19

// Writer keeps the hints of one pipeline up to date. It is safe for concurrent use, and beside other processes.
type Writer struct {
	catalog  archive.Catalog
	spoolDir string

	updating *semaphore.Weighted    // is held for an update, and guards covered
	covered  map[format.LogID]int64 // the segments of each log that tables cover

	mu       sync.Mutex
	kept     map[segmentID]digest
	keptRows int
}

// New returns a writer that keeps a table in spoolDir while it writes it.
func New(c archive.Catalog, spoolDir string) *Writer {
	return &Writer{catalog: c, spoolDir: spoolDir, updating: semaphore.NewWeighted(1), covered: map[format.LogID]int64{}, kept: map[segmentID]digest{}}
}

type segmentID struct {
	log    format.LogID
	number int64
}

type digest struct {
	hint.Summary
	rows []hint.Row
}

// Committed tells the writer of a segment that the process has made durable. That only saves reading it again.
func (w *Writer) Committed(s *format.Segment) {
	sum, rows := hint.Digest(s)
	w.mu.Lock()
	defer w.mu.Unlock()
	id := segmentID{s.Head.Log, s.Number}
	if _, known := w.kept[id]; !known && w.keptRows+len(rows) < maxKeptRows {
		w.kept[id], w.keptRows = digest{sum, rows}, w.keptRows+len(rows)+1
	}
}

// digestOf reads a segment, unless the process has committed it.
func (w *Writer) digestOf(ctx context.Context, log archive.Log, n int64) (digest, error) {
	w.mu.Lock()
	d, known := w.kept[segmentID{log.ID, n}]
	w.mu.Unlock()
	if known {
		return d, nil
	}
	segment, err := log.Segment(ctx, n)
	if err == nil {
		d.Summary, d.rows = hint.Digest(segment)
	}
	return d, log.ExplainLoss(err)
}

// forget drops what is kept of the segments that tables cover.
func (w *Writer) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, d := range w.kept {
		if id.number < w.covered[id.log] {
			delete(w.kept, id)
			w.keptRows -= len(d.rows) + 1
		}
	}
}

// UpdateLogs writes the tables that the logs lack. One log's failure does not hold up the others.
func (w *Writer) UpdateLogs(ctx context.Context, signer keyfile.Signer) error {
	if err := w.updating.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.updating.Release(1)
	defer w.forget()
	logs, err := w.catalog.Logs(ctx)
	for _, id := range logs {
		err = cmp.Or(err, w.updateLog(ctx, w.catalog.Log(id), signer))
	}
	return err
}

func (w *Writer) updateLog(ctx context.Context, log archive.Log, signer keyfile.Signer) error {
	covered := w.covered[log.ID]
	if due, err := archive.Exists(ctx, log.Archive, log.ID.SegmentName(covered+hint.BlockSegments-1)); !due {
		return err
	}
	count, err := log.Count(ctx, covered+hint.BlockSegments)
	if err != nil {
		return err
	}
	for _, r := range hint.Cover(count) {
		if r.End > covered {
			if err := w.ensure(ctx, log, r, signer); err != nil {
				return fmt.Errorf("write the hints of log %s: %w", log.ID, err)
			}
			w.covered[log.ID] = r.End
		}
	}
	return nil
}

// create stores a hint. If its name is taken, another process has written the same.
func (w *Writer) create(ctx context.Context, name string, content io.Reader, size int64, signer keyfile.Signer) error {
	// A hint that no reader takes would keep its name from one that they do. An archive that was unmounted lists no key.
	listed, err := w.catalog.WithListedKeys(ctx, trust.Keys{})
	if err != nil {
		return err
	}
	if key, _ := trust.ParseKey(signer.Public); !listed.Has(key) {
		return errors.New("the archive does not list the signing key")
	}
	err = w.catalog.Archive.Create(ctx, name, content, size)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
