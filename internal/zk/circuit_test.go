package zk

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/consensys/gnark-crypto/ecc/bn254/fr"
	bn254cs "github.com/consensys/gnark/constraint/bn254"
	"github.com/consensys/gnark/frontend"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/fixedpoint"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// The circuit is the same for each node, so most tests use one with few.
const fewNodes = 5

var smallCircuit = sync.OnceValue(func() *bn254cs.R1CS { return testenv.Must(compile(fewNodes)) })

func (c *circuit) solved() bool {
	return smallCircuit().IsSolved(testenv.Must(frontend.NewWitness(c, fr.Modulus()))) == nil
}

// attempt is what someone tries to prove, and with what.
type attempt struct {
	statement.Instance
	secrets []statement.Secret
}

// assignment returns nil if the checker refuses the instance before it looks at a proof.
func (a attempt) assignment() *circuit {
	inputs, ok := publicInputs(a.Instance, fewNodes)
	if !ok {
		return nil
	}
	return &circuit{inputs, testenv.Must(secretInputs(a.secrets, fewNodes))}
}

func (a attempt) solved() bool {
	c := a.assignment()
	return c != nil && c.solved()
}

func number(text string) aggregate.Number {
	n, ok := aggregate.ParseNumber([]byte(text))
	if !ok {
		panic(text)
	}
	return n
}

func between(low, high string) *[2]aggregate.Number {
	return &[2]aggregate.Number{number(low), number(high)}
}

func at(since time.Duration) record.Instant { return record.InstantOf(archives.Start.Add(since)) }

// node has values at times from the period's start. One that is "" does not count.
type node map[time.Duration]string

// about returns an honest attempt without claims, over nodes of an hour each.
func about(nodes ...node) (a attempt) {
	a.From, a.To = at(0), at(time.Duration(len(nodes))*time.Hour)
	for i, n := range nodes {
		var tally index.Tally
		for _, since := range slices.Sorted(maps.Keys(n)) {
			tally.AddRecord(at(since), index.Value{Number: number(cmp.Or(n[since], "0")), Counts: n[since] != ""})
		}
		secret, commitment := statement.Secret{Figures: tally.Figures}, format.Hash{}
		if !tally.Empty() {
			secret.Salt = index.Salt{0x55, 15: byte(2*i + 1)}
			commitment = fixedpoint.Commit(secret.Salt, secret.Figures)
		}
		a.secrets, a.Commitments = append(a.secrets, secret), append(a.Commitments, commitment)
		a.Counts.Add(&tally.Figures)
	}
	return a
}

const minute = time.Minute

// freezer has values from -20.5 to 3, whose sum is -35.75, and a padding node after its own.
func freezer() attempt {
	return about(node{10 * minute: "-18", 50 * minute: "-20.5"}, nil, node{130 * minute: ""}, node{190 * minute: "3", 200 * minute: "-0.25"})
}

func TestAValueOneUnitOutsideABoundHasNoProof(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("9", 90)
	for bounds, want := range map[string]bool{
		"-20.5 3": true, "-20.499999999999999999 3": false, "-20.5 2.999999999999999999": false,
		// A claim may be finer or larger than anything that a node can hold.
		"-20.5000000000000000001 3.0000000000000000001": true, "-20.4999999999999999999 3": false, "-20.5 2.9999999999999999999": false,
		"-" + huge + " " + huge: true, huge + " " + huge: false, "-" + huge + " -" + huge: false,
	} {
		a := freezer()
		low, high, _ := strings.Cut(bounds, " ")
		a.Claims.Between = between(low, high)
		expect.Equal(t, bounds, a.solved(), want)
	}
}

func TestTheOutermostValuesThatFitCanBeProven(t *testing.T) {
	t.Parallel()
	const least, most = "-664613997892457936.451903530140172288", "664613997892457936.451903530140172287"
	a := about(node{0: least}, node{time.Hour: most})
	expect.Equal(t, "without a claim", a.solved(), true)
	a.Claims.Between = between(most+"1", most+"1")
	expect.Equal(t, "above all", a.solved(), false)
	a = about(node{0: least})
	a.Claims.Between = between(least+"1", least+"1")
	expect.Equal(t, "below all", a.solved(), false)
}

