package file

import (
	"testing"

	"github.com/epochseal/epochseal/internal/format/profile"
)

func TestTheUnitUTCOverridesTheProfilesZone(t *testing.T) {
	p := profile.Default()
	p.Timezone = "Europe/Berlin"
	f := open(t, "station,time,v\n,UTC,degC\na,2024-07-14 00:00,1\n", Options{Profile: &p})
	if f.Reading.Timezone != "UTC" || len(f.Doubts) > 0 {
		t.Errorf("got the zone %s and the doubts %v", f.Reading.Timezone, f.Doubts)
	}
}
