package verify

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// maxClaims bounds how many log and pipeline names from strangers' items a run keeps.
const maxClaims = 1000

// anchors is what the ledger says of a pipeline's logs.
type anchors struct {
	// heads has every head that a trusted key signed, in rising order. Unlike ledger.Heads
	// it keeps those that are out of order or unconfirmed, which can prove a fork.
	heads   map[format.LogID][]anchoredHead
	signers map[signature]bool
	// claimed and pipelines hold the names in items that no trusted key signed.
	claimed   map[format.LogID]bool
	pipelines map[string]bool
	register  []anchoredRegister
}

type anchoredHead struct {
	size, settled int64
	root          format.Hash
	txID          string
	confirmed     bool
}

// signature says that key has signed a head of log.
type signature struct {
	log format.LogID
	key trust.Key
}

func (h anchoredHead) of(log format.LogID) format.Head {
	return format.Head{Log: log, Size: h.size, Root: h.root, Settled: h.settled}
}

// identifyLedger records the kind of ledger and its tip. It also checks that the items can be read,
// since a MultiChain node that is not subscribed would hide them.
func (r *run) identifyLedger(ctx context.Context) (err error) {
	if r.Ledger == nil {
		return nil
	}
	if r.ledger, err = r.Ledger.Identity(ctx); err != nil {
		return err
	}
	tip, err := r.Ledger.Tip(ctx)
	if err != nil {
		return err
	}
	// Others' attestations take the place of the local ledger, and not that of a chain.
	r.pipeline.RequireAnchored = r.RequireAnchored && (r.ledger.Kind != ledger.Local || !r.Require.NeedsAttesters())
	r.report.Ledger, r.report.Tip, r.report.LedgerLags = r.ledger.Kind, &tip.Tip, tip.Lag != ""
	if r.ledger.Kind == ledger.MultiChain && !r.filtered {
		r.own = ownItems{map[string]bool{}, tip.Items}
	}
	for _, f := range TipFindings(tip) {
		r.report.Add(f)
	}
	return nil
}

// TipFindings returns what an auditor must know about the node that has this tip.
func TipFindings(tip ledger.Tip) (findings []finding.Finding) {
	if tip.Lag != "" {
		findings = append(findings, finding.Newf(finding.NotChecked, format.LogID{},
			"%s, so a rollback or fork after block %d would go unnoticed; let the node catch up", tip.Lag, tip.Height))
	}
	if tip.Peers != nil && *tip.Peers == 0 {
		findings = append(findings, finding.Newf(finding.NoPeers, format.LogID{}, "the MultiChain node has no peers, so no other node vouches for its blocks"))
	}
	return findings
}

func (r *run) readAnchors(ctx context.Context) error {
	if err := r.identifyLedger(ctx); err != nil || r.Ledger == nil {
		return LedgerUnreadable(err)
	}
	a := &anchors{heads: map[format.LogID][]anchoredHead{}, signers: map[signature]bool{}, claimed: map[format.LogID]bool{}, pipelines: map[string]bool{}}
	scan := r.newScan(r.keys, r.register.History)
	scan.Stranger = func(seen ledger.Sighting) {
		a.claim(seen.Log)
		if seen.Log.Pipeline != r.Catalog.Pipeline {
			r.stranger(seen.Item, "is not a head of this pipeline")
		} else {
			r.stranger(seen.Item, "is a head of log "+seen.Log.String()+" that no trusted key signed")
		}
	}
	scan.Until = func(item ledger.Filed) bool {
		r.noteRead(item, ledger.HeadKey(r.Catalog.Pipeline))
		return false
	}
	var err error
	if scan.Reader, err = r.headsToRead(ctx); err != nil {
		return LedgerUnreadable(err)
	}
	err = scan.run(ctx, func(seen ledger.Sighting) {
		r.checkSampled(scan, seen)
		a.heads[seen.Log] = append(a.heads[seen.Log], anchoredHead{seen.Size, seen.Settled, seen.Root, seen.Item.TxID, seen.Confirmed()})
		r.noteSigners(a.signers, seen.SignedHead)
		r.collected.addHead(seen, r.ledger)
	})
	if err != nil {
		return LedgerUnreadable(err)
	}
	for id, heads := range a.heads {
		slices.SortStableFunc(heads, func(a, b anchoredHead) int { return a.of(id).Compare(b.of(id)) })
		r.compareAnchors(id, heads)
	}
	a.register, r.anchors = scan.heads, a
	return nil
}

func (r *run) newScan(keys trust.Keys, history register.History) *orderedScan {
	return &orderedScan{Scan: ledger.Scan{Reader: r.Ledger, Pipeline: r.Catalog.Pipeline}, report: r.report, keys: keys, history: history}
}

func (a *anchors) claim(log format.LogID) {
	if log.Pipeline != "" && len(a.claimed) < maxClaims {
		a.claimed[log] = true
	}
}

// compareAnchors checks a log's heads on the ledger against each other.
func (r *run) compareAnchors(id format.LogID, heads []anchoredHead) {
	for i := 1; i < len(heads); i++ {
		switch a, b := heads[i-1], heads[i]; {
		case a.size == b.size && a.root != b.root:
			r.report.Add(finding.Newf(finding.Forked, id, "transactions %s and %s hold signed heads of size %d with different roots", a.txID, b.txID, a.size))
		case a.settled > b.settled:
			r.report.Add(finding.Newf(finding.Invalid, id, "settled falls from %d in transaction %s to %d in transaction %s", a.settled, a.txID, b.settled, b.txID))
		}
	}
}

// comparesSigners reports whether the operator could have added a key of their own choice. Entries do
// not depend on the key, so only the signers show that an archive was sealed again under another.
func (r *run) comparesSigners() bool { return !r.Pinned && len(r.Keys) > 1 }

func (r *run) noteSigners(into map[signature]bool, head format.SignedHead) {
	if !r.comparesSigners() {
		return
	}
	keys, _ := r.keys.Unretired().Signers(head) // The caller reports a head that no trusted key signed.
	for _, key := range keys {
		into[signature{head.Log, key}] = true
	}
}

func (r *run) stranger(item ledger.Filed, why string) {
	by := ""
	if item.Publisher != "" {
		by = " by " + item.Publisher
	}
	r.report.Add(finding.Newf(finding.Stranger, format.LogID{}, "an item in transaction %s%s %s; it was ignored", item.TxID, by, why))
}
