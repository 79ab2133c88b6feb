package cosign_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const head = "example.org/log\n1\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"

// signer follows the specification without the library.
type signer struct {
	name string
	seed byte
}

var ours = signer{"witness.example", 1}

func (s signer) private() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{s.seed}, ed25519.SeedSize))
}

func (s signer) public(kind byte) []byte {
	return append([]byte{kind}, s.private().Public().(ed25519.PublicKey)...)
}

func (s signer) id(public []byte) []byte {
	sum := sha256.Sum256(append([]byte(s.name+"\n"), public...))
	return sum[:4]
}

func (s signer) vkey(public []byte) string {
	return fmt.Sprintf("%s+%x+%s", s.name, s.id(public), base64.StdEncoding.EncodeToString(public))
}

func (s signer) key() cosign.Key { return testenv.Must(cosign.ParseKey(s.vkey(s.public(4)))) }

func (s signer) signature(text string, seconds uint64) []byte {
	signature := ed25519.Sign(s.private(), fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", seconds, text))
	return slices.Concat(s.id(s.public(4)), binary.BigEndian.AppendUint64(nil, seconds), signature)
}

func (s signer) line(signature []byte) string {
	return "— " + s.name + " " + base64.StdEncoding.EncodeToString(signature) + "\n"
}

func (s signer) sign(seconds uint64) string { return s.line(s.signature(head, seconds)) }

func TestKeyIdentity(t *testing.T) {
	key, vkey := ours.key(), ours.vkey(ours.public(4))
	expect.Equal(t, "key", key, cosign.Key{Name: ours.name, Public: vkey})
	expect.Equal(t, "ID", key.ID(), fmt.Sprintf("%x", sha256.Sum256([]byte(vkey)))[:32])
	expect.Equal(t, "a renamed key", key.SameBytes(signer{"other.example", 1}.key()), true)
	expect.Equal(t, "a namesake", key.SameBytes(signer{ours.name, 2}.key()), false)
	expect.Equal(t, "zero keys", cosign.Key{}.SameBytes(cosign.Key{}), false)
	_, _, err := cosign.Key{}.Find(head, ours.sign(1))
	expect.Fault(t, err, fault.Usage)
}

func TestRefusedKeys(t *testing.T) {
	good, id := ours.key().Public, fmt.Sprintf("%x", ours.id(ours.public(4)))
	for name, c := range map[string]struct{ vkey, phrase string }{
		"empty":            {"", "name+ID+base64"},
		"private":          {"PRIVATE+KEY+w+00000000+secret", "private key"},
		"a log's":          {ours.vkey(ours.public(1)), good},
		"post-quantum":     {ours.vkey(ours.public(6)), "type 0x06"},
		"short":            {ours.vkey(ours.public(4)[:30]), "29 bytes"},
		"renamed":          {"x" + good, "ID does not fit"},
		"an ID in capital": {strings.Replace(good, id, strings.ToUpper(id), 1), "ID does not fit"},
		"a final newline":  {good + "\n", "name+ID+base64"},
		"no name":          {signer{"", 1}.vkey(ours.public(4)), "needs a name"},
		"a space":          {signer{"a b", 1}.vkey(ours.public(4)), "without spaces"},
		"an escape":        {signer{"a\x1b", 1}.vkey(ours.public(4)), "control character"},
		"a long name":      {signer{strings.Repeat("a", 256), 1}.vkey(ours.public(4)), "255 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := cosign.ParseKey(c.vkey)
			expect.Fault(t, err, fault.Usage, c.phrase)
			if strings.Contains(err.Error(), "+secret") {
				t.Errorf("%q shows the private key", err)
			}
		})
	}
}

func TestFindReturnsTheEarliestLineOfItsKey(t *testing.T) {
	const early, last = 1_700_000_000, 253402300799
	strangers := signer{ours.name, 2}.sign(5) + signer{"other.example", 1}.sign(5) + "no signature\n"
	line, at, err := ours.key().Find(head, strangers+ours.sign(last)+ours.sign(early)+ours.sign(early+1)+strangers)
	expect.NoError(t, err)
	expect.Equal(t, "line", line, ours.sign(early))
	expect.Equal(t, "time", at.Format(time.RFC3339), "2023-11-14T22:13:20Z")
}

func TestFindRefuses(t *testing.T) {
	good, signature := ours.sign(1000), ours.signature(head, 1000)
	backdated := slices.Clone(signature)
	backdated[11]--
	// The last digit before the padding has four bits that carry nothing.
	spareBits := []byte(good)
	spareBits[len(good)-4]++
	for name, c := range map[string]struct {
		lines string
		want  error
	}{
		"no lines":               {"", cosign.ErrAbsent},
		"a namesake":             {signer{ours.name, 2}.sign(1000), cosign.ErrAbsent},
		"another name":           {signer{"other.example", 1}.line(signature), cosign.ErrAbsent},
		"another head":           {ours.line(ours.signature(head+"more\n", 1000)), cosign.ErrForged},
		"another key's under ID": {ours.line(slices.Concat(signature[:4], signer{ours.name, 2}.signature(head, 1000)[4:])), cosign.ErrForged},
		"backdated":              {ours.line(backdated), cosign.ErrForged},
		"only the ID":            {ours.line(signature[:4]), cosign.ErrForged},
		"a byte more":            {ours.line(append(slices.Clone(signature), 0)), cosign.ErrForged},
		"spare bits":             {string(spareBits), cosign.ErrForged},
		"no padding":             {strings.ReplaceAll(good, "=", ""), cosign.ErrForged},
		"CRLF":                   {strings.ReplaceAll(good, "\n", "\r\n"), cosign.ErrForged},
		"no newline":             {strings.TrimSuffix(good, "\n"), cosign.ErrForged},
		"bad after good":         {good + ours.line(backdated), cosign.ErrForged},
		"time zero":              {ours.sign(0), cosign.ErrForged},
		"the year 10000":         {ours.sign(253402300800), cosign.ErrForged},
		"a negative time":        {ours.sign(1 << 63), cosign.ErrForged},
		"too many lines":         {strings.Repeat(good, 257), cosign.ErrForged},
		"too many bytes":         {good + strings.Repeat("x", 1<<20), cosign.ErrForged},
	} {
		if line, at, err := ours.key().Find(head, c.lines); !errors.Is(err, c.want) || line != "" || !at.IsZero() {
			t.Errorf("%s: got %q, %s and %v; want %v", name, line, at, err, c.want)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{ours.key().Public, ours.vkey(ours.public(1)), "a+00000000+BA==", "++"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, vkey string) {
		key, err := cosign.ParseKey(vkey)
		if err != nil {
			expect.Fault(t, err, fault.Usage)
			return
		}
		public := testenv.Must(base64.StdEncoding.DecodeString(strings.SplitN(vkey, "+", 3)[2]))
		expect.Equal(t, "the only spelling", vkey, signer{name: key.Name}.vkey(public))
	})
}

func FuzzFind(f *testing.F) {
	key, good := ours.key(), ours.sign(1000)
	for _, seed := range []string{good, good[:30], good + good, "— witness.example \n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		line, _, err := key.Find(head, lines)
		if err == nil && line != good || err != nil && !errors.Is(err, cosign.ErrAbsent) && !errors.Is(err, cosign.ErrForged) {
			t.Errorf("got %q and %v", line, err)
		}
	})
}
