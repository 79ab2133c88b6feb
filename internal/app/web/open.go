package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// openTimeout limits how long a request waits for busy partitions to list their open windows.
const openTimeout = 2 * time.Second

// openWindow describes a window whose records are not sealed yet.
type openWindow struct {
	station  string
	Log      string    `json:"log"`
	Start    time.Time `json:"windowStart"`
	End      time.Time `json:"windowEnd"`
	Revision int64     `json:"revision"`
	Records  int64     `json:"records"`
}

// openWindows lists a station's open windows, newest first. An empty station selects all stations.
// It skips partitions that do not answer in time, so that the sealed windows can still be shown.
// Once it returns, the index has the windows that are no longer open.
func (p *Page) openWindows(ctx context.Context, station string) (windows []openWindow) {
	if p.Partitions == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	profile := p.index.Summary().Profile
	if profile == nil {
		stored, exists, _ := p.Workspace.StoredProfile(ctx)
		if !exists {
			return nil
		}
		profile = &stored
	}
	durable := map[format.LogID]int64{}
	for _, partition := range p.Partitions() {
		open, _ := partition.OpenWindows(ctx, station)
		status := partition.Status()
		log := status.Log.String()
		durable[status.Log] = status.Head.Size
		for _, w := range open {
			windows = append(windows, openWindow{w.Station, log, w.Start.Time(), profile.WindowEnd(w.Start).Time(), w.Revision, w.Records})
		}
	}
	p.catchUp(ctx, durable)
	windows = slices.DeleteFunc(windows, p.isListed)
	slices.SortFunc(windows, func(a, b openWindow) int { return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.Log, b.Log)) })
	return windows
}

// isListed reports whether the index already has the revision that w becomes.
func (p *Page) isListed(w openWindow) bool {
	return slices.ContainsFunc(latestOf(p.index.Parts(w.station, w.Start)), func(r listing.Revision) bool { return r.Log == w.Log && r.Revision >= w.Revision })
}

func overlapping(windows []openWindow, f archive.Filter) []openWindow {
	return slices.DeleteFunc(windows, func(w openWindow) bool {
		return f.From != nil && !w.End.After(*f.From) || f.To != nil && !w.Start.Before(*f.To)
	})
}
