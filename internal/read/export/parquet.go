package export

import (
	"context"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"
)

const (
	parquetVersion = 1
	// A row group is held in memory. It ends once its records have so many bytes, counting a few for each value.
	rowGroupBytes = 32 << 20
	valueBytes    = 4
	pageBytes     = 64 << 10
)

// parquetMetadata is the value of the key "epochseal" in the file's metadata.
type parquetMetadata struct {
	Version  int       `json:"version"`
	Pipeline string    `json:"pipeline"`
	Removed  []Removal `json:"removed,omitempty"`
}

// Parquet writes a row for each record, and a column for each field. It reads the records twice, first to find the types.
func Parquet(ctx context.Context, out io.Writer, s Selection) (Written, error) {
	c, err := s.open(ctx)
	if err != nil {
		return Written{}, err
	}
	defer c.close()
	l, err := c.survey(ctx)
	if err != nil {
		return Written{}, err
	}
	rows := newRowMaker(c, l)
	file := parquet.NewWriter(out, rows.schema, parquet.Compression(&parquet.Zstd), parquet.PageBufferSize(pageBytes))
	grouped := 0
	written, err := c.eachRecord(ctx, func(r *sealedRecord) error {
		row, err := rows.make(r)
		if err == nil {
			_, err = file.WriteRows([]parquet.Row{row})
		}
		if grouped += len(r.text) + valueBytes*len(row); err == nil && grouped >= rowGroupBytes {
			grouped, err = 0, file.Flush()
		}
		return err
	})
	if err != nil {
		return written, err
	}
	metadata, err := json.Marshal(parquetMetadata{parquetVersion, c.Catalog.Pipeline, c.removed})
	if err != nil {
		return written, err
	}
	file.SetKeyValueMetadata("epochseal", string(metadata))
	return written, file.Close()
}
