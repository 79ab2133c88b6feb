package file

import (
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestATrialSaysIfItEndsEarly(t *testing.T) {
	f := open(t, "station,time,v\n"+strings.Repeat("a,2024-07-14T00:00Z,1\n", 3), Options{})
	for _, c := range []struct{ limit, notices int }{{2, 1}, {2, 1}, {3, 0}, {0, 0}} {
		testenv.Must(f.Try(t.Context(), detect.Proposal{Profile: profile.Default()}, c.limit, func(int64, int64) {}))
		if len(f.Notices) != c.notices {
			t.Errorf("the limit %d gives the notices %q", c.limit, f.Notices)
		}
	}
}
