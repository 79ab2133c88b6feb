package canon

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"slices"

	"github.com/epochseal/epochseal/internal/format/profile"
)

// Secret is the key under which a pipeline salts its records. It is nil for a pipeline that does not.
type Secret struct {
	key *string // Package fmt follows no pointer to a string, so nothing that prints a Secret shows it.
}

// NewSecret returns the Secret with these bytes.
func NewSecret(key []byte) *Secret { return &Secret{new(string(key))} }

const (
	saltBytes = 16
	// saltPrefix begins the salt's member, and any member that must make way for it.
	saltPrefix = `"` + profile.SaltMember
	// saltOpening is the salt's member up to its digits.
	saltOpening     = saltPrefix + `":"`
	saltMemberBytes = len(saltOpening) + 2*saltBytes + len(`"`)
)

var (
	errOtherSecret = errors.New("the profile's records are salted, and this is not the secret that it names")
	errNoSalt      = errors.New("the record lacks its salt, the member " + profile.SaltMember + " with 32 lower-case hex digits")
	errWrongSalt   = errors.New("the record's salt is not the one that the pipeline's secret gives it")
)

// salter computes the salts of records that are otherwise canonical. A nil salter has no secret, and
// can check only their form.
type salter struct {
	mac     hash.Hash
	sum     [sha256.Size]byte
	digits  [2 * saltBytes]byte
	scratch []byte
}

// newSalter returns nil if p is not salted. While p's salt is pending it makes up a secret, with
// which the records have their final size and rejects.
func newSalter(p *profile.Profile, secret *Secret) (*salter, error) {
	switch {
	case !p.Salted():
		return nil, nil
	case p.Salt == profile.SaltPending:
		secret = NewSecret([]byte(rand.Text()))
	case secret == nil || secret.hash() != p.Salt:
		return nil, errOtherSecret
	}
	return &salter{mac: hmac.New(sha256.New, []byte(*secret.key))}, nil
}

func (s *Secret) hash() string {
	sum := sha256.Sum256([]byte(*s.key))
	return hex.EncodeToString(sum[:])
}

// saltOf returns the salt of the record whose text is before and after. It is valid until the next call.
func (s *salter) saltOf(before, after []byte) []byte {
	s.mac.Reset()
	s.mac.Write(before)
	s.mac.Write(after)
	hex.Encode(s.digits[:], s.mac.Sum(s.sum[:0])[:saltBytes])
	return s.digits[:]
}

// add salts the record at dst[start:]. One that already has its very salt stays as it is, so that
// sealing a pipeline's own records again adds nothing.
func (s *salter) add(dst []byte, start int) []byte {
	at := start + saltPlace(dst[start:])
	if bytes.HasPrefix(dst[at:], []byte(saltPrefix)) {
		if s.check(dst[start:]) == nil {
			return dst
		}
		dst = s.makeWay(dst, at)
	}
	// The member gets a comma on either side, and keeps the one that its place calls for.
	s.scratch = append(s.scratch[:0], ","+saltOpening...)
	s.scratch = append(s.scratch, s.saltOf(dst[start:], nil)...)
	s.scratch = append(s.scratch, `",`...)
	if at == len(dst)-1 {
		return slices.Insert(dst, at, s.scratch[:len(s.scratch)-1]...)
	}
	return slices.Insert(dst, at, s.scratch[1:]...)
}

// makeWay renames the members from dst[at] on that begin with saltPrefix, by putting a ~ behind that.
// They keep their order, stay distinct, and sort right after the salt.
func (s *salter) makeWay(dst []byte, at int) []byte {
	s.scratch = append(s.scratch[:0], dst[at:]...)
	dst, rest := dst[:at], s.scratch
	for bytes.HasPrefix(rest, []byte(saltPrefix)) {
		next := nextMember(rest, 0)
		dst, rest = append(append(dst, saltPrefix+"~"...), rest[len(saltPrefix):next]...), rest[next:]
	}
	return append(dst, rest...)
}

// check is the one rule for a record's salt.
func (s *salter) check(record []byte) error {
	before, salt, after := cutSalt(record)
	switch {
	case salt == nil:
		return errNoSalt
	case s != nil && !hmac.Equal(salt, s.saltOf(before, after)):
		return errWrongSalt
	}
	return nil
}

// WithoutSalt returns a canonical record of p as it is apart from its salt. It does not modify record.
func WithoutSalt(p *profile.Profile, record []byte) []byte {
	if !p.Salted() {
		return record
	}
	before, _, after := cutSalt(record)
	return slices.Concat(before, after)
}

// cutSalt returns a record's salt, and the text around its member and one comma. Unless the member is
// there and well-formed, it returns the record and two nils.
func cutSalt(record []byte) (before, salt, after []byte) {
	at := len(record) - 1 - saltMemberBytes
	if at < 1 {
		return record, nil, nil
	}
	// The member is usually the last. Nothing else in a JSON object can end like it.
	if !bytes.HasPrefix(record[at-1:], []byte(","+saltOpening)) || !isSaltMember(record[at:]) {
		if at = saltPlace(record); !isSaltMember(record[at:]) {
			return record, nil, nil
		}
	}
	end := at + saltMemberBytes
	salt = record[at+len(saltOpening) : end-1]
	if at == 1 {
		return record[:at], salt, record[end+1:]
	}
	return record[:at-1], salt, record[end:]
}

// isSaltMember reports whether text begins with a well-formed salt member, and goes on after it.
func isSaltMember(text []byte) bool {
	if len(text) <= saltMemberBytes || !bytes.HasPrefix(text, []byte(saltOpening)) || text[saltMemberBytes-1] != '"' {
		return false
	}
	for _, b := range text[len(saltOpening) : saltMemberBytes-1] {
		if !isSaltDigit[b] {
			return false
		}
	}
	return true
}

// isSaltDigit is a table, since a branch between digits and letters would be mispredicted for every other one.
var isSaltDigit = func() (is [256]bool) {
	for _, b := range "0123456789abcdef" {
		is[b] = true
	}
	return is
}()

// saltPlace returns the position of the first member of a canonical record that does not sort before
// the salt's, or else that of the closing brace. The keys need no unescaping for that, since all
// that RFC 8785 escapes sorts before each character of the salt's key, as the backslash does.
func saltPlace(record []byte) int {
	end := len(record) - 1
	if !reachesTilde(record) {
		return end
	}
	at := 1
	for at < end && bytes.Compare(record[at:], []byte(saltPrefix)) < 0 {
		at = nextMember(record, at)
	}
	return at
}

// reachesTilde reports whether text has a byte from ~ up. Most records have none, and need not be parsed.
func reachesTilde(text []byte) bool {
	const ones = 0x0101010101010101
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		seen |= word | (word + (0x80-'~')*ones)
	}
	return seen&(0x80*ones) != 0 || slices.ContainsFunc(text, func(b byte) bool { return b >= '~' })
}

// nextMember returns the position of the member after the one at record[at], or of the closing brace.
func nextMember(record []byte, at int) int {
	end := len(record) - 1
	for depth, quoted := 0, false; at < end; at++ {
		switch b := record[at]; {
		case b == '\\':
			at++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		case b == ',' && depth == 0:
			return at + 1
		}
	}
	return end
}
