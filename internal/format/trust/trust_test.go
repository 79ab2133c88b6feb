package trust_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
)

func TestHeadsOpenOnlyUnderTheirKey(t *testing.T) {
	ours, theirs := archives.Key(1), archives.Key(2)
	head, err := format.Head{Log: format.LogID{Pipeline: "weather", Topic: "files"}, Size: 5, Settled: 7}.Sign(ours)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		keys   []string
		signed string
		want   error
	}{
		"its key":        {[]string{ours.Public}, head.Note, nil},
		"its key, twice": {[]string{ours.Public, theirs.Public, ours.Public}, head.Note, nil},
		"another key":    {[]string{theirs.Public}, head.Note, trust.ErrUnknownKey},
		"no key":         {nil, head.Note, trust.ErrUnknownKey},
		"other text":     {[]string{ours.Public}, strings.Replace(head.Note, "settled 7", "settled 8", 1), trust.ErrBadSignature},
	} {
		keys, err := trust.New(c.keys...)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := keys.Open(c.signed); !errors.Is(err, c.want) || got.Root != head.Root || err == nil && got != head {
			t.Errorf("%s: got %+v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestParseTakesKeyFilesAsPeopleSaveThem(t *testing.T) {
	a, b := archives.Key(1).Public, archives.Key(2).Public
	if got, err := trust.Parse("\ufeff"+a+"\r\n\r\n"+b+"\r\n", " "+a); err != nil || !slices.Equal(got.Public(), slices.Sorted(slices.Values([]string{a, b}))) {
		t.Errorf("got %q, %v", got.Public(), err)
	}
}

func TestParseRefusesAllElseWithoutRepeatingIt(t *testing.T) {
	for _, texts := range [][]string{nil, {" \n"}, {"PRIVATE+KEY+epochseal+00000000+hush"}, {archives.Key(1).Public, "hush"}} {
		if _, err := trust.Parse(texts...); fault.ClassOf(err) != fault.Usage || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v", texts, err)
		}
	}
}
