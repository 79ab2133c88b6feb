package main

import (
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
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
		if flags.attested {
			leftOut, err := s.Attest(ctx, w.Catalog, kept)
			if err != nil {
				return 0, err
			}
			a.noteUnattested(*s.Attested)
			if leftOut > 0 {
				a.out.Noticef("The bundle leaves out %s that no attested summary covers yet.", text.Count(leftOut, "checkpoint"))
			}
		}
		return prove.Bundle(ctx, out, w.Catalog, s, a.headsToShow(ctx, w))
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
