package statement

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/messages"
)

// MaxHiddenNodes is how many nodes a zero-knowledge statement can have. That covers any period of up to 89 years.
const MaxHiddenNodes = 40

// ZeroKnowledge is what a statement has in place of its nodes' figures.
type ZeroKnowledge struct {
	// Counts are those of the whole period. Sum is nil unless it is revealed.
	Counts
	Sum *aggregate.Number `json:"sum,omitzero"`
	// Key is the hash of the verifying key. It only serves to tell a checker that it has another.
	Key   format.HexHash `json:"key"`
	Proof []byte         `json:"proof,omitzero"`
}

// Instance is all that a zero-knowledge proof is about, and all that its checker knows.
type Instance struct {
	// Commitments are the circuit commitments of the nodes. That of an empty one is all zeros.
	Commitments []format.Hash
	From, To    record.Instant
	Claims      Claims
	// Counts has no other figures than those.
	Counts index.Figures
	Sum    *aggregate.Number
	// Context binds the proof to the rest of the statement's text.
	Context format.Hash
}

// Secret is what the commitments of a node hide.
type Secret struct {
	index.Place
	Figures index.Figures
	Salt    index.Salt
}

// Verifier is a verifying key. Package zk has the real one, which this package must not link.
type Verifier interface {
	ID() format.HexHash
	Verify(in Instance, proof []byte) bool
}

// Prover is a proving key.
type Prover interface {
	Verifier
	Prove(Instance, []Secret) (proof []byte, _ error)
}

// CheckHidden returns an error of class fault.Usage unless a zero-knowledge statement can be made over p, which has passed Check.
func (p Period) CheckHidden() error {
	if len(p.Cuts) > 0 {
		return fault.Usagef("a zero-knowledge statement has no rows; leave out %s", fault.Flag("by"))
	}
	if nodes := len(p.cover()); nodes > MaxHiddenNodes {
		return fault.Usagef("this period takes %d nodes, and a zero-knowledge statement has up to %d; any period of up to 89 years will do", nodes, MaxHiddenNodes)
	}
	return nil
}

// Hide replaces the figures that Open has set by a proof. The claims must be true, and the field indexed for zero knowledge.
func (s *Statement) Hide(prover Prover, revealSum bool) (err error) {
	var total index.Figures
	var secrets []Secret
	for i, p := range s.cover() {
		n := &s.Nodes[i]
		secrets = append(secrets, Secret{p, n.figures(), *cmp.Or(n.Salt, new(index.Salt))})
		total.Add(&secrets[i].Figures)
		plain, _ := n.commit(p) // That of an empty node is all zeros.
		*n = Node{Plain: Hash(plain), Circuit: n.Circuit, Children: n.Children}
	}
	if s.ZK = (&ZeroKnowledge{Counts: countsOf(&total), Key: prover.ID()}); revealSum {
		s.ZK.Sum = &total.Sum
	}
	s.ZK.Proof, err = prover.Prove(s.instance(), secrets)
	return err
}

func (s Statement) instance() Instance {
	in := Instance{From: record.InstantOf(s.From), To: record.InstantOf(s.To), Claims: s.Claims, Counts: s.ZK.figures(), Sum: s.ZK.Sum}
	for _, n := range s.Nodes {
		in.Commitments = append(in.Commitments, format.Hash(n.Circuit))
	}
	// The paths lead to the index's root, so the register adds nothing. Without it, attestations can be added later.
	s.ZK, s.Checksum = new(*s.ZK), format.HexHash{}
	s.ZK.Proof = nil
	in.Context = sha256.Sum256(format.Canonical(struct {
		Statement
		Register struct{} `json:"register,omitzero"`
	}{Statement: s}))
	return in
}

// checkProof checks what a zero-knowledge statement says of its figures. Its nodes are known to be in the index.
func (s *Statement) checkProof(verifier Verifier) error {
	first, end := s.Slots()
	counts := s.ZK.figures()
	if s.CheckHidden() != nil || s.Bundle != "" || !counts.CountsFit(end-first) {
		return altered("it has rows, records or counts that a zero-knowledge statement cannot have")
	}
	if reasons := s.Claims.refuteCounts(&counts); reasons != nil {
		return falseClaim(reasons)
	}
	switch {
	case verifier == nil:
		return fault.Haltf("not checked: this is a zero-knowledge statement, whose proof takes the verifying key of the setup that you trust; run `epochseal verify FILE --zk-key NAME.verifying`")
	case verifier.ID() != s.ZK.Key:
		return altered("its proof is for the verifying key %x, and the one given is %x", s.ZK.Key[:8], new(verifier.ID())[:8])
	case !verifier.Verify(s.instance(), s.ZK.Proof):
		return altered("its zero-knowledge proof is not one of its claims, counts and period")
	}
	return nil
}

func (z *ZeroKnowledge) publicFigures() messages.Figures {
	public := z.public()
	if z.Sum != nil && z.Count > 0 {
		public.Sum, public.Mean = z.Sum.String(), z.Sum.Mean(z.Count).String()
	}
	return public
}

// SameFigures reports whether a plain statement over the same period has all the figures that s shows.
func (s *Statement) SameFigures(plain *Statement) bool {
	total, rows := plain.fold(plain.cover())
	if s.ZK != nil {
		return s.ZK.Counts == countsOf(&total) && (s.ZK.Sum == nil || s.ZK.Sum.String() == total.Sum.String())
	}
	ownTotal, ownRows := s.fold(s.cover())
	return PublicFigures(&ownTotal, s.From, s.To) == PublicFigures(&total, s.From, s.To) && slices.Equal(ownRows, rows)
}