func TestAGapOneMillisecondTooLongHasNoProof(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		where string
		gap   time.Duration
		nodes []node
	}{
		{"inside a node", 50 * minute, []node{{5 * minute: "1", 55 * minute: "1"}}},
		{"between nodes", 70 * minute, []node{{20 * minute: "1"}, {90 * minute: "1"}}},
		{"across empty nodes", 150 * minute, []node{{40 * minute: "1"}, nil, nil, {190 * minute: "1"}}},
		{"across records without a value", 90 * minute, []node{{40 * minute: "1"}, {80 * minute: ""}, {130 * minute: "1"}}},
		{"at the start", 50 * minute, []node{{50 * minute: "1"}}},
		{"at the start, over an empty node", 100 * minute, []node{nil, {100 * minute: "1"}}},
		{"at the end", 50 * minute, []node{{10 * minute: "1"}}},
		{"at the end, over an empty node", 100 * minute, []node{{20 * minute: "1"}, nil}},
		{"by a nanosecond", 50*minute + time.Millisecond, []node{{5 * minute: "1", 55*minute + 1: "1"}}},
	} {
		a := about(c.nodes...)
		a.Claims.MaxGapMillis = c.gap.Milliseconds()
		expect.Equal(t, "a gap of just the length "+c.where, a.solved(), true)
		a.Claims.MaxGapMillis--
		expect.Equal(t, "a gap too long "+c.where, a.solved(), false)
	}
	a := freezer()
	a.Claims.MaxGapMillis = format.MaxNumber
	expect.Equal(t, "a gap longer than all of time", a.solved(), true)
}

func TestOnlyTheTrueSumAndCountsHaveAProof(t *testing.T) {
	t.Parallel()
	units, _ := fixedpoint.Scale(number("-35.75"))
	wrapped := new(big.Rat).SetFrac(units.Add(units, fr.Modulus()), big.NewInt(1e18)).FloatString(18)
	for sum, want := range map[string]bool{"-35.75": true, "35.75": false, "0": false, "-35.750000000000000001": false, "-35.7499999999999999999": false, wrapped: false} {
		a := freezer()
		a.Sum = new(number(sum))
		expect.Equal(t, "the sum "+sum, a.solved(), want)
	}
	for i := range 5 {
		a := freezer()
		*[]*int64{&a.Counts.Records, &a.Counts.Count, &a.Counts.Conflicts, &a.Counts.Excluded, &a.Counts.Removed}[i]++
		expect.Equal(t, fmt.Sprint("count number ", i), a.solved(), false)
	}
}

func add(v *variable, n *big.Int) { *v = new(big.Int).Add((*v).(*big.Int), n) }

// Each forgery leaves the hashed words as they are, and makes the public inputs agree with the forged figures. So only
// the widths of the parts stand in its way.
func TestFiguresUnpackInOneWayOnly(t *testing.T) {
	t.Parallel()
	type pair struct{ high, low func(*opening) *variable }
	salt, sum := func(o *opening) *variable { return &o.Salt }, func(o *opening) *variable { return &o.Sum }
	least, most := func(o *opening) *variable { return &o.Min }, func(o *opening) *variable { return &o.Max }
	last, gap := func(o *opening) *variable { return &o.Last }, func(o *opening) *variable { return &o.LongestGap }
	count := func(i int) func(*opening) *variable {
		return func(o *opening) *variable { return countsIn(&o.Counts)[i] }
	}
	for name, c := range map[string]struct {
		pair
		lowBits uint
	}{
		"salt and sum": {pair{salt, sum}, fixedpoint.ValueBits}, "min and max": {pair{least, most}, fixedpoint.ValueBits},
		"last and gap": {pair{last, gap}, fixedpoint.TimeBits}, "first and last": {pair{func(o *opening) *variable { return &o.First }, last}, fixedpoint.TimeBits},
		"records and count": {pair{count(0), count(1)}, index.CountBits}, "count and conflicts": {pair{count(1), count(2)}, index.CountBits},
		"conflicts and excluded": {pair{count(2), count(3)}, index.CountBits}, "excluded and removed": {pair{count(3), count(4)}, index.CountBits},
	} {
		shift := powerOfTwo(c.lowBits)
		inverse := new(big.Int).ModInverse(shift, fr.Modulus())
		// The last two change the low part by one, and let the high part wrap around the field.
		for _, high := range []*big.Int{big.NewInt(1), big.NewInt(-1), inverse, new(big.Int).Neg(inverse)} {
			forged := freezer().assignment()
			n := &forged.Nodes[0]
			add(c.high(n), high)
			add(c.low(n), new(big.Int).Mul(new(big.Int).Neg(high), shift))
			forged.agreeOnCounts()
			if forged.solved() {
				t.Errorf("%s can be shifted by %s", name, high)
			}
		}
	}
}

