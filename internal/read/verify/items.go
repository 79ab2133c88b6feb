package verify

import (
	"context"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/rules"
	"github.com/epochseal/epochseal/internal/ledger"
)

// compareItems compares the checkpoint items on the ledger with the logs. Anyone can publish an item,
// so an item alone never fails an archive. It can name a window whose loss a signed head has proven,
// or make a filtered run read a segment that it had skipped.
func (r *run) compareItems(ctx context.Context) error {
	if r.Ledger == nil || r.skipsItems() {
		return nil
	}
	for _, state := range r.logs {
		state.salvaged.Sort()
	}
	headKey := ledger.HeadKey(r.Catalog.Pipeline)
	for item, err := range r.itemsToCompare(ctx) {
		if err != nil {
			return LedgerUnreadable(err)
		}
		if r.sealed.Has(itemFingerprint(item.Text)) || slices.Contains(item.Keys, headKey) || r.ofOtherPipeline(item) {
			continue
		}
		claim, err := ledger.ParseCheckpoint(item.Text)
		if err != nil {
			r.stranger(item, "is neither a head nor a checkpoint")
		} else if err := r.judge(ctx, item, &claim); err != nil {
			return err
		}
	}
	return nil
}

// itemFingerprint covers what the text of a checkpoint item claims.
func itemFingerprint(text string) uint64 { return fingerprint.OfString(ledger.ClaimIn(text)) }

// entryFingerprint returns the itemFingerprint that the item of a window entry has.
func entryFingerprint(log format.LogID, entry *format.Entry) uint64 {
	return fingerprint.OfBytes(ledger.AppendClaim(make([]byte, 0, 2048), log, entry))
}

// itemKey returns the narrowest key under which all selected checkpoints are filed.
func (r *run) itemKey() string {
	f := r.Filter
	if f.Station == "" || len(f.Station) > record.MaxStationBytes {
		return ""
	}
	if r.pipeline.Profile != nil && f.From != nil && f.To != nil {
		p := &r.pipeline.Profile.Profile
		if start := p.WindowStart(record.MillisOf(*f.From)); !f.To.After(p.WindowEnd(start).Time()) {
			return ledger.WindowKey(r.Catalog.Pipeline, record.Key{Station: f.Station, Start: start})
		}
	}
	return ledger.StationKey(r.Catalog.Pipeline, f.Station)
}

// ofOtherPipeline reports whether item is filed only as another pipeline's, and notes that pipeline.
func (r *run) ofOtherPipeline(item ledger.Filed) bool {
	var name string
	for _, key := range item.Keys {
		var rest string
		name, rest, _ = strings.Cut(key, "/")
		kind, _, _ := strings.Cut(rest, "/")
		if name == r.Catalog.Pipeline || rest != "head" && kind != "station" && kind != "window" {
			return false
		}
	}
	if !r.anchors.pipelines[name] && profile.CheckName(name) != nil {
		return false
	}
	if len(r.anchors.pipelines) < maxClaims {
		r.anchors.pipelines[name] = true
	}
	if len(r.logs) == 0 {
		head, _ := format.ParseHead(item.Text) // Anything else claims no log.
		r.anchors.claim(head.Log)
	}
	return true
}

// judge reports a checkpoint item that matches no entry of the archive.
func (r *run) judge(ctx context.Context, item ledger.Filed, claim *ledger.Checkpoint) error {
	if !r.selects(&claim.Entry) {
		return nil
	}
	state := r.logs[claim.Log]
	if state == nil {
		state = &logState{log: r.Catalog.Log(claim.Log)}
	}
	if state.salvaged.Has(fingerprint.Of(string(claim.Raw))) || r.judgeErased(item, claim, state) {
		return nil
	}
	if skipped := find(state.skipped, claim.Index); skipped != nil {
		if err := r.revisit(ctx, state, skipped); err != nil {
			return err
		}
	}
	lost := find(state.lost, claim.Index)
	switch {
	case lost != nil && lost.kind == finding.NotChecked:
	case lost != nil:
		r.report.Add(finding.Newf(lost.kind, claim.Log, "transaction %s holds this checkpoint, and the archive does not", item.TxID).At(&claim.Entry))
	case state.forked && claim.Index < state.size:
		r.report.Add(finding.Newf(finding.Forked, claim.Log, "transaction %s holds a checkpoint that differs from the archive's", item.TxID).At(&claim.Entry))
	case claim.Log.Pipeline != r.Catalog.Pipeline || claim.Index < state.size || !sealedSince(ctx, state, claim.Index):
		r.stranger(item, "is a checkpoint that the signed log does not hold")
	}
	return ctx.Err()
}

func find(ranges []indexRange, index int64) *indexRange {
	for i := range ranges {
		if s := &ranges[i]; s.first <= index && index < s.end {
			return s
		}
	}
	return nil
}

// sealedSince reports whether a running pipeline has taken the log past index since the walk.
func sealedSince(ctx context.Context, state *logState, index int64) bool {
	if index >= state.grown {
		header, _ := state.log.Latest(ctx) // A log that cannot be read has not grown.
		state.grown = header.Head.Size
	}
	return index < state.grown
}

// revisit verifies a segment that the filter skipped because of its unsigned header. If the segment is
// sound, signed and under the ledger's newest head, the header was right.
func (r *run) revisit(ctx context.Context, state *logState, skipped *indexRange) error {
	if skipped.revisited {
		return nil
	}
	skipped.revisited = true
	id := state.log.ID
	segment, err := state.log.Segment(ctx, skipped.segment)
	if err == nil {
		err = rules.Signature(segment.Head, r.keys)
	}
	if heads := r.anchors.heads[id]; err == nil && len(heads) > 0 {
		newest, consistent := heads[len(heads)-1].of(id), true
		if segment.Tree.Size <= newest.Size && newest.Size <= state.size {
			consistent, err = extends(ctx, state.log, state.numbers[len(state.numbers)-1]+1, segment.Head.Head, newest, segment.Tree)
		}
		if err == nil && !consistent {
			err = finding.Newf(finding.Forked, id, "segment %d is not part of the log that the ledger's newest head signs", skipped.segment)
		}
	}
	f, damaged := finding.FromError(id, err)
	if !damaged {
		return err
	}
	r.report.Add(f)
	state.lost = append(state.lost, indexRange{first: skipped.first, end: skipped.end, kind: f.Kind})
	return nil
}
