package canon

import (
	"testing"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
)

func TestDWDHoursAreNeverUnixTime(t *testing.T) {
	p := profile.Default()
	p.TimeField = "MESS_DATUM"
	c, err := New(p, nil)
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]record.Reason{`2018092400`: record.BadTime, `"2018092400"`: record.BadTime, `"2018-09-24T00:00Z"`: ""} {
		for range 3 { // The fast path takes over once it knows the shape.
			if _, _, reason := c.Append(nil, []byte(`{"station":1,"MESS_DATUM":`+value+`}`)); reason != want {
				t.Errorf("%s: got %q, want %q", value, reason, want)
			}
		}
	}
}
