package file

import (
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestATrialEndsAfterItsHeadUnlessItIsWhole(t *testing.T) {
	testenv.Slow(t)
	const line = `{"station":"a","time":"2024-07-14T00:00Z","v":1}` + "\n"
	f := open(t, strings.Repeat(line, 10*sampledRecords)+`{"late":1}`, Options{})
	for _, whole := range []bool{false, false, true} {
		trial := testenv.Must(f.Try(t.Context(), detect.Proposal{Profile: profile.Default()}, whole, func(int64, int64) {}))
		done, total := f.Progress()
		if trial.Has("late") != whole || (done == total) != whole || (len(f.Notices) == 1) == whole {
			t.Errorf("whole is %v: read %d of %d bytes, with the notices %q", whole, done, total, f.Notices)
		}
	}
}
