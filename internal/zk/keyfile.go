package zk

import (
	"bytes"
	"crypto/sha256"
	"io"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/consensys/gnark-crypto/ecc/bn254/fr/fft"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/statement"
)

// A key's file is a line that names it, and then its points. The circuit decides how many there are. gnark's own
// files are not used, since they may change with its version, and a length in one decides how much memory it takes.
const (
	verifyingLine = "epochseal zk verifying key 1\n"
	provingLine   = "epochseal zk proving key 1\n"

	// MaxKeyBytes is more than a key of either kind has.
	MaxKeyBytes = 64 << 20

	// otherInputs counts the circuit's public inputs apart from the commitments, with the constant 1.
	otherInputs = 14
)

// each returns a pointer to each of the points.
func each[Point any](points []Point) []any {
	pointers := make([]any, len(points))
	for i := range points {
		pointers[i] = &points[i]
	}
	return pointers
}

func encode(items []any, options ...func(*bn254.Encoder)) []byte {
	var data bytes.Buffer
	encoder := bn254.NewEncoder(&data, options...)
	for _, item := range items {
		_ = encoder.Encode(item) // It has no way to fail on points, flags and a buffer.
	}
	return data.Bytes()
}

func decode(r io.Reader, items []any, options ...func(*bn254.Decoder)) (ok bool) {
	decoder := bn254.NewDecoder(r, options...)
	return !slices.ContainsFunc(items, func(item any) bool { return decoder.Decode(item) != nil })
}

func (k *VerifyingKey) points() []any {
	g1, g2 := &k.key.G1, &k.key.G2
	return append([]any{&g1.Alpha, &g1.Beta, &g1.Delta, &g2.Beta, &g2.Gamma, &g2.Delta}, each(g1.K)...)
}

func (k *VerifyingKey) encode() []byte { return append([]byte(verifyingLine), encode(k.points())...) }

// read takes the key from the start of r, and checks that all its points are in their groups.
func (k *VerifyingKey) read(r io.Reader, nodes int) (ok bool) {
	k.nodes, k.key.G1.K = nodes, make([]bn254.G1Affine, nodes+otherInputs)
	if !decode(r, k.points()) {
		return false
	}
	k.id = sha256.Sum256(k.encode())
	// A proof is blinded with multiples of delta.
	return !k.key.G1.Delta.IsInfinity() && !k.key.G2.Delta.IsInfinity() && k.key.Precompute() == nil
}

// flags tell which wires have no point in A, and which in B.
func (k *ProvingKey) flags() []any { return []any{&k.proving.InfinityA, &k.proving.InfinityB} }

func (k *ProvingKey) points() []any {
	g1 := &k.proving.G1
	return slices.Concat(each(g1.A), each(g1.B), each(g1.Z), each(g1.K), each(k.proving.G2.B))
}

// The proving key's own points are not compressed, since it would take longer to expand them than to prove.
func (k *ProvingKey) encode() []byte {
	data := slices.Concat([]byte(provingLine), encode(k.VerifyingKey.points()), encode(append(k.flags(), k.points()...), bn254.RawEncoding()))
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

// read takes the rest of the key from r. It leaves the points unchecked, since Prove checks what comes of them.
func (k *ProvingKey) read(r io.Reader) (ok bool) {
	p, v := &k.proving, &k.key
	p.G1.Alpha, p.G1.Beta, p.G1.Delta, p.G2.Beta, p.G2.Delta = v.G1.Alpha, v.G1.Beta, v.G1.Delta, v.G2.Beta, v.G2.Delta
	p.Domain = *fft.NewDomain(uint64(k.system.GetNbConstraints()))
	private := k.system.GetNbSecretVariables() + k.system.GetNbInternalVariables()
	wires := private + k.system.GetNbPublicVariables()
	if p.InfinityA, p.InfinityB = make([]bool, wires), make([]bool, wires); !decode(r, k.flags()) {
		return false
	}
	p.NbInfinityA, p.NbInfinityB = countSet(p.InfinityA), countSet(p.InfinityB)
	p.G1.A, p.G1.B = make([]bn254.G1Affine, uint64(wires)-p.NbInfinityA), make([]bn254.G1Affine, uint64(wires)-p.NbInfinityB)
	p.G1.Z, p.G1.K, p.G2.B = make([]bn254.G1Affine, p.Domain.Cardinality-1), make([]bn254.G1Affine, private), make([]bn254.G2Affine, len(p.G1.B))
	return decode(r, k.points(), bn254.NoSubgroupChecks())
}

func countSet(flags []bool) (n uint64) {
	for _, set := range flags {
		if set {
			n++
		}
	}
	return n
}

// ParseVerifyingKey reads the file NAME.verifying that Setup has made.
func ParseVerifyingKey(data []byte) (*VerifyingKey, error) {
	return parseVerifyingKey(data, statement.MaxHiddenNodes)
}

func parseVerifyingKey(data []byte, nodes int) (*VerifyingKey, error) {
	points, named := bytes.CutPrefix(data, []byte(verifyingLine))
	if !named {
		return nil, errOtherFile(data, "verifying")
	}
	k := new(VerifyingKey)
	if !k.read(bytes.NewReader(points), nodes) || k.id != sha256.Sum256(data) {
		return nil, errDamaged
	}
	return k, nil
}

// ParseProvingKey reads the file NAME.proving that Setup has made, and compiles the circuit.
func ParseProvingKey(data []byte) (*ProvingKey, error) {
	return parseProvingKey(data, statement.MaxHiddenNodes)
}

func parseProvingKey(data []byte, nodes int) (_ *ProvingKey, err error) {
	if !bytes.HasPrefix(data, []byte(provingLine)) {
		return nil, errOtherFile(data, "proving")
	}
	end := max(len(data)-sha256.Size, len(provingLine))
	if sum := sha256.Sum256(data[:end]); !bytes.Equal(sum[:], data[end:]) {
		return nil, errDamaged
	}
	k, points := new(ProvingKey), bytes.NewReader(data[len(provingLine):end])
	if k.system, err = compile(nodes); err != nil {
		return nil, err
	}
	if !k.VerifyingKey.read(points, nodes) || !k.read(points) || points.Len() > 0 {
		return nil, errDamaged
	}
	return k, nil
}

var errDamaged = fault.Usagef("the key is damaged or cut short; copy it again, as a binary file")

func errOtherFile(data []byte, wanted string) error {
	what := "no key for zero-knowledge statements"
	switch {
	case bytes.HasPrefix(data, []byte(provingLine)):
		what = "a proving key"
	case bytes.HasPrefix(data, []byte(verifyingLine)):
		what = "a verifying key"
	case bytes.HasPrefix(data, []byte("epochseal zk ")):
		what = "a key of a later version, or one whose line ends were changed"
	}
	return fault.Usagef("this is %s; give the file NAME.%s that `epochseal zk-setup` wrote", what, wanted)
}
