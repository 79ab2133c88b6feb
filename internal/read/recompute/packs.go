package recompute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/format"
)

// packs serves a log's payloads: from the archive, or where a pack is lost, as recomputed.
type packs struct {
	ctx      context.Context
	archive  archive.Store
	payloads *pack.Reader
	lost     map[string]*lostPack
	// spool holds the lost packs, one after another.
	spool *os.File
	// restore, if set, is told of each lost pack that has been put back into the archive.
	restore func(name string)
}

type lostPack struct {
	start, size int64 // in the spool
	filled      int64
	have        map[int64]bool // the offsets of its payloads that are recomputed
}

// findLost finds the claimed packs that the archive lacks, and makes a spool file for them in dir.
func (p *packs) findLost(claimed map[string]packClaim, dir string) error {
	p.lost = map[string]*lostPack{}
	var total int64
	for name, claim := range claimed {
		if _, err := p.archive.Size(p.ctx, name); errors.Is(err, fs.ErrNotExist) {
			p.lost[name] = &lostPack{start: total, size: claim.size, have: map[int64]bool{}}
			total += claim.size
		} else if err != nil {
			return err
		}
	}
	if total == 0 {
		return nil
	}
	var err error
	if p.spool, err = disk.Scratch(dir); err != nil {
		return err
	}
	for name, lost := range p.lost {
		for _, blank := range claimed[name].blanks {
			written, copyErr := io.Copy(io.NewOffsetWriter(p.spool, lost.start+blank.start), pack.Blank(blank.end-blank.start))
			lost.filled, err = lost.filled+written, cmp.Or(err, copyErr)
		}
	}
	return err
}

func (p *packs) close() {
	if p.spool != nil {
		p.spool.Close()
	}
}

func (p *packs) open(payload format.Payload) (io.ReadCloser, error) {
	if pack := p.lost[payload.Path]; pack != nil && pack.have[payload.Offset] {
		return io.NopCloser(io.NewSectionReader(p.spool, pack.start+payload.Offset, payload.Bytes)), nil
	}
	return p.payloads.OpenChecked(p.ctx, payload)
}

// writer returns where to write the recomputed payload. The bytes are kept only if its pack is lost.
func (p *packs) writer(payload format.Payload) io.Writer {
	pack := p.lost[payload.Path]
	if pack == nil || payload.Removal != 0 {
		return io.Discard
	}
	return &placeWriter{io.NewOffsetWriter(p.spool, pack.start+payload.Offset), payload.Bytes}
}

// placeWriter drops the bytes past room, which would overwrite the next payload.
type placeWriter struct {
	io.Writer
	room int64
}

func (w *placeWriter) Write(b []byte) (int, error) {
	n, err := w.Writer.Write(b[:min(int64(len(b)), w.room)])
	w.room -= int64(n)
	return len(b), err
}

// recomputed records that the bytes written for payload have its hash. Once a lost pack is complete,
// it is restored.
func (p *packs) recomputed(payload format.Payload) error {
	pack := p.lost[payload.Path]
	if pack == nil || pack.have[payload.Offset] || payload.Removal != 0 {
		return nil
	}
	pack.have[payload.Offset] = true
	if pack.filled += payload.Bytes; pack.filled < pack.size || p.restore == nil {
		return nil
	}
	err := p.archive.Create(p.ctx, payload.Path, io.NewSectionReader(p.spool, pack.start, pack.size), pack.size)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("restore %s: %w", payload.Path, err)
	}
	p.restore(payload.Path)
	return nil
}
