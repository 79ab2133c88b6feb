package attestation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/messages"
)

// Coverage is how much of what was checked lies under an attested head.
type Coverage int

// The degrees of coverage.
const (
	Nothing Coverage = iota
	Part
	Everything
)

// Held is an attestation of a head that is proven to be of the register that was checked.
type Held struct {
	Attestation
	Covers Coverage
}

// Judge adds to report a voucher for each requirement that is met, and a finding for each that is not
// met for everything. One that is met for nothing is a failure. One that is met only for the older
// entries is a notice, unless requireAll is set.
func (p Policy) Judge(held []Held, requireAll bool, report *finding.Report) {
	j := judge{held, requireAll, report}
	if p.Witnesses.NeedsWitnesses() {
		j.require("the quorum of witnesses", p.quorum)
	}
	for _, authorities := range p.Authorities {
		j.require("the timestamp authority", func(covering []Held) (messages.Voucher, string) {
			why := "there is no timestamp"
			// The oldest timestamp says the most, except that of those that cover a part, the newest covers the most.
			if len(covering) > 0 && covering[0].Covers == Everything {
				slices.Reverse(covering)
			}
			for _, h := range covering {
				if h.Kind != Timestamp {
					continue
				}
				if err := authorities.Verify(h.token); err != nil {
					why = fmt.Sprintf("the timestamp by %s does not count: %v", h.Name, err)
					continue
				}
				return messages.Voucher{Assurance: messages.Timestamped, Names: []string{h.Name}, AsOf: h.Time}, ""
			}
			return messages.Voucher{}, why
		})
	}
	for _, key := range p.Auditors {
		j.require("auditor "+key.Name, func(covering []Held) (messages.Voucher, string) {
			if i := slices.IndexFunc(covering, func(h Held) bool { return h.Kind == Auditor && h.Key == key }); i >= 0 {
				return messages.Voucher{Assurance: messages.Audited, Names: []string{key.Name}, AsOf: covering[i].Time}, ""
			}
			return messages.Voucher{}, "there is no cosignature by that key"
		})
	}
}

type judge struct {
	held       []Held
	requireAll bool
	report     *finding.Report
}

// require judges one requirement. Given attestations, the newest first, vouch returns their voucher
// or says why there is none.
func (j judge) require(who string, vouch func([]Held) (v messages.Voucher, whyNot string)) {
	v, whyNot := vouch(j.covering(Everything))
	if v.Complete = whyNot == ""; !v.Complete {
		v, whyNot = vouch(j.covering(Part))
	}
	if whyNot != "" {
		j.report.Add(finding.Newf(finding.NotAttested, format.LogID{}, "%s vouches for none of this: %s", who, whyNot).Failing())
		return
	}
	j.report.Vouchers = append(j.report.Vouchers, v)
	if !v.Complete {
		f := finding.Newf(finding.NotAttested, format.LogID{}, "%s does not vouch for the newest entries, which rest on the operator's word", who)
		if j.requireAll {
			f = f.Failing()
		}
		j.report.Add(f)
	}
}

// covering returns the attestations that cover at least so much, those that cover less first, and
// then the newest first.
func (j judge) covering(least Coverage) []Held {
	covering := slices.DeleteFunc(slices.Clone(j.held), func(h Held) bool { return h.Covers < least })
	slices.SortStableFunc(covering, func(a, b Held) int { return cmp.Or(cmp.Compare(a.Covers, b.Covers), b.Time.Compare(a.Time)) })
	return covering
}

// quorum finds the latest time since which a quorum has cosigned.
func (p Policy) quorum(covering []Held) (v messages.Voucher, whyNot string) {
	slices.SortStableFunc(covering, func(a, b Held) int { return b.Time.Compare(a.Time) })
	signed := map[string]bool{}
	for _, h := range covering {
		i := slices.IndexFunc(p.Witnesses.Witnesses, func(w policy.Witness) bool { return h.Kind == Witness && w.Key == h.Key })
		if i < 0 || signed[p.Witnesses.Witnesses[i].Name] {
			continue
		}
		name := p.Witnesses.Witnesses[i].Name
		signed[name], v.Names = true, append(v.Names, name)
		if p.Witnesses.Satisfied(func(w policy.Witness) bool { return signed[w.Name] }) {
			slices.Sort(v.Names)
			return messages.Voucher{Assurance: messages.Witnessed, Names: v.Names, AsOf: h.Time}, ""
		}
	}
	if len(v.Names) == 0 {
		return v, "no witness of the policy has cosigned it"
	}
	return v, "only " + strings.Join(v.Names, " and ") + " cosigned it"
}
