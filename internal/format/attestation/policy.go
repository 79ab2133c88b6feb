package attestation

import (
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/timestamp"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// Policy is who must vouch for evidence, beside the operator. The zero Policy requires nobody.
type Policy struct {
	Witnesses   policy.Policy
	Authorities []timestamp.Authorities
	Auditors    []cosign.Key
	// Heads are those that the verifier kept, and that the register must extend.
	Heads []register.Head
}

// ParsePolicy reads a verifier's requirements. Its errors are of class fault.Usage.
func ParsePolicy(r messages.Requirements) (p Policy, err error) {
	if r.Policy != "" {
		if p.Witnesses, err = policy.Parse(r.Policy); err != nil {
			return p, fault.Usagef("%s: %w", fault.Flag("policy"), err)
		}
	}
	for _, pem := range r.TimestampAuthorities {
		authorities, err := timestamp.ParseAuthorities([]byte(plain(pem)))
		if err != nil {
			return p, fault.Usagef("%s: %w", fault.Wording{Command: "--tsa-ca", Library: "a timestamp authority"}, err)
		}
		p.Authorities = append(p.Authorities, authorities)
	}
	for _, keys := range r.Auditors {
		if err := p.addAuditors(strings.Fields(plain(keys))); err != nil {
			return p, err
		}
	}
	for _, note := range r.Heads {
		head, err := register.ParseHead(strings.TrimSpace(plain(note)) + "\n")
		if err != nil {
			return p, fault.Usagef("%s: %w%s", fault.Flag("head"), err, fault.CommandOnly("; give a file that `epochseal verify --save-head` wrote"))
		}
		p.Heads = append(p.Heads, head.Head)
	}
	return p, nil
}

// plain undoes what editors do to a text file.
var plain = strings.NewReplacer("\ufeff", "", "\r\n", "\n").Replace

func (p *Policy) addAuditors(keys []string) error {
	if len(keys) == 0 {
		keys = []string{""} // An empty file must not pass for no requirement.
	}
	for _, public := range keys {
		key, err := cosign.ParseKey(public)
		if err != nil {
			return fault.Usagef("%s: this is not an auditor's public key; give the auditor.pub that `epochseal keygen%s` wrote", fault.Flag("auditor"), fault.CommandOnly(" --auditor"))
		}
		if !slices.Contains(p.Auditors, key) {
			p.Auditors = append(p.Auditors, key)
		}
	}
	return nil
}

// NeedsAttesters reports whether p requires any witness, authority or auditor.
func (p Policy) NeedsAttesters() bool {
	return p.Witnesses.NeedsWitnesses() || len(p.Authorities)+len(p.Auditors) > 0
}

// IsZero reports whether p can be met without a register.
func (p Policy) IsZero() bool { return !p.NeedsAttesters() && len(p.Heads)+len(p.Witnesses.Logs) == 0 }

// Names reports whether attestations by a can matter to p.
func (p Policy) Names(a Attester) bool {
	switch a.Kind {
	case Witness:
		return slices.ContainsFunc(p.Witnesses.Witnesses, func(w policy.Witness) bool { return w.Key.ID() == a.ID })
	case Auditor:
		return slices.ContainsFunc(p.Auditors, func(key cosign.Key) bool { return key.ID() == a.ID })
	}
	return len(p.Authorities) > 0
}

// CheckLog reports a register that is none of the logs that the witnesses' policy names, if it names
// any. Without such a line, an operator could show a second register under another origin.
func (p Policy) CheckLog(h register.History, report *finding.Report) {
	origin := h.Start().Origin
	named := func(public string) bool {
		key, err := trust.ParseKey(public)
		return err == nil && key.Public(origin) == public && h.Names(key)
	}
	if logs := p.Witnesses.Logs; len(logs) > 0 && !slices.ContainsFunc(logs, named) {
		report.Add(finding.Newf(finding.WrongKey, format.LogID{}, "no log line of the policy names this register, which is %s", h.Key().Public(origin)))
	}
}
