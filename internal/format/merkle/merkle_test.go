package merkle

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"
	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

func makeLeaves(n int) [][]byte {
	leaves := make([][]byte, n)
	for i := range leaves {
		leaves[i] = fmt.Appendf(nil, "%0*d", 140+i%20, i)
	}
	return leaves
}

// libraryRoot is the reference implementation, from another library.
func libraryRoot(leaves [][]byte) Hash {
	hasher := rfc6962.DefaultHasher
	if len(leaves) == 0 {
		return Hash(hasher.EmptyRoot())
	}
	tree := (&compact.RangeFactory{Hash: hasher.HashChildren}).NewEmptyRange(0)
	for _, leaf := range leaves {
		_ = tree.Append(hasher.HashLeaf(leaf), nil) // It fails only for a corrupt range.
	}
	root, _ := tree.GetRootHash(nil)
	return Hash(root)
}

func prove(t *testing.T, leaves [][]byte, index int) Proof {
	t.Helper()
	var p Prover
	for i, leaf := range leaves {
		if i == index || i == 0 { // A later choice replaces an earlier one.
			p.AddChosen(leaf)
		} else {
			p.Add(leaf)
		}
	}
	proof, err := p.Proof()
	if err != nil {
		t.Fatal(err)
	}
	return proof
}

func readVector(t *testing.T, name string, into any) {
	t.Helper()
	text, err := os.ReadFile(testenv.Data(t, "vectors/rfc6962/"+name))
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestRFC6962Vectors(t *testing.T) {
	var vector struct {
		Leaves []string `json:"leaf_inputs_hex"`
		Roots  []string `json:"root_by_tree_size_hex"`
	}
	readVector(t, "roots.json", &vector)
	leaves := make([][]byte, len(vector.Leaves))
	for i, text := range vector.Leaves {
		leaves[i], _ = hex.DecodeString(text)
	}
	for size := range 9 {
		var b Builder
		b.Add(leaves[:size]...)
		if root := b.Root(); hex.EncodeToString(root[:]) != vector.Roots[size] {
			t.Errorf("root of %d leaves = %x, want %s", size, root[:], vector.Roots[size])
		}
	}
	for i := range 5 {
		var want struct {
			LeafIdx, TreeSize int
			Root              Hash
			Proof             []Hash
		}
		readVector(t, fmt.Sprintf("inclusion/%d.json", i), &want)
		if got := prove(t, leaves[:want.TreeSize], want.LeafIdx); got.Root != want.Root || !slices.Equal(got.Path, want.Proof) {
			t.Errorf("inclusion %d: got %v, want %v", i, got, want)
		}
	}
}

func TestRootMatchesLibrary(t *testing.T) {
	leaves := makeLeaves(7*runLeaves + 1)
	sizes := []int{runLeaves - 1, runLeaves, runLeaves + 1, 2 * runLeaves, 3 * runLeaves, 6*runLeaves + 77, len(leaves)}
	for size := range 130 {
		sizes = append(sizes, size)
	}
	var b Builder
	for _, size := range sizes {
		for batch := range slices.Chunk(leaves[:size], 1+size/3) {
			b.Add(batch...)
		}
		if b.Root() != libraryRoot(leaves[:size]) {
			t.Errorf("wrong root for %d leaves", size)
		}
	}
}

func TestForestMatchesLibrary(t *testing.T) {
	all := makeLeaves(40 * 40)
	var f Forest
	testenv.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(1, 40), 0, 40).Draw(t, "sizes")
		var want []Hash
		used := 0
		for _, size := range sizes {
			want, used = append(want, libraryRoot(all[used:][:size])), used+size
		}
		if got := f.Roots(all[:used], sizes); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestEveryProofInSmallTrees(t *testing.T) {
	for size := 1; size <= 40; size++ {
		leaves := makeLeaves(size)
		root := libraryRoot(leaves)
		for index, leaf := range leaves {
			p := prove(t, leaves, index)
			if p.Root != root || p.Index != int64(index) || p.Size != int64(size) {
				t.Fatalf("leaf %d of %d: got %v", index, size, p)
			}
			if err := tlog.CheckRecord(p.Path, p.Size, root, p.Index, tlog.RecordHash(leaf)); err != nil {
				t.Fatalf("leaf %d of %d: %v", index, size, err)
			}
		}
	}
}

func TestProofNeedsAChosenLeaf(t *testing.T) {
	var p Prover
	p.Add([]byte("leaf"))
	if _, err := p.Proof(); err == nil {
		t.Error("got a proof for no leaf")
	}
}

func BenchmarkRoot(b *testing.B) {
	for _, size := range []int{12, 1000} {
		leaves := makeLeaves(size)
		run := func(name string, trees int, root func()) {
			b.Run(fmt.Sprintf("leaves=%d/%s", size, name), func(b *testing.B) {
				for b.Loop() {
					root()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*trees*size), "ns/leaf")
			})
		}
		var builder Builder
		var forest Forest
		many, sizes := slices.Repeat(leaves, 64), slices.Repeat([]int{size}, 64)
		run("builder", 1, func() { builder.Add(leaves...); builder.Root() })
		run("forest", 64, func() { forest.Roots(many, sizes) })
		run("library", 1, func() { libraryRoot(leaves) })
	}
}
