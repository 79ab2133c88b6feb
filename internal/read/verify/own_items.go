package verify

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
)

// ownItems lets a full run read only its own pipeline's items from a stream that others share. An item alone never fails
// an archive, so the verdict is the same.
type ownItems struct {
	// stations are those of the checkpoints that were checked. It is nil if the run reads no items by station.
	stations map[string]bool
	// unread counts the items in blocks up to the tip that the run has not met.
	unread int64
}

func (o *ownItems) noteStation(name string) {
	if o.stations != nil && !o.stations[name] {
		o.stations[strings.Clone(name)] = true
	}
}

// noteRead counts an item that was read under key. One that has several keys counts only under its first.
func (r *run) noteRead(item ledger.Filed, key string) {
	if item.Confirmations > 0 && item.Block <= r.report.Tip.Height && len(item.Keys) > 0 && item.Keys[0] == key {
		r.own.unread--
	}
}

// itemsToCompare yields the items that are to be compared with the logs. The stations of lost entries are not known,
// and so after a failure it reads the whole stream, as it does to say what is there if the archive has no log.
func (r *run) itemsToCompare(ctx context.Context) iter.Seq2[ledger.Filed, error] {
	if r.own.stations == nil || len(r.logs) == 0 || r.report.Verdict() != finding.Passed {
		return r.Ledger.Items(ctx, r.itemKey())
	}
	return func(yield func(ledger.Filed, error) bool) {
		for _, station := range slices.Sorted(maps.Keys(r.own.stations)) {
			if r.own.unread <= 0 {
				break
			}
			key := ledger.StationKey(r.Catalog.Pipeline, station)
			for item, err := range r.Ledger.Items(ctx, key) {
				r.noteRead(item, key)
				if !yield(item, err) {
					return
				}
			}
		}
		if r.own.unread > 0 {
			r.report.Add(finding.Newf(finding.NotRead, format.LogID{}, "this run passed over what the stream has under other keys than those of this pipeline's heads and stations, which is %s; "+
				"`multichain-cli CHAIN liststreamkeys %s` shows whether another pipeline is there", text.Count(r.own.unread, "item"), ledger.Stream))
		}
	}
}
