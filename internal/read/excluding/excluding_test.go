package excluding

import (
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestWhatANewerRecordReplaces(t *testing.T) {
	s := newShapes(profile.Profile{StationField: "id", TimeField: "at", Aggregate: []string{"h", "t"}, Missing: []string{"-999"}})
	for _, c := range []struct{ older, newer, want string }{
		{`"t":1,"h":2`, `"t":3,"h":2,"flag":"x"`, "whole"},
		{`"t":1,"h":2`, `"t":3`, "t"},
		{`"t":1`, `"h":2`, ""},
		{`"t":1,"unit":"C","note":"x"`, `"t":"2","unit":"C"`, "t"},
		{`"w":{"a.b":1,"c":2},"":3`, `"w":{"a.b":5},"":4`, `w.a\.b`},
		{`"t":1,"h":2`, `"t":null,"h":2`, "whole"},
		{`"t":1`, `"t":null`, "whole"},
		{`"t":1,"h":2`, `"t":-999`, "t"},
		{`"t":-999,"h":2`, `"t":1`, ""},
		{`"t":null,"h":null`, `"t":1,"h":null`, "whole"},
		{`"t":1,"h":null`, `"t":null,"h":2`, ""},
	} {
		shapeOf := func(members string) shape { return testenv.Must(s.of([]byte(`{"id":7,"at":"now",` + members + `}`))) }
		fields, whole := s.replaced(shapeOf(c.older), shapeOf(c.newer))
		got := strings.Join(slices.Sorted(slices.Values(fields)), " ")
		if whole {
			got = "whole"
		}
		if got != c.want {
			t.Errorf("{%s} after {%s} replaces %q, want %q", c.newer, c.older, got, c.want)
		}
	}
}

func TestAHashMustNameOneRecord(t *testing.T) {
	m := testenv.Must(newMatcher(Selection{Hashes: []string{"01020304"}}))
	m.matches(index.RecordID{Hash: format.HexHash{1, 2, 3, 4, 5}})
	expect.NoError(t, m.checkHashes("them"))
	m.matches(index.RecordID{Hash: format.HexHash{1, 2, 3, 4, 6}})
	if err := m.checkHashes("them"); err == nil || !strings.Contains(err.Error(), "give more of the hash") {
		t.Errorf("got %v", err)
	}
}

func TestNothingGivesWayToARecordThatIsNotSealed(t *testing.T) {
	site := archives.New(t)
	site.Log(0).Seal(archives.Reading("a", 0, "1"), archives.Reading("a", 0, "2")).Commit()
	_, _, err := Supersede(t.Context(), site.Catalog, Edition{Sealed: true, Records: func(visit func(string, record.Instant, []byte) error) error {
		return visit("a", record.InstantOf(archives.Start), []byte(archives.Reading("a", 0, "3")))
	}})
	if err == nil || !strings.Contains(err.Error(), "is not sealed") {
		t.Errorf("got %v", err)
	}
}
