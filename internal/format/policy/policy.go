// Package policy reads the C2SP tlog-policy form, which says whose cosignatures a checkpoint needs.
package policy

import "github.com/epochseal/epochseal/internal/format/cosign"

// Policy lists logs and witnesses, and holds the quorum. The zero Policy needs no witness.
type Policy struct {
	// Logs holds the verifier keys of the log lines.
	Logs []string
	// Witnesses holds every witness line, including those that the quorum does not use.
	Witnesses []Witness

	quorum *rule
}

// Witness is one witness line.
type Witness struct {
	// Name has a meaning only within the policy. Signature lines carry Key.Name.
	Name string
	Key  cosign.Key
	// URL is the submission prefix as written, or empty. It may hold credentials.
	URL string
}

// rule is a group if it has members, and a witness otherwise.
type rule struct {
	witness   Witness
	members   []*rule
	threshold int
	depth     int
}

// NeedsWitnesses reports whether a checkpoint needs any cosignature.
func (p Policy) NeedsWitnesses() bool { return p.quorum != nil }

// Satisfied reports whether the witnesses for which has is true make up the quorum. It asks about
// each witness under the quorum exactly once.
func (p Policy) Satisfied(has func(Witness) bool) bool {
	return p.quorum == nil || p.quorum.met(has)
}

func (r *rule) met(has func(Witness) bool) bool {
	if len(r.members) == 0 {
		return has(r.witness)
	}
	count := 0
	for _, member := range r.members {
		if member.met(has) {
			count++
		}
	}
	return count >= r.threshold
}
