package main

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/corrected"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) bundleExporter(stations *repeatedFlag, flags *attestedFlags) exporter {
	return func(ctx context.Context, out io.Writer, w *workspace.Workspace, filter archive.Filter) (int, error) {
		kept, err := a.keptHeads(*flags)
		if err != nil {
			return 0, err
		}
		s := prove.Selection{Stations: stations.values, Filter: filter}
		if s.Found, err = s.Find(ctx, w.Catalog); err != nil {
			return 0, err
		}
		defer s.Found.Close()
		if flags.attested {
			leftOut, err := s.Attest(ctx, w.Catalog.Register(), kept)
			if err != nil {
				return 0, err
			}
			a.noteUnattested(*s.Attested)
			if leftOut > 0 {
				a.out.Noticef("The bundle leaves out %s that no attested summary covers yet.", text.Count(leftOut, "checkpoint"))
			}
		}
		a.noteCorrectedBundle(ctx, w.Catalog, s)
		return prove.Bundle(ctx, out, w.Catalog, s, a.headsToShow(ctx, w))
	}
}

// noteCorrectedBundle says if corrections touch the windows of a bundle, which has no place for them.
func (a *app) noteCorrectedBundle(ctx context.Context, c archive.Catalog, s prove.Selection) {
	view, err := corrected.Load(ctx, c)
	if err != nil {
		a.noteUnreadCorrections(err)
		return
	}
	touches := func(station string) bool {
		return view.Touches(archive.Filter{Station: station, From: s.Filter.From, To: s.Filter.To})
	}
	if touches(s.Filter.Station) || slices.ContainsFunc(s.Stations, touches) {
		a.out.Noticef("Corrections exclude some of these records. A bundle shows only what was sealed; `epochseal statement --with-records` also shows what is excluded.")
	}
}

// repeatedFlag keeps every value given to a flag that would keep only the last.
type repeatedFlag struct {
	pflag.Value
	values []string
}

func (f *repeatedFlag) watch(flag *pflag.Flag) { f.Value, flag.Value = flag.Value, f }

func (f *repeatedFlag) Set(value string) error {
	f.values = append(f.values, value)
	return f.Value.Set(value)
}
