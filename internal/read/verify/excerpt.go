package verify

import (
	"context"
	"errors"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// excerpt compares the part of a log that a receipt or bundle shows with the ledger and the
// archive. It implements bundle.Outside.
//
// Two signed heads of different sizes can be compared only with the log's entries. Without an
// archive, the ledger's checkpoint items stand in: of two rival checkpoints for one revision of a
// window, at most one can be the only one that is filed.
type excerpt struct {
	*run
	// itemKey returns the key under which to look for a window's checkpoint items.
	itemKey func(record.Key) string

	// shown selects at least the windows that the proof has.
	shown archive.Filter
	// attested is what the proof shows of the register, or nil.
	attested *attestation.Shown
	// anchoredAt is the time of the newest block that the proof rests on.
	anchoredAt time.Time

	log format.LogID
	// others are the log's heads on the ledger that are not known to be of the same history.
	others []format.Head
	// publishers has the address that first published each of the log's heads. Checkpoint items
	// from any other address are a stranger's.
	publishers map[string]bool
	keysRead   map[string]bool
	filed      map[fingerprint.Wide]filing // by revisionID
	unfiled    int64                       // the excerpt's checkpoints that have no item
}

type revisionID struct {
	record.Key
	number int64
}

// filing is what the ledger holds for one revision of a window.
type filing struct {
	item  uint64 // the fingerprint of its first item
	rival bool   // whether another item differs from that
}

// Register implements bundle.Outside.
func (x *excerpt) Register(shown *attestation.Shown) {
	if x.attested = shown; shown != nil {
		x.keys = shown.Keys
	}
}

// StartLog implements bundle.Outside.
func (x *excerpt) StartLog(ctx context.Context, claim bundle.Claim) (anchor *messages.Anchor, err error) {
	x.log, x.others, x.unfiled = claim.Head.Log, nil, 0
	x.publishers, x.keysRead, x.filed = map[string]bool{}, map[string]bool{}, map[fingerprint.Wide]filing{}
	if x.Ledger != nil {
		if anchor, err = x.readHeads(ctx, claim); err != nil {
			return nil, err
		}
	}
	if anchor != nil && anchor.BlockTime.After(x.anchoredAt) {
		x.anchoredAt = anchor.BlockTime
	}
	return anchor, x.compareWithArchive(ctx, claim.Head.Head)
}

// readHeads checks the claim against the log's heads on the ledger, and returns the first anchor
// of the claim's greatest head that has one.
func (x *excerpt) readHeads(ctx context.Context, claim bundle.Claim) (anchor *messages.Anchor, _ error) {
	var named *ledger.Sighting
	known, forked := map[format.Head]bool{}, false
	scan := x.newScan(x.keys, x.history())
	scan.Skip = func(seen ledger.Sighting) bool { return seen.Log != x.log }
	err := scan.run(ctx, func(seen ledger.Sighting) {
		if claim.Anchor != nil && seen.Item.TxID == claim.Anchor.TxID && seen.Head == claim.Anchored {
			named = &seen
		}
		own, first := claim.Head.Head, !known[seen.Head]
		if seen.Size == claim.Anchored.Size {
			own = claim.Anchored
		}
		known[seen.Head] = true
		if first {
			x.publishers[seen.Item.Publisher] = true
		}
		switch {
		case seen.Size != own.Size && first:
			x.others = append(x.others, seen.Head)
		case seen.Size != own.Size:
		case seen.Root != own.Root:
			forked = true
			x.add(finding.Forked, "transaction %s holds a signed head of the same size with another root", seen.Item.TxID)
		case seen.Confirmed() && (anchor == nil || seen.Size > anchor.HeadSize):
			anchor = new(seen.Anchor(x.ledger).Anchor)
		}
	})
	if forked {
		anchor, x.others = nil, nil
	}
	signers, _ := x.keys.Unretired().Signers(claim.Head) // The proof's own check has required one.
	x.compareRegisterHeads(scan, signers, known[claim.Head.Head])
	if err == nil && claim.Anchor != nil {
		x.checkAnchor(*claim.Anchor, named)
	}
	return anchor, err
}

// checkAnchor compares a claimed anchor with the head in the transaction that it names, which is
// nil if the ledger has none.
func (x *excerpt) checkAnchor(claimed messages.Anchor, named *ledger.Sighting) {
	confirmed := named != nil && named.Confirmed()
	switch {
	case claimed.Ledger != x.ledger.Kind:
		x.add(finding.Altered, "its anchor is said to be on a ledger of kind %s, but this is %s", claimed.Ledger, x.ledger)
	case !confirmed && x.ledger.Kind != ledger.Local && (x.report.LedgerLags || claimed.Block > x.report.Tip.Height):
		x.add(finding.NotChecked, "its anchor is said to be in block %d, and this node knows the chain only up to block %d; try again when it has caught up", claimed.Block, x.report.Tip.Height)
	case !confirmed:
		x.add(finding.Missing, "transaction %.80q is missing: the ledger has no such transaction that holds the head in a block", claimed.TxID)
	default:
		if actual := named.Anchor(x.ledger); actual.Block != claimed.Block || !actual.BlockTime.Equal(claimed.BlockTime) {
			x.add(finding.Altered, "its anchor is said to be in block %d at %s, but the ledger has that transaction in block %d at %s",
				claimed.Block, claimed.BlockTime.Format(time.RFC3339), actual.Block, actual.BlockTime.Format(time.RFC3339))
		}
	}
}

// compareWithArchive proves that head and the ledger's other heads are all of the archive's log.
func (x *excerpt) compareWithArchive(ctx context.Context, head format.Head) error {
	if x.Catalog.Archive == nil {
		return nil
	}
	_, err := NewChecker(x.Catalog, x.keys.Unretired()).Newest(ctx, x.log, append([]format.Head{head}, x.others...)...)
	f, found := errors.AsType[finding.Finding](err)
	switch {
	case err == nil:
		x.others = nil
	case found && (f.Kind == finding.Forked || !x.ArchiveIsHint):
		x.report.Add(f)
		x.others = nil
	case !x.ArchiveIsHint:
		return err
	}
	return nil
}

// Checkpoint implements bundle.Outside.
func (x *excerpt) Checkpoint(ctx context.Context, e *format.Entry) error {
	x.noteShown(e.Window)
	if x.Ledger == nil || x.archiveIsEvidence() {
		return nil
	}
	if err := x.readItems(ctx, x.itemKey(e.Window.Key)); err != nil {
		return err
	}
	filed, found := x.filed[fingerprint.WideOf(revisionID{e.Window.Key, e.Window.Revision})]
	if !found {
		x.unfiled++
	} else if filed.rival || filed.item != entryFingerprint(x.log, e) {
		x.report.Add(finding.Newf(finding.NotChecked, x.log, "the ledger has another checkpoint for this revision, so the log may be forked or invalid; %s", compareAdvice).At(e))
	}
	return nil
}

func (x *excerpt) noteShown(w *format.Window) {
	start, end := w.Start.Time(), w.End.Time()
	if x.shown.From == nil {
		x.shown = archive.Filter{Station: w.Station, From: &start, To: &end}
	}
	if x.shown.Station != w.Station {
		x.shown.Station = ""
	}
	if start.Before(*x.shown.From) {
		x.shown.From = &start
	}
	if end.After(*x.shown.To) {
		x.shown.To = &end
	}
}

var compareAdvice = fault.Wording{Command: "name the archive with --archive to find out", Library: "check the archive to find out"}

func (x *excerpt) readItems(ctx context.Context, key string) error {
	if x.keysRead[key] {
		return nil
	}
	x.keysRead[key] = true
	for item, err := range x.Ledger.Items(ctx, key) {
		if err != nil {
			return err
		}
		claim, malformed := ledger.ParseCheckpoint(item.Text)
		if malformed != nil || claim.Log != x.log || !x.publishers[item.Publisher] {
			continue
		}
		// An item counts only under all of its keys, so that receipts and bundles see the same ones.
		if !item.Equal(ledger.CheckpointItem(x.log, &claim.Entry)) {
			continue
		}
		id, own := fingerprint.WideOf(revisionID{claim.Window.Key, claim.Window.Revision}), itemFingerprint(item.Text)
		if first, found := x.filed[id]; !found {
			x.filed[id] = filing{item: own}
		} else if first.item != own {
			x.filed[id] = filing{first.item, true}
		}
	}
	return nil
}

// EndLog implements bundle.Outside.
func (x *excerpt) EndLog() {
	others := text.Count(len(x.others), "other signed head")
	if x.unfiled > 0 && len(x.others) > 0 && x.pipeline.RequireAnchored {
		x.add(finding.NotChecked, "the ledger has %s of this log and no item for %s, so a rival history cannot be ruled out; %s",
			others, text.Count(x.unfiled, "checkpoint"), compareAdvice)
	} else if len(x.others) > 0 {
		x.add(finding.OtherHeads, "the ledger has %s of this log, and only the log's entries can show that all are of one history; %s", others, compareAdvice)
	}
}

func (x *excerpt) add(kind finding.Kind, detail string, args ...any) {
	x.report.Add(finding.Newf(kind, x.log, detail, args...))
}
