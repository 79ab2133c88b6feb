package prove

import (
	"context"
	"errors"
	"io/fs"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/receipt"
)

// Prover makes proofs about one log as it was when the Prover was made. It checks each proof
// before it hands it out.
type Prover struct {
	Newest  format.SignedHead
	Profile format.Entry // entry 0

	hashes tlog.HashReader
}

// NewProver returns a Prover for log.
func NewProver(ctx context.Context, log archive.Log) (*Prover, error) {
	return newProver(ctx, log, log.Latest)
}

// NewProverUpTo returns a Prover for log as it was after the given segment. It reads no later one, so damage there
// does not affect it.
func NewProverUpTo(ctx context.Context, log archive.Log, segment int64) (*Prover, error) {
	return newProver(ctx, log, func(ctx context.Context) (format.Header, error) {
		header, err := log.Header(ctx, segment)
		return header, asMissing(log.ID, err)
	})
}

func newProver(ctx context.Context, log archive.Log, last func(context.Context) (format.Header, error)) (*Prover, error) {
	first, err := profileEntry(ctx, log)
	if err != nil {
		return nil, err
	}
	newest, err := last(ctx)
	if err != nil {
		return nil, err
	}
	return &Prover{newest.Head, first, remember(log.Hashes(ctx, newest.Number+1))}, nil
}

// remember caches recent hashes. Neighboring proofs share their upper hashes, and each of those would
// take a read of another segment.
func remember(stored tlog.HashReader) tlog.HashReaderFunc {
	const kept = 1024
	recent, _ := lru.New[int64, format.Hash](kept) // Fails only for a size below 1.
	return func(indexes []int64) ([]format.Hash, error) {
		hashes, err := archive.Overlay(recent.Get, stored).ReadHashes(indexes)
		for i, hash := range hashes {
			recent.Add(indexes[i], hash)
		}
		return hashes, err
	}
}

func profileEntry(ctx context.Context, log archive.Log) (format.Entry, error) {
	segment, err := log.Segment(ctx, 0)
	if err != nil {
		return format.Entry{}, asMissing(log.ID, err)
	}
	if segment.First != 0 || segment.Entries[0].Profile == nil {
		return format.Entry{}, fault.Evidencef("log %s does not start with a profile; run `epochseal verify`", log.ID)
	}
	if version := segment.Entries[0].Profile.Version; !profile.KnownVersion(version) {
		return format.Entry{}, fault.Haltf("log %s is of version %d: %w", log.ID, version, format.ErrVersion)
	}
	return segment.Entries[0].Detach(), nil
}

// Leaf proves that entry is under head.
func (p *Prover) Leaf(entry *format.Entry, head format.Head) (receipt.Leaf, error) {
	path, err := tlog.ProveRecord(head.Size, entry.Index, p.hashes)
	if err != nil {
		return receipt.Leaf{}, asMissing(head.Log, err)
	}
	leaf := receipt.Leaf{Text: string(entry.Raw), Index: entry.Index, Path: format.Path(path)}
	if !leaf.In(head.Size, head.Root) {
		return receipt.Leaf{}, forked(head)
	}
	return leaf, nil
}

// Extension proves that newer extends older.
func (p *Prover) Extension(older, newer format.Head) (format.Path, error) {
	if older.Size > newer.Size || newer.Size > p.Newest.Size {
		return nil, asMissing(older.Log, fs.ErrNotExist)
	}
	path, err := tlog.ProveTree(newer.Size, older.Size, p.hashes)
	if err != nil {
		return nil, asMissing(older.Log, err)
	}
	if !format.Path(path).Links(older, newer) {
		return nil, forked(older)
	}
	return format.Path(path), nil
}

func forked(head format.Head) error {
	return fault.Evidencef("the archive's log %s does not lead to its signed head of size %d; run `epochseal verify`", head.Log, head.Size)
}

func asMissing(log format.LogID, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Evidencef("the archive lacks a segment of log %s; run `epochseal verify`", log)
	}
	return err
}
