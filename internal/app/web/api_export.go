package web

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/epochseal/epochseal/internal/read/export"
)

type exporter struct {
	write                 export.Writer
	contentType, fileName string
}

// exporters has the formats by the names that the command gives them.
var exporters = map[string]exporter{
	"csv":     {export.CSV, "text/csv; charset=utf-8", "windows.csv"},
	"ndjson":  {export.NDJSON, "application/x-ndjson", "records.ndjson"},
	"parquet": {export.Parquet, "application/vnd.apache.parquet", "records.parquet"},
	"prov":    {export.Prov, "application/ld+json", "lineage.jsonld"},
}

func (p *Page) export(_ context.Context, args *params) (any, error) {
	args.required("format")
	chosen := exporters[oneOf(args, "format", slices.Sorted(maps.Keys(exporters))...)]
	selection := export.Selection{Catalog: p.Workspace.Catalog, Filter: args.filterOfAny()}
	if args.err != nil {
		return nil, args.err
	}
	if view := p.ledger.Load(); view.problem == nil {
		selection.Heads = view.heads
	}
	return streamed(chosen.contentType, chosen.fileName, func(ctx context.Context, out io.Writer) error {
		select {
		case p.exporting <- struct{}{}:
			defer func() { <-p.exporting }()
		case <-ctx.Done():
			return errors.New("the server is busy with another export; try again")
		}
		_, err := chosen.write(ctx, out, selection)
		return err
	}), nil
}
