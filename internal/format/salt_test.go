package format

import (
	"bytes"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestAProfileIsOfVersion2ExactlyIfItIsSalted(t *testing.T) {
	p := profile.Default()
	p.Salt = strings.Repeat("ab", 32)
	raw := ProfileEntry{Version: p.Version(), Pipeline: "weather", Topic: FilesTopic, Profile: p}.Entry().Raw
	testenv.Golden(t, "testdata/salted-profile.json", raw)
	if got := testenv.Must(ParseEntry(raw)).Profile; got.Version != 2 || got.Profile.Salt != p.Salt {
		t.Errorf("read back as %+v", got)
	}
	member := `"salt":"` + p.Salt + `",`
	for _, change := range [][2]string{{`"version":2`, `"version":1`}, {member, ""}, {p.Salt, ""}, {p.Salt, profile.SaltPending}, {"abab", "ABAB"}, {`"station"`, `"~salt"`}} {
		if _, err := ParseEntry(bytes.Replace(raw, []byte(change[0]), []byte(change[1]), 1)); err == nil {
			t.Errorf("it is accepted with %s in place of %s", change[1], change[0])
		}
	}
}
