package main

import (
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) bundleExporter(stations *repeatedFlag) exporter {
	return func(ctx context.Context, out io.Writer, w *workspace.Workspace, filter archive.Filter) (int, error) {
		return prove.Bundle(ctx, out, w.Catalog, prove.Selection{Stations: stations.values, Filter: filter}, a.headsToShow(ctx, w))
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
