package profile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestPathsSurviveTheirDottedForm(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		path := Path(rapid.SliceOfN(rapid.StringMatching(`[a.\\°]{1,4}`), 1, 4).Draw(t, "path"))
		if got, err := ParsePath(path.String()); err != nil || !slices.Equal(got, path) {
			t.Fatalf("%s is read as %q, %v", path, []string(got), err)
		}
	})
}

func TestWindowsStartAtMultiplesRoundedDown(t *testing.T) {
	p := Profile{WindowMillis: 7000}
	for at, want := range map[record.Millis]record.Millis{0: 0, 6999: 0, 7000: 7000, -1: -7000, -7000: -7000, -7001: -14000} {
		if got := p.WindowStart(at); got != want {
			t.Errorf("%d is in the window at %d, want %d", at, got, want)
		}
	}
}

func TestZonesHaveOneSpelling(t *testing.T) {
	for name, want := range map[string]string{"UTC+1": "+01:00", "+0100": "+01:00", "-3:30": "-03:30", "+00:00": "UTC", "utc": "UTC", "Europe/Berlin": "Europe/Berlin"} {
		if zone, err := LoadZone(name); err != nil || zone.String() != want {
			t.Errorf("%s is %v, %v; want %s", name, zone, err, want)
		}
	}
}

func TestBadSettingsNameTheirFlag(t *testing.T) {
	for message, s := range map[string]Settings{
		"--window 0s":       {Window: new(time.Duration(0))},
		"whole number":      {Window: new(1500 * time.Microsecond)},
		"--grace -1s":       {Grace: new(-time.Second)},
		`--timezone "Local`: {Timezone: "Local"},
		"--epoch-unit":      {EpochUnit: "days"},
		"overlap":           {StationField: "a", TimeField: "a.b"},
		"would remove":      {Drop: []string{"main"}, Aggregate: []string{"main.temp"}},
		"empty key":         {Aggregate: []string{"a..b"}},
		"for a backslash":   {Drop: []string{`a\b`}},
	} {
		if _, err := s.Apply(Default()); fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestOnlyAContradictionOfTheStoredProfileIsRefused(t *testing.T) {
	stored, err := Settings{Aggregate: []string{"b", "a"}, Timezone: "UTC+1"}.Apply(Default())
	if err != nil {
		t.Fatal(err)
	}
	if err := (Settings{Aggregate: []string{"a", "b", "a"}, Timezone: "+01:00", Drop: []string{}}).Confirm(stored); err != nil {
		t.Error(err)
	}
	if err := (Settings{Window: new(time.Hour)}).Confirm(stored); err == nil || !strings.Contains(err.Error(), "--window is 2h0m0s, not 1h0m0s") {
		t.Errorf("got %v", err)
	}
}
