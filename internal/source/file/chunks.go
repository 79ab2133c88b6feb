package file

import (
	"context"
	"errors"
	"io"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
)

// EachChunk reads the whole file. A chunk is valid only until visit returns.
func (f *File) EachChunk(ctx context.Context, visit func(*record.Chunk) error) error {
	reader, err := f.Open(ctx, source.Position{})
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		chunk, err := reader.Read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(chunk)
		}
		if err != nil {
			return err
		}
		chunk.Release()
	}
}
