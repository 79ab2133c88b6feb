package profile

import (
	"regexp"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// SaltMember is the key of the member that a salted profile adds to each record. It sorts after the
// usual keys, so the member ends most records and leaves their order alone.
const SaltMember = "~salt"

// SaltPending is the Salt of a pipeline that is planned, and has no secret yet. It is never stored.
const SaltPending = "pending"

// A profile's version says which members it has. A program that knows only an earlier one refuses it.
const (
	plainVersion  = 1
	saltedVersion = 2
)

// Version returns the version under which p is stored.
func (p *Profile) Version() int {
	if p.Salted() {
		return saltedVersion
	}
	return plainVersion
}

// KnownVersion reports whether this program can read profiles of that version.
func KnownVersion(version int) bool { return version == plainVersion || version == saltedVersion }

// Salted reports whether each canonical record has the member SaltMember.
func (p *Profile) Salted() bool { return p.Salt != "" }

// AdoptSalt takes over the secret of a profile that was stored first, if p is still waiting for one.
func (p *Profile) AdoptSalt(stored Profile) {
	if p.Salt == SaltPending && stored.Salted() {
		p.Salt = stored.Salt
	}
}

var secretHash = regexp.MustCompile(`^[0-9a-f]{64}$`)

// KeptForSalt reports whether a salted profile cannot name the field. Salting renames the members that
// begin like its own, so such a name would mean one field in the source and another in the archive.
func (p Path) KeptForSalt() bool { return strings.HasPrefix(p[0], SaltMember) }

// parseField is ParsePath for a field that p names.
func (p *Profile) parseField(field string) (Path, error) {
	path, err := ParsePath(field)
	if err == nil && p.Salted() && path.KeptForSalt() {
		return nil, fault.Usagef("field %q: with %s, names that begin with %s are kept for the salt; name another field", field, fault.Flag("salt"), SaltMember)
	}
	return path, err
}

// describeSalt names the secret by its hash, which is public.
func (p *Profile) describeSalt() string {
	switch p.Salt {
	case "":
		return "off"
	case SaltPending:
		return "on"
	}
	return "on (secret with SHA-256 " + p.Salt + ")"
}
