package canon

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

var (
	saltKey    = bytes.Repeat([]byte{7}, 32)
	testSecret = NewSecret(saltKey)
)

func salted(p profile.Profile) profile.Profile {
	p.Salt = testSecret.hash()
	return p
}

func mustAppend(t failer, c *Canonicalizer, raw string) string {
	const earlier = "an earlier record\n"
	out, _, reason := c.Append([]byte(earlier), []byte(raw))
	line, kept := strings.CutPrefix(string(out), earlier)
	if reason != "" || !kept {
		t.Fatalf("%s gives %q, %s", raw, out, reason)
	}
	return line
}

func canonicalText(members map[string]jsontext.Value) string {
	text := jsontext.Value(testenv.Must(json.Marshal(members)))
	testenv.Must(0, text.Canonicalize())
	return string(text)
}

// referenceSalted follows docs/format.md with other libraries.
func referenceSalted(unsalted string) string {
	var given map[string]jsontext.Value
	testenv.Must(0, json.Unmarshal([]byte(unsalted), &given))
	members := map[string]jsontext.Value{}
	for key, value := range given {
		if rest, renamed := strings.CutPrefix(key, "~salt"); renamed {
			key = "~salt~" + rest
		}
		members[key] = value
	}
	mac := hmac.New(sha256.New, saltKey)
	mac.Write([]byte(canonicalText(members)))
	members["~salt"] = fmt.Appendf(nil, `"%x"`, mac.Sum(nil)[:16])
	return canonicalText(members)
}

func TestSaltingMatchesOtherLibraries(t *testing.T) {
	const forged = `"00112233445566778899aabbccddeeff"`
	keys := []string{"", "a", "~", "~s", "~sal", "~salt", "~salt~", "~salt~~", "~salty", "~salt!", "~salt\"", "~salu", "~s\n", "~~", "\x7f", "é", "温", "😀", "\uffff", `x,"~salt`}
	values := []string{"1", "null", forged, `"~"`, `"\\"`, `"\",\"~salt\":\""`, `"é,}"`, `{"a":1,"~salt":` + forged + `}`, `[{"~salt":1},"]",[]]`}
	for _, fields := range [][2]string{{"station", "time"}, {"駅", "時"}} {
		p := profile.Default()
		p.StationField, p.TimeField = fields[0], fields[1]
		plain, salting := testenv.Must(New(p, nil)), testenv.Must(New(salted(p), testSecret))
		p = salted(p)
		keyed, formal := testenv.Must(NewCheckerWithSecret(p, testSecret)), testenv.Must(NewChecker(p))
		testenv.Check(t, func(t *rapid.T) {
			members := map[string]jsontext.Value{fields[0]: []byte(`"a"`), fields[1]: []byte("0")}
			for key, value := range rapid.MapOfN(rapid.SampledFrom(keys), rapid.SampledFrom(values), 0, 6).Draw(t, "members") {
				members[key] = []byte(value)
			}
			raw := canonicalText(members)
			unsalted := mustAppend(t, plain, raw)
			want := referenceSalted(unsalted)
			// The second time takes the fast path, and the third salts what is salted already.
			for _, source := range []string{raw, raw, want} {
				if got := mustAppend(t, salting, source); got != want {
					t.Fatalf("%s gives\n%s, want\n%s", source, got, want)
				}
			}
			for _, checker := range []*Checker{keyed, formal} {
				if _, err := checker.Check([]byte(want)); err != nil {
					t.Fatalf("%s: %v", want, err)
				}
			}
			if _, err := keyed.Check([]byte(unsalted)); err == nil {
				t.Fatalf("%s passes as salted", unsalted)
			}
			var rest map[string]jsontext.Value
			if err := json.Unmarshal(WithoutSalt(&p, []byte(want)), &rest); err != nil || len(rest) != len(members) || rest["~salt"] != nil {
				t.Fatalf("%s without its salt is %s, %v", want, rest, err)
			}
		})
	}
}

func TestSaltedRecordsKeepTheirBytes(t *testing.T) {
	c := testenv.Must(New(salted(profile.Default()), testSecret))
	var lines []byte
	for _, more := range []string{`"temperature":4.50`, `"température":4.5,"é":1`, `"~salt":"mine","~salt~":1,"~saltpeter":2,"~~":3`, `"inner":{"~salt":1}`} {
		lines = fmt.Appendln(lines, mustAppend(t, c, `{"time":1704067200,"station":"a",`+more+`}`))
	}
	testenv.Golden(t, "../testdata/salted.ndjson", lines)
}

