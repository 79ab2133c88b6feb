package verify

import (
	"context"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// compareHeads compares the ledger's heads that end within s with its entries.
func (w *walker) compareHeads(s *format.Segment) {
	tree := format.Tree{Size: s.First, Frontier: s.Frontier}
	for ; len(w.heads) > 0 && w.heads[0].size <= s.Tree.Size; w.heads = w.heads[1:] {
		switch head := w.heads[0]; {
		case head.size == s.Tree.Size:
			w.compareHead(head, s.Head.Root)
		case head.size >= tree.Size:
			tree = tree.Extend(s.Entries[tree.Size-s.First : head.size-s.First])
			w.compareHead(head, tree.Root())
		}
	}
}

// compareHead reports a fork. It reports only a log's first, since all later heads differ too.
func (w *walker) compareHead(head anchoredHead, root format.Hash) {
	if head.root != root && !w.forked {
		w.add(finding.Forked, "transaction %s holds a signed head of size %d whose root is not that of the archive's log", head.txID, head.size)
	}
}

// compareClaims compares what the register says of the log up to a segment with that segment.
func (w *walker) compareClaims(h *format.Header) {
	counted := &w.counted
	if w.filtered || w.rules.EntriesLost {
		counted = nil
	}
	for ; len(w.claims) > 0 && w.claims[0].Segments <= h.Number+1; w.claims = w.claims[1:] {
		if f, broken := compareClaim(w.claims[0], h, counted); broken && w.claims[0].Segments == h.Number+1 && !w.forked {
			w.report.Add(f)
			w.forked = f.Kind == finding.Forked
		}
	}
}

// compareEnds compares the end of the log with the newest head on the ledger, or else in the register.
func (w *walker) compareEnds() {
	var newest anchoredHead
	if all := w.anchors.heads[w.id]; len(all) > 0 {
		newest = all[len(all)-1]
	}
	switch {
	case w.loss != "":
		w.lost = append(w.lost, indexRange{first: w.size, end: newest.size, kind: w.loss})
	case newest.size > w.size:
		w.add(finding.RolledBack, "the archive's log ends at size %d, but transaction %s holds a signed head of size %d", w.size, newest.txID, newest.size)
		w.lost = append(w.lost, indexRange{first: w.size, end: newest.size, kind: finding.RolledBack})
	case newest.size == w.size && newest.settled > w.head.Settled:
		w.add(finding.RolledBack, "the archive's log is settled to offset %d, but transaction %s holds a signed head settled to %d", w.head.Settled, newest.txID, newest.settled)
	case len(w.claims) > 0:
		last := w.claims[len(w.claims)-1]
		w.add(finding.RolledBack, "the archive's log ends at size %d, in segment %d, but entry %d of the register has a head of size %d, in segment %d", w.size, w.next-1, last.Index, last.Size, last.Segments-1)
	}
}

// linkToAnchor proves that the selected windows are under a confirmed head, if that head ends in a
// segment that the filter skipped.
func (w *walker) linkToAnchor(ctx context.Context) error {
	if !w.filtered || w.matched.Size == 0 {
		return nil
	}
	all := w.anchors.heads[w.id]
	head := all[slices.IndexFunc(all, func(h anchoredHead) bool { return h.confirmed && h.size > w.matchedIndex })]
	if err := w.linkTo(ctx, head); err != nil || w.hits == nil {
		return err
	}
	// No header was compared with the heads among the segments that were passed over.
	return w.linkTo(ctx, all[len(all)-1])
}

func (w *walker) linkTo(ctx context.Context, head anchoredHead) error {
	if head.size <= w.matched.Size || head.size > w.size {
		return nil
	}
	consistent, err := w.extends(ctx, headOf(w.matched), head.of(w.id), w.matched)
	if err != nil {
		return w.report.AddError(w.id, err)
	}
	if !consistent && !w.forked {
		w.add(finding.Forked, "transaction %s holds a signed head of size %d that does not extend the archive's log", head.txID, head.size)
	}
	return nil
}

func headOf(t format.Tree) format.Head { return format.Head{Size: t.Size, Root: t.Root()} }

// extends reports whether the log's first count segments prove that newer extends older.
// Hashes in the frontiers of known are not read again. The proof is checked, so neither
// they nor the segments have to be trusted.
func extends(ctx context.Context, log archive.Log, count int64, older, newer format.Head, known ...format.Tree) (bool, error) {
	return proves(log.Hashes(ctx, count), older, newer, known)
}

// extends is the function of that name for the walk's log. Its proofs share the hints and segments that they have read.
func (w *walker) extends(ctx context.Context, older, newer format.Head, known ...format.Tree) (bool, error) {
	if w.hashes == nil {
		w.hashes = w.log.Hashes(ctx, w.numbers[len(w.numbers)-1]+1)
	}
	return proves(w.hashes, older, newer, known)
}

func proves(stored *archive.Hashes, older, newer format.Head, known []format.Tree) (bool, error) {
	if older.Size == newer.Size {
		return older.Root == newer.Root, nil
	}
	have := map[int64]format.Hash{}
	for _, tree := range known {
		var start int64
		for _, hash := range tree.Frontier {
			level := bits.Len64(uint64(tree.Size-start)) - 1
			have[tlog.StoredHashIndex(level, start>>level)] = hash
			start += 1 << level
		}
	}
	proof, err := tlog.ProveTree(newer.Size, older.Size, archive.Overlay(func(index int64) (format.Hash, bool) {
		hash, ok := have[index]
		return hash, ok
	}, stored))
	return err == nil && tlog.CheckTree(proof, newer.Size, newer.Root, older.Size, older.Root) == nil, err
}
