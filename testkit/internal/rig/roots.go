package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Roots holds "station start root" for each window, sorted.
type Roots []string

// Check fails unless ours and peers have the same windows with the same roots.
func (ours Roots) Check(peers Roots) error {
	for i := range min(len(ours), len(peers)) {
		if ours[i] != peers[i] {
			return fmt.Errorf("the roots differ: ours has %q where the peer has %q", ours[i], peers[i])
		}
	}
	if len(ours) != len(peers) || len(ours) == 0 {
		return fmt.Errorf("ours has %d windows and the peer %d", len(ours), len(peers))
	}
	return nil
}

// Plain runs the plain Go peer on a file.
func (r *Rig) Plain(ctx context.Context, file string) (Roots, Usage, error) {
	output, u, err := r.Output(ctx, Command{Args: []string{filepath.Join(r.dir, "plain"), file}})
	return slices.Sorted(strings.FieldsFuncSeq(string(output), func(r rune) bool { return r == '\n' })), u, err
}

// Sealed returns the roots of the latest revisions in a data folder, and the number of their
// records. The flags are those of the windows command.
func (r *Rig) Sealed(ctx context.Context, dir string, flags ...string) (roots Roots, records int, err error) {
	output, _, err := r.Output(ctx, r.Epochseal(dir, append([]string{"windows", "--json"}, flags...)...))
	if err != nil {
		return nil, 0, err
	}
	for line := range bytes.Lines(output) {
		var w struct {
			Station, WindowStart, MerkleRoot string
			RecordCount                      int
		}
		if err := json.Unmarshal(line, &w); err != nil {
			return nil, 0, fmt.Errorf("read the list of windows: %w", err)
		}
		roots, records = append(roots, w.Station+" "+w.WindowStart+" "+w.MerkleRoot), records+w.RecordCount
	}
	slices.Sort(roots)
	return roots, records, nil
}
