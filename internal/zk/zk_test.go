package zk

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/consensys/gnark/constraint"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

const goldenKey, goldenStatement = "testdata/example.verifying", "testdata/statement.json"

func golden(t testing.TB) (*statement.Statement, *VerifyingKey) {
	s, err := statement.Read(bytes.NewReader(testenv.Must(os.ReadFile(goldenStatement))))
	expect.NoError(t, err)
	return s, testenv.Must(ParseVerifyingKey(testenv.Must(os.ReadFile(goldenKey))))
}

// TestRewriteTheGoldenFiles is for a new version of the circuit. A setup is random, so its files cannot be compared.
func TestRewriteTheGoldenFiles(t *testing.T) {
	testenv.ZK(t)
	if os.Getenv("EPOCHSEAL_UPDATE_GOLDEN") == "" {
		t.Skip("set EPOCHSEAL_UPDATE_GOLDEN")
	}
	proving, verifying, err := Setup()
	expect.NoError(t, err)
	site := generate(t)
	r := request(site, 1, 23)
	r.Prover, r.RevealSum, r.Claims = testenv.Must(ParseProvingKey(proving)), true, statement.Claims{Between: between("-25", "25"), MaxGapMillis: 3 * 3600_000}
	testenv.Golden(t, goldenStatement, testenv.Must(prove.Statement(t.Context(), site.Catalog, r)).Encode())
	testenv.Golden(t, goldenKey, verifying)
}

// renamed is a key that takes another's name.
type renamed struct {
	*VerifyingKey
	id format.HexHash
}

func (r renamed) ID() format.HexHash { return r.id }

// moved is a key that checks a proof against a changed instance, with the context as it was.
type moved struct {
	*VerifyingKey
	change func(*statement.Instance)
}

func (m moved) Verify(in statement.Instance, proof []byte) bool {
	m.change(&in)
	return m.VerifyingKey.Verify(in, proof)
}

func TestAProofHoldsOnlyForItsOwnStatementAndKey(t *testing.T) {
	t.Parallel()
	site := generate(t)
	s, key := golden(t)
	plain := testenv.Must(testenv.Must(prove.Statement(t.Context(), site.Catalog, request(site, 1, 23))).Check(t.Context(), site.Keys(), nil)).Figures
	expect.Equal(t, "the figures", testenv.Must(s.Check(t.Context(), site.Keys(), key)).Figures,
		messages.Figures{Records: plain.Records, Count: plain.Count, Conflicts: plain.Conflicts, Sum: plain.Sum, Mean: plain.Mean})
	refused := func(name string, s *statement.Statement, key statement.Verifier) {
		if _, err := s.Check(t.Context(), site.Keys(), key); err == nil || !strings.Contains(err.Error(), "proof is not one of") {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, change := range map[string]func(*statement.Statement){
		"a narrower range":  func(s *statement.Statement) { s.Claims.Between = between("-1", "1") },
		"no range":          func(s *statement.Statement) { s.Claims.Between = nil },
		"a shorter gap":     func(s *statement.Statement) { s.Claims.MaxGapMillis-- },
		"excluded values":   func(s *statement.Statement) { s.Claims.AllowExcluded = true },
		"another sum":       func(s *statement.Statement) { s.ZK.Sum = new(number("0")) },
		"no sum":            func(s *statement.Statement) { s.ZK.Sum = nil },
		"more records":      func(s *statement.Statement) { s.ZK.Records++ },
		"another time zone": func(s *statement.Statement) { s.From = s.From.In(time.FixedZone("", 3600)) },
		"no proof":          func(s *statement.Statement) { s.ZK.Proof = nil },
		"a longer proof":    func(s *statement.Statement) { s.ZK.Proof = append(s.ZK.Proof, 0) },
		"a proof of no points": func(s *statement.Statement) {
			s.ZK.Proof = encode([]any{new(bn254.G1Affine), new(bn254.G2Affine), new(bn254.G1Affine)})
		},
		"a proof with a bit off": func(s *statement.Statement) { s.ZK.Proof[40] ^= 1 },
		"another period": func(s *statement.Statement) {
			other := request(site, 1, 22)
			other.Prover = solverOfAnything{}
			made := testenv.Must(prove.Statement(t.Context(), site.Catalog, other))
			s.Period, s.Nodes, s.Path = made.Period, made.Nodes, made.Path
		},
	} {
		s, _ := golden(t)
		change(s)
		refused(name, s, key)
	}
	for name, change := range map[string]func(*statement.Instance){
		"start":      func(in *statement.Instance) { in.From.Sec-- },
		"end":        func(in *statement.Instance) { in.To.Sec++ },
		"range":      func(in *statement.Instance) { in.Claims.Between = between("-25", "24") },
		"gap":        func(in *statement.Instance) { in.Claims.MaxGapMillis-- },
		"count":      func(in *statement.Instance) { in.Counts.Count-- },
		"sum":        func(in *statement.Instance) { in.Sum = nil },
		"commitment": func(in *statement.Instance) { in.Commitments[0][31] ^= 1 },
		"padding":    func(in *statement.Instance) { in.Commitments = append(in.Commitments, in.Commitments[0]) },
	} {
		refused("the input "+name, s, moved{key, change})
	}
	_, other := golden(t)
	other.key.G2.Delta.Double(&other.key.G2.Delta)
	refused("another key", s, renamed{testenv.Must(ParseVerifyingKey(other.encode())), key.ID()})
}

type solverOfAnything struct{ solver }

func (solverOfAnything) Prove(in statement.Instance, _ []statement.Secret) ([]byte, error) {
	return in.Context[:], nil
}

func TestAnotherFileIsNoKey(t *testing.T) {
	data := testenv.Must(os.ReadFile(goldenKey))
	for says, files := range map[string][][]byte{
		"damaged or cut short": {data[:len(data)-1], append(slices.Clone(data), 0), []byte(verifyingLine)},
		"a proving key":        {[]byte(provingLine)},
		"line ends":            {bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))},
		"no key":               {nil, []byte(archives.Key(1).Public)},
	} {
		for _, file := range files {
			_, err := ParseVerifyingKey(file)
			expect.Fault(t, err, fault.Usage, says)
		}
	}
	_, err := ParseProvingKey(data)
	expect.Fault(t, err, fault.Usage, "this is a verifying key; give the file NAME.proving")
	_, err = ParseProvingKey([]byte(provingLine))
	expect.Fault(t, err, fault.Usage, "damaged")
}