func countsIn(c *fixedpoint.Counts[variable]) []*variable {
	return []*variable{&c.Records, &c.Count, &c.Conflicts, &c.Excluded, &c.Removed}
}

func (c *circuit) agreeOnCounts() {
	for i, total := range countsIn(&c.Public.Counts) {
		*total = new(big.Int)
		for _, n := range c.Nodes {
			add(total, n.Counts.List()[i].(*big.Int))
		}
	}
}

func TestOnlyTheCommittedFiguresOpenANode(t *testing.T) {
	t.Parallel()
	one := func(since time.Duration) statement.Secret { return about(node{since: "1"}).secrets[0] }
	for name, forge := range map[string]func(*attempt){
		"an empty node with a value":   func(a *attempt) { a.secrets[1] = one(90 * minute) },
		"a padding node with a value":  func(a *attempt) { a.secrets = append(a.secrets, one(230*minute)) },
		"a padding node with a record": func(a *attempt) { a.secrets = append(a.secrets, statement.Secret{Figures: index.Figures{Records: 1}}) },
		"a full node taken as empty":   func(a *attempt) { a.secrets[3] = statement.Secret{} },
		"a lower maximum":              func(a *attempt) { a.secrets[3].Figures.Max = number("2") },
		"another salt":                 func(a *attempt) { a.secrets[0].Salt[0]++ },
		"nodes in another order":       func(a *attempt) { a.secrets[1], a.secrets[2] = a.secrets[2], a.secrets[1] },
		"a commitment that the field takes for 0": func(a *attempt) {
			a.secrets[3] = statement.Secret{}
			fr.Modulus().FillBytes(a.Commitments[3][:])
		},
		"figures that do not fit, rounded": func(a *attempt) {
			unfit := a.secrets[3].Figures
			unfit.Max = number("3.0000000000000000001")
			a.Commitments[3] = fixedpoint.Commit(a.secrets[3].Salt, unfit)
		},
		"figures that do not fit, as none": func(a *attempt) {
			unfit := a.secrets[3].Figures
			unfit.Max = number("3.0000000000000000001")
			a.Commitments[3], a.secrets[3] = fixedpoint.Commit(index.Salt{}, unfit), statement.Secret{}
		},
	} {
		a := freezer()
		forge(&a)
		if forged := a.assignment(); forged != nil {
			forged.agreeOnCounts()
			if forged.solved() {
				t.Errorf("%s has a proof", name)
			}
		}
	}
	honest := freezer().assignment()
	honest.agreeOnCounts()
	expect.Equal(t, "the honest figures have a proof", honest.solved(), true)
}

func TestFiguresThatDoNotFitAreRefusedAndNotShown(t *testing.T) {
	_, err := secretInputs(about(node{0: "7.1234567890123456789"}).secrets, fewNodes)
	expect.Fault(t, err, fault.Usage, "18 decimal places", "make a plain statement")
	expect.Equal(t, "it shows the value", strings.Contains(err.Error(), "7.123"), false)
}

// Groth16 binds a proof only to the public inputs that some constraint uses.
func TestEveryPublicInputIsInAConstraint(t *testing.T) {
	t.Parallel()
	used := map[int]bool{}
	for _, c := range smallCircuit().GetR1Cs() {
		for _, term := range slices.Concat(c.L, c.R, c.O) {
			used[term.WireID()] = true
		}
	}
	expect.Equal(t, "the number of inputs", len(smallCircuit().Public), fewNodes+otherInputs)
	for wire, name := range smallCircuit().Public {
		expect.Equal(t, name+" is used", used[wire], true)
	}
}
