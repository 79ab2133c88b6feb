package verify

import (
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
)

// orderedScan reads a ledger oldest first, and decides by that order what a retired key's heads count for.
// One that comes before the key's handover counts in full. One that comes after it counts for nothing,
// so that a thief cannot fail an honest archive for ever.
type orderedScan struct {
	ledger.Scan
	report *finding.Report
	// keys are the verifier's, and history is the chain that they come from, if any.
	keys    trust.Keys
	history register.History

	// handedOver has the head by which each key was first seen to be retired.
	handedOver map[trust.Key]ledger.RegisterSighting
	// heads has those of the register that count.
	heads   []anchoredRegister
	counted map[uint64]bool // by a head's fingerprint
}

type anchoredRegister struct {
	head register.Head
	item ledger.Filed
}

// run calls visit for each partition's head that counts.
func (s *orderedScan) run(ctx context.Context, visit func(ledger.Sighting)) error {
	s.Keys, s.Register, s.handedOver = s.keys.Unretired(), s.seeRegister, map[trust.Key]ledger.RegisterSighting{}
	s.counted = map[uint64]bool{}
	return s.Heads(ctx, func(seen ledger.Sighting) {
		if s.late(seen.Signers) && !s.isLast(seen.Head) {
			s.noteLate(seen, "log "+seen.Log.String())
			return
		}
		s.counted[fingerprint.Of(seen.Head)] = true
		visit(seen)
	})
}

// isLast reports whether head is one that the start or a handover names.
func (s *orderedScan) isLast(head format.Head) bool {
	return slices.ContainsFunc(s.history.Chain, func(entry *register.Segment) bool { return entry.Logs.Of(head.Log).Head() == head })
}

func (s *orderedScan) late(signers []trust.Key) bool {
	return !slices.ContainsFunc(signers, func(key trust.Key) bool { _, gone := s.handedOver[key]; return !gone })
}

// noteLate reports a head, unless it is a copy of one that has counted. Anyone can publish those.
func (s *orderedScan) noteLate(seen ledger.Sighting, of string) {
	if s.counted[fingerprint.Of(seen.Head)] {
		return
	}
	s.report.Add(finding.Newf(finding.RetiredKey, format.LogID{}, "transaction %s holds a head of %s that a key signed after its handover; it was ignored, and the key may be stolen", seen.Item.TxID, of))
}

func (s *orderedScan) seeRegister(seen ledger.RegisterSighting) {
	if s.late(seen.Signers) {
		s.noteLate(seen.Sighting(), "the register")
		return
	}
	s.counted[fingerprint.Of(seen.Sighting().Head)] = true
	s.heads = append(s.heads, anchoredRegister{seen.Head.Head, seen.Item})
	var retired []trust.Key
	for _, key := range seen.Signers {
		retired = append(retired, s.history.Before(key)...)
	}
	for _, key := range slices.Concat(retired, seen.Outgoing()) {
		if _, known := s.handedOver[key]; !known {
			s.handedOver[key] = seen
		}
	}
}