func TestAProvingKeyMadeInBadFaithGetsNoProof(t *testing.T) {
	testenv.ZK(t)
	proving, verifying, err := setup(fewNodes)
	expect.NoError(t, err)
	a, honest := freezer(), testenv.Must(parseProvingKey(proving, fewNodes))
	first, second := testenv.Must(honest.Prove(a.Instance, a.secrets)), testenv.Must(honest.Prove(a.Instance, a.secrets))
	expect.Equal(t, "the honest key's proof holds", testenv.Must(parseVerifyingKey(verifying, fewNodes)).Verify(a.Instance, first), true)
	expect.Equal(t, "two proofs are the same", bytes.Equal(first, second), false)

	for says, spoil := range map[string]func(*ProvingKey){
		// A proof would then not be blinded.
		"damaged": func(k *ProvingKey) { k.key.G1.Delta.SetInfinity() },
		// Its last point would then show a hidden wire.
		"bad faith": func(k *ProvingKey) { k.proving.G1.K[0].Double(&k.proving.G1.K[0]) },
	} {
		spoiled := testenv.Must(parseProvingKey(proving, fewNodes))
		spoil(spoiled)
		key, err := parseProvingKey(spoiled.encode(), fewNodes)
		if err == nil {
			_, err = key.Prove(a.Instance, a.secrets)
		}
		expect.Fault(t, err, fault.Usage, says)
	}
	a.Claims.Between = between("0", "1")
	_, err = honest.Prove(a.Instance, a.secrets)
	expect.Equal(t, "the error for a false claim", err.Error(), "the figures do not satisfy the circuit")
}

// A proving key is of use only with the very constraints for which it was made. If another version of gnark
// compiles the circuit differently, the keys that users keep stop working.
func TestTheConstraintsAreThoseOfReleasedKeys(t *testing.T) {
	testenv.ZK(t)
	system, digest := testenv.Must(compile(statement.MaxHiddenNodes)), sha256.New()
	for _, c := range system.GetR1Cs() {
		for _, side := range []constraint.LinearExpression{c.L, c.R, c.O} {
			for _, term := range side {
				fmt.Fprintf(digest, "%s*%d ", &system.Coefficients[term.CoeffID()], term.WireID())
			}
			fmt.Fprintln(digest)
		}
	}
	testenv.Golden(t, "testdata/constraints.txt", fmt.Appendf(nil, "%d %x\n", system.GetNbConstraints(), digest.Sum(nil)))
}

func BenchmarkCheck(b *testing.B) {
	s, key := golden(b)
	for keys := archives.New(b).Keys(); b.Loop(); {
		testenv.Must(s.Check(b.Context(), keys, key))
	}
}
