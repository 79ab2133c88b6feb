package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// compressed seals small windows with --compress, and compares the archive's size with that of the input.
func (b *bench) compressed(ctx context.Context) ([]result, error) {
	spec, dir := b.smallWindows(), b.Path("compressed")
	file, err := b.generate(spec)
	if err != nil {
		return nil, err
	}
	ours, plain := b.afresh("seal --compress", dir, 0, "seal", "--compress", file), b.afresh("without", b.Path("uncompressed"), 0, "seal", file)
	if err := b.race(ctx, b.repeat, ours, plain); err != nil {
		return nil, err
	}
	input, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	size := goal{figure: float64(folderBytes(filepath.Join(dir, "archive"))) / float64(input.Size()), target: 0.2, atMost: true, unit: "×", what: "the input's size"}
	return []result{{work: fmt.Sprintf("`seal --compress`, %s", spec), ours: ours, against: plain, goals: []goal{size}}}, nil
}
