//go:build unix

package kill

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format"
)

// longFile returns a file that takes several segments to seal.
func longFile(t *testing.T, name string) string {
	return readingsFile(t, stationNames(name, 50), 200, 30)
}

func (s *site) importing() bool {
	header, err := s.catalog().Log(format.LogID{Pipeline: "weather", Topic: format.FilesTopic}).Latest(s.t.Context())
	return err == nil && header.Importing
}

func TestSealSurvivesKills(t *testing.T) {
	t.Parallel()
	s, files, midImport := newSite(t), []string{longFile(t, "0")}, 0
	seal := func() []string { return []string{"seal", "--anchor", "heads", files[len(files)-1]} }
	for n := 0; n < kills; {
		if !s.strike(s.start(seal()...), n) {
			files = append(files, longFile(t, fmt.Sprint(len(files))))
			continue
		}
		n++
		if s.importing() {
			midImport++
		}
	}
	t.Logf("%d kills over %d files, %d of them with an import half committed", kills, len(files), midImport)
	if midImport == 0 {
		t.Error("no kill left an import half committed")
	}
	s.exit(0, seal()...)
	s.holds(undisturbed(t, files...))
}

// interrupted returns a site in which the import of file was killed after its first commit.
func interrupted(t *testing.T, file string) *site {
	for range 10 {
		s := newSite(t)
		process := s.start("seal", "--anchor", "heads", file)
		for !s.importing() && process.Running() == nil {
			time.Sleep(time.Millisecond)
		}
		process.Kill()
		if s.importing() {
			return s
		}
	}
	t.Fatal("the import always finished before the kill")
	return nil
}

func TestKilledImportThenAnotherFileLosesNothing(t *testing.T) {
	t.Parallel()
	killed, other := longFile(t, "killed"), readingsFile(t, stationNames("other", 5), 40, 30)
	want := undisturbed(t, killed, other)

	s := interrupted(t, killed)
	if refusal := s.exit(2, "seal", other); !strings.Contains(refusal, "unfinished") {
		t.Fatalf("the refusal does not say why: %s", refusal)
	}
	s.exit(0, "seal", "--anchor", "heads", other, killed)
	s.holds(want)

	// Giving the import up loses nothing either, if the file is sealed later.
	s = interrupted(t, killed)
	s.exit(0, "seal", "--anchor", "heads", "--accept-gap", other)
	s.exit(0, "seal", "--anchor", "heads", killed)
	s.holds(want)
}
