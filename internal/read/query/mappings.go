package query

import (
	"context"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
)

// mappingLine is a line of `epochseal cat --mappings`.
type mappingLine struct {
	Log   string         `json:"log"`
	Index int64          `json:"index"`
	Entry jsontext.Value `json:"entry"`
}

// CatMappings writes a line for each mapping and schema entry of one log, in order, and returns their number.
func CatMappings(ctx context.Context, c archive.Catalog, log format.LogID, out io.Writer) (count Printed, _ error) {
	for e, err := range c.Log(log).Decodings(ctx, 0) {
		if err != nil {
			return count, err
		}
		line, err := json.Marshal(mappingLine{log.String(), e.Index, e.Raw})
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		if err != nil {
			return count, err
		}
		count.Written++
	}
	return count, nil
}
