package statement_test

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

// standIn takes the place of a proving key, with a hash of the instance as its proof. Package zk tests the real one.
type standIn struct{}

func (standIn) ID() format.HexHash { return format.HexHash{1} }

func (standIn) Prove(in statement.Instance, _ []statement.Secret) ([]byte, error) {
	return in.Context[:], nil
}

func (standIn) Verify(in statement.Instance, proof []byte) bool {
	return bytes.Equal(proof, in.Context[:])
}

func (s *scene) forZK() *scene {
	s.register.IndexZK([]string{"humidity", field}, []string{field})
	return s.summarize()
}

// hidden changes a zero-knowledge statement that the first two hours were cold.
func hidden(change func(*statement.Statement)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		request := s.forZK().request(period(0, 120), cold)
		request.Prover, request.RevealSum = standIn{}, true
		made := s.make(request)
		change(made)
		return made
	}
}

func plainOverZK(change func(*statement.Statement)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		made := s.forZK().state(period(15, 135), cold)
		change(made)
		return made
	}
}

// These are checked without a verifying key.
var hiddenExamples = []example{
	holds("a plain statement of a field for zero knowledge", "Minimum 3.5", plainOverZK(func(*statement.Statement) {})),
	fails("a node without its circuit commitment", notSigned, plainOverZK(func(s *statement.Statement) { s.Nodes[0].Circuit = statement.Hash{} })),
	fails("another node's circuit commitment", notSigned, plainOverZK(func(s *statement.Statement) { s.Nodes[0].Circuit = s.Nodes[1].Circuit })),
	fails("a plain commitment beside figures", misfit, plainOverZK(func(s *statement.Statement) { s.Nodes[0].Plain = s.Nodes[0].Circuit })),
	fails("hidden nodes without a proof", misfit, hidden(func(s *statement.Statement) { s.ZK = nil })),
	{name: "a zero-knowledge statement", outcome: messages.Unchecked, says: "--zk-key NAME.verifying", make: hidden(func(*statement.Statement) {})},
}

func TestAZeroKnowledgeStatementIsHeldToAllThatNeedsNoProof(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	honest := hidden(func(*statement.Statement) {})(s).Encode()
	check := func(change func(*statement.Statement)) (*statement.Proven, error) {
		made := testenv.Must(statement.Read(bytes.NewReader(honest)))
		change(made)
		// A forger who can prove anything still has to pass these checks.
		return made.Check(t.Context(), s.site.Keys(), credulous{})
	}
	proven := testenv.Must(check(func(*statement.Statement) {}))
	expect.Equal(t, "the figures", proven.Figures, messages.Figures{Records: 12, Count: 12, Sum: "54", Mean: "4.5"})
	for _, c := range []struct {
		says   string
		change func(*statement.Statement)
	}{
		{notSigned, func(s *statement.Statement) { s.Nodes[0].Circuit[0]++ }},
		{notSigned, func(s *statement.Statement) {
			s.Nodes[0].Plain, s.Nodes[0].Circuit = s.Nodes[0].Circuit, s.Nodes[0].Plain
		}},
		{notSigned, func(s *statement.Statement) { s.Period = period(120, 240) }},
		{misfit, func(s *statement.Statement) { s.Nodes[0].Count = 1 }},
		{"cannot have", func(s *statement.Statement) { s.Bundle = "records" }},
		{"cannot have", func(s *statement.Statement) { s.ZK.Excluded = -1 }},
		{"has no value", func(s *statement.Statement) { s.ZK.Count = 0 }},
		{"were removed", func(s *statement.Statement) { s.ZK.Removed = 1 }},
		{"corrections exclude", func(s *statement.Statement) { s.ZK.Count, s.ZK.Excluded = 11, 1 }},
		{"the one given is", func(s *statement.Statement) { s.ZK.Key[0]++ }},
		// Without a circuit commitment, a full node would count as empty in the proof.
		{misfit, func(s *statement.Statement) {
			n := &s.Nodes[0]
			n.Plain, n.Circuit = statement.Hash(index.Commitment{Plain: format.Hash(n.Plain), Circuit: format.Hash(n.Circuit)}.Hash()), statement.Hash{}
		}},
	} {
		if _, err := check(c.change); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
}

type credulous struct{ standIn }

func (credulous) Verify(statement.Instance, []byte) bool { return true }

// Both stations have the same counts, and the same nodes of the period are empty. All else differs, also inside the nodes.
func TestStatementsOverOtherReadingsDifferOnlyInHashesAndTheProof(t *testing.T) {
	t.Parallel()
	var shown []string
	for _, readings := range []map[int]string{{1: "2.25", 16: "3.125", 17: "4", 29: "5"}, {14: "7.875", 13: "8", 50: "6.0625", 59: "2"}} {
		s := &scene{t: t, site: archives.New(t)}
		var records []string
		for minute, value := range readings {
			records = append(records, archives.Reading(station, minute, value))
		}
		s.log = s.site.Log(0).Seal(records...).Commit()
		s.register = s.site.Register().Start(nil)
		request := s.forZK().request(period(0, 120), statement.Claims{Between: cold.Between, MaxGapMillis: 2 * 3600_000})
		request.Prover = standIn{}
		made := s.make(request)
		certificate := testenv.Must(made.Check(t.Context(), s.site.Keys(), standIn{})).Certificate
		all := string(made.Encode()) + string(testenv.Must(json.Marshal(certificate))) + made.Describe(certificate)
		shown = append(shown, regexp.MustCompile(`[0-9A-Za-z+/]{43,}=*`).ReplaceAllString(all, "HASH"))

		request.Claims = statement.Claims{Between: between("5.5", "5.5"), MaxGapMillis: 1}
		_, err := prove.Statement(t.Context(), s.site.Catalog, request)
		refusal, _ := errors.AsType[*prove.FalseClaim](err)
		expect.Equal(t, "the refusal", refusal, &prove.FalseClaim{
			Reasons: []string{"not all values are from 5.5 to 5.5", "a gap is over 0.001 seconds"}, SummaryTime: certificate.SummaryTime,
		})
	}
	expect.Equal(t, "all but the hashes", shown[0], shown[1])
}

func TestAnyPeriodOf89YearsCanBeHidden(t *testing.T) {
	const slots = 89 * 36525 * 96 / 100
	over := func(first, end int64) statement.Period {
		return statement.Period{From: index.SlotStart(first).Time(), To: index.SlotStart(end).Time()}
	}
	// A cover has a node for each bit that is set in its lengths before and after its highest bound. These are the
	// lengths with 40 and with 41 bits that add up to the least.
	const bound = 1<<27 + 1<<22
	expect.NoError(t, over(bound-(1<<20-1), bound+(1<<20-1)).CheckHidden())
	first, end := int64(bound-(1<<20-1)), int64(bound+(1<<21-1))
	expect.Fault(t, over(first, end).CheckHidden(), fault.Usage, "takes 41 nodes")
	expect.Equal(t, "the shortest period that takes 41 is over 89 years", end-first > slots, true)
	expect.Fault(t, period(0, 15, 30).CheckHidden(), fault.Usage, "no rows")
}
