package ledger

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// searchDepth is how many of the newest items under a key a writer reads to find one of its own.
const searchDepth = 2048

// Survey compares an archive with the heads on a ledger, before a writer adds to either.
type Survey struct {
	Reader  Reader
	Catalog archive.Catalog
	Keys    trust.Keys
	// Depth is the number of confirmations with which a head counts as confirmed.
	Depth int64
	// Surveyed holds transactions that this writer saw confirmed after an earlier survey. Reading
	// ends some way past the first of them, so that a start does not get slower as the ledger grows.
	// Nothing else ends it, since anyone can publish junk or copies of old heads.
	Surveyed []string
	// Progress, if set, is called for each item that is read.
	Progress func()
}

// Run returns each log's greatest confirmed head among those read, and its greatest unconfirmed one.
// The register counts as a log.
// It fails with class fault.Evidence if the archive is behind one of them or has forked from it.
func (s Survey) Run(ctx context.Context) ([]Sighting, error) {
	type class struct {
		log       format.LogID
		confirmed bool
	}
	greatest, pastSurveyed := map[class]Sighting{}, 0
	classOf := func(seen Sighting) class { return class{seen.Log, seen.Item.Confirmations >= s.Depth} }
	err := Scan{
		Reader: s.Reader, Pipeline: s.Catalog.Pipeline, Keys: s.Keys, NewestFirst: true,
		Until: func(item Filed) bool {
			if s.Progress != nil {
				s.Progress()
			}
			if pastSurveyed > 0 || slices.Contains(s.Surveyed, item.TxID) {
				pastSurveyed++
			}
			return pastSurveyed > searchDepth
		},
		Skip: func(seen Sighting) bool {
			// A head's own item is older than the copy that carries the register's head, and is preferred.
			kept := greatest[classOf(seen)]
			return seen.Compare(kept.Head) < 0 || seen.Compare(kept.Head) == 0 && kept.Item.Text == kept.Note
		},
		Register: func(found RegisterSighting) {
			if seen := found.Sighting(); found.signedByCurrent(s.Keys) && seen.Size > greatest[classOf(seen)].Size {
				greatest[classOf(seen)] = seen
			}
		},
	}.Heads(ctx, func(seen Sighting) { greatest[classOf(seen)] = seen })
	if err != nil {
		return nil, err
	}
	sightings := slices.SortedFunc(maps.Values(greatest), func(a, b Sighting) int { return a.Log.Compare(b.Log) })
	// The archive is read after the ledger, so a head that another node anchors meanwhile is in it.
	for _, sighting := range sightings {
		if err := CheckHead(ctx, s.Catalog, sighting.Head); err != nil {
			return nil, err
		}
	}
	return sightings, nil
}

// CheckHead fails with class fault.Evidence unless the archive holds the log up to an anchored head.
func CheckHead(ctx context.Context, c archive.Catalog, head format.Head) error {
	if head.Log == register.ID(c.Pipeline) {
		return checkRegisterHead(ctx, c.Register(), head)
	}
	const advice = "writing on would fork it for good; restore the newest copy of the archive, or "
	log := c.Log(head.Log)
	count, err := log.Count(ctx, 0)
	var newest format.Header
	if err == nil && count > 0 {
		newest, err = log.Header(ctx, count-1)
	}
	if err != nil {
		return err
	}
	if newest.Head.Compare(head) < 0 {
		return fault.Evidencef("the archive is behind the ledger: log %s has %s (settled %d), but %d (settled %d) are anchored; %s%s",
			head.Log, text.Count(newest.Head.Size, "entry"), newest.Head.Settled, head.Size, head.Settled, advice, archive.StartAnew)
	}
	root := newest.Head.Root
	if head.Size < newest.Head.Size {
		if root, err = tlog.TreeHash(head.Size, log.Hashes(ctx, count)); err != nil {
			return log.ExplainLoss(err)
		}
	}
	if root != head.Root {
		return fault.Evidencef("the archive has forked from the ledger: the first %s of log %s are not those that are anchored; restore the archive that was anchored, or %s",
			text.Count(head.Size, "entry"), head.Log, archive.StartAnew)
	}
	return nil
}

// Find looks for a recent transaction that holds the first of items. It returns an item of
// that transaction, and how many of items, from the first on, it holds; 0 if there is none.
func Find(ctx context.Context, reader Reader, items []Item) (found Filed, count int, err error) {
	if found, err = FindOne(ctx, reader, items[0]); err != nil || found.TxID == "" {
		return Filed{}, 0, err
	}
	held, err := reader.Transaction(ctx, found.TxID)
	for _, item := range held {
		if count < len(items) && item.Equal(items[count]) {
			count++
		}
	}
	return found, count, err
}

// FindOne returns the newest recent copy of item, or the zero Filed.
func FindOne(ctx context.Context, reader Reader, item Item) (Filed, error) {
	read := 0
	// An item's last key has the fewest other items under it.
	for candidate, err := range reader.Newest(ctx, item.Keys[len(item.Keys)-1]) {
		if err != nil || candidate.Equal(item) {
			return candidate, err
		}
		if read++; read == searchDepth {
			break
		}
	}
	return Filed{}, nil
}