func TestOnlyTheSecretTellsAWellFormedSaltFromTheRightOne(t *testing.T) {
	p := salted(profile.Default())
	keyed, formal := testenv.Must(NewCheckerWithSecret(p, testSecret)), testenv.Must(NewChecker(p))
	line := mustAppend(t, testenv.Must(New(p, testSecret)), `{"station":"a","time":0,"v":1}`)
	_, digits, _ := cutSalt([]byte(line))
	salt := `"` + string(digits) + `"`
	for _, c := range []struct {
		old, new      string
		keyed, formal error
	}{
		{salt, salt, nil, nil},
		{`"v":1`, `"v":2`, errWrongSalt, nil},
		{salt, `"` + strings.Repeat("0", 32) + `"`, errWrongSalt, nil},
		{salt, salt + `,"~salt~":1`, errWrongSalt, nil},
		{salt, strings.ToUpper(salt), errNoSalt, errNoSalt},
		{salt, salt[:32] + `"`, errNoSalt, errNoSalt},
		{salt, salt[:33] + `0"`, errNoSalt, errNoSalt},
		{salt, "[" + salt + "]", errNoSalt, errNoSalt},
		{salt, "1", errNoSalt, errNoSalt},
		{`,"~salt":` + salt, "", errNoSalt, errNoSalt},
		{`"~salt":` + salt, `"w":{"a":1,"~salt":` + salt + "}", errNoSalt, errNoSalt},
		{`"~salt":`, `"x,\"~salt":`, errNoSalt, errNoSalt},
	} {
		changed := []byte(strings.Replace(line, c.old, c.new, 1))
		for range 2 { // The second check knows the shape.
			_, withSecret := keyed.Check(changed)
			if _, without := formal.Check(changed); !errors.Is(withSecret, c.keyed) || !errors.Is(without, c.formal) {
				t.Errorf("%s: %v with the secret, and %v without", changed, withSecret, without)
			}
		}
	}
}

func TestTheSaltCountsTowardTheSizeOfARecord(t *testing.T) {
	p := salted(profile.Default())
	c, checker := testenv.Must(New(p, testSecret)), testenv.Must(NewCheckerWithSecret(p, testSecret))
	padded := func(n int) string { return `{"station":"a","time":0,"v":"` + strings.Repeat("x", n) + `"}` }
	room := record.MaxBytes - len(mustAppend(t, c, padded(0)))
	if _, err := checker.Check([]byte(mustAppend(t, c, padded(room)))); err != nil {
		t.Error(err)
	}
	if out, _, reason := c.Append(nil, []byte(padded(room+1))); reason != record.TooLarge || len(out) > 0 {
		t.Errorf("one byte more gives %d bytes and %q", len(out), reason)
	}
	over := referenceSalted(mustAppend(t, testenv.Must(New(profile.Default(), nil)), padded(room+1)))
	if _, err := checker.Check([]byte(over)); err == nil {
		t.Error("the checker accepts what the writer rejects")
	}
}

func TestNothingIsSaltedWithoutTheProfilesSecret(t *testing.T) {
	for _, secret := range []*Secret{nil, NewSecret([]byte("another"))} {
		_, decoding := NewDecoder(salted(profile.Default()), secret)
		_, checking := NewCheckerWithSecret(salted(profile.Default()), secret)
		if !errors.Is(decoding, errOtherSecret) || !errors.Is(checking, errOtherSecret) {
			t.Errorf("got %v and %v", decoding, checking)
		}
	}
}

func TestASecretDoesNotPrint(t *testing.T) {
	key := []byte("open sesame")
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
		printed := fmt.Sprintf(verb+verb, NewSecret(key), struct{ secret *Secret }{NewSecret(key)})
		for _, spelling := range []string{string(key), hex.EncodeToString(key), "111 112 101", "0x6f, 0x70"} {
			if strings.Contains(printed, spelling) {
				t.Errorf("with %s, a secret prints as %s", verb, printed)
			}
		}
	}
}

func BenchmarkSalt(b *testing.B) {
	chunk := readings()
	for name, p := range map[string]profile.Profile{"unsalted": readingsProfile(), "salted": salted(readingsProfile())} {
		d, checker := testenv.Must(NewDecoder(p, testSecret)), testenv.Must(NewCheckerWithSecret(p, testSecret))
		var batch record.Batch
		d.Decode(chunk, 0, &batch)
		perRecord := func(step string, all func()) {
			b.Run(step+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					all()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(chunk.Messages)), "ns/record")
			})
		}
		perRecord("decode", func() { d.Decode(chunk, 0, &batch) })
		perRecord("check", func() {
			for _, r := range batch.Records {
				testenv.Must(checker.Check(batch.Data[r.Start : r.End-1]))
			}
		})
	}
}
