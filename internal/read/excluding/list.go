package excluding

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Listed is one of the register's corrections.
type Listed struct {
	Entry  int64     `json:"entry"`
	Time   time.Time `json:"time"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	// Station is empty if no window has the station that StationHash names.
	Station     string   `json:"station,omitzero"`
	StationHash index.ID `json:"stationHash"`
	Field       string   `json:"field,omitzero"`
	Undoes      int64    `json:"undoes,omitzero"`
	Superseded  bool     `json:"superseded,omitzero"`
	// First and Last are the times of its outermost records.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Records counts those that it names, and InForce those that it still excludes, which Excluded lists.
	Records  int              `json:"records"`
	InForce  int              `json:"inForce"`
	Excluded register.Records `json:"excluded"`
}

// List returns the corrections of a station in order, or those of all stations if it is empty.
func List(ctx context.Context, c archive.Catalog, station string) (list []Listed, _ error) {
	d, err := c.Register().Decisions(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range d.Corrections {
		e := s.Entry.Correction
		if station != "" && e.Station != index.IDOf(station) {
			continue
		}
		inForce := d.InForce(s)
		list = append(list, Listed{
			Entry: s.Index(), Time: s.Entry.Time, By: e.By, Reason: e.Reason, Station: station, StationHash: e.Station, Field: e.Field,
			Undoes: e.Undoes, Superseded: e.Superseded, First: s.Records[0].Time, Last: s.Records[len(s.Records)-1].Time,
			Records: len(s.Records), InForce: len(inForce), Excluded: inForce,
		})
	}
	if station != "" || len(list) == 0 {
		return list, nil
	}
	return list, nameStations(ctx, c, list)
}

// nameStations looks through the windows until it has met each correction's station.
func nameStations(ctx context.Context, c archive.Catalog, list []Listed) error {
	var times span
	names := map[index.ID]string{}
	for _, l := range list {
		if _, known := names[l.StationHash]; !known {
			names[l.StationHash] = ""
			times.include(l.First)
		}
	}
	unnamed := len(names)
	for w, err := range c.Windows(ctx, times.filter()) {
		if err != nil {
			return err
		}
		id := index.IDOf(w.Window.Station)
		if name, wanted := names[id]; wanted && name == "" {
			names[id] = w.Window.Station
			if unnamed--; unnamed == 0 {
				break
			}
		}
	}
	for i := range list {
		list[i].Station = names[list[i].StationHash]
	}
	return nil
}
