package corrected

import (
	"context"
	"io"

	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
)

// ReadRecords calls visit with each distinct record of the parts of one window. An altered payload shows only at
// its end, so after an error nothing that visit saw can be relied on.
func ReadRecords(ctx context.Context, payloads *pack.Reader, reader *index.Reader, station index.ID, parts []format.Payload, visit func(*index.Record)) error {
	contents := make([]io.Reader, len(parts))
	for i, part := range parts {
		content, err := payloads.OpenChecked(ctx, part)
		if err != nil {
			return err
		}
		defer content.Close()
		contents[i] = content
	}
	return reader.Read(station, contents, visit)
}
