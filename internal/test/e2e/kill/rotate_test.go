//go:build unix

package kill

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/testkit"
)

// handingOver reports whether the archive lists a key that the register does not name yet.
func (s *site) handingOver() bool {
	listed, err := s.catalog().Keys(s.t.Context())
	expect.NoError(s.t, err)
	return len(listed) > len(s.register().Chain)
}

func TestRotationSurvivesKills(t *testing.T) {
	t.Parallel()
	const rotations, killsOfEach, partitions = 5, 4, 12
	s, keys, broker := newSite(t), t.TempDir(), testkit.NewKafka(t).Brokers()[0]
	key := func(n int) string { return filepath.Join(keys, fmt.Sprint(n, ".key")) }
	// Each log gets a fence of its own, so more logs give a kill more chances to fall between two.
	topic := kafkatest.NewTopic(t, broker, partitions)
	var files []string
	sealMore := func(n int) {
		files = append(files, readingsFile(t, stationNames(fmt.Sprint("key", n), 2*partitions), 4, 1))
		s.exit(0, "produce", files[n], "--brokers", broker, "--topic", topic.Name)
		s.exit(0, "run", "--until-end", "--brokers", broker, "--topics", topic.Name, "--signing-key", key(n))
	}
	s.exit(0, "keygen", "--signing-key", key(0))
	sealMore(0)
	unfinished := 0
	for n := 1; n <= rotations; n++ {
		s.exit(0, "keygen", "--signing-key", key(n))
		rotate := []string{"rotate-key", "--signing-key", key(n - 1), "--new-key", key(n)}
		for range killsOfEach {
			process := s.start(rotate...)
			s.awaitFiles(process, 1+s.random.IntN(partitions/2))
			s.kill(process)
			if s.handingOver() {
				unfinished++
			}
			s.exit(0, "verify", "--key", keyfile.PublicPath(key(0)))
		}
		s.exit(0, rotate...)
		s.isSummedUp()
		s.exit(2, "seal", files[0], "--signing-key", key(n-1))
		sealMore(n)
	}
	t.Logf("%d kills left a handover unfinished", unfinished)
	if unfinished == 0 {
		t.Error("no kill left a handover unfinished")
	}
	expect.Equal(t, "keys in the register", len(s.register().Chain), rotations+1)
	for _, pinned := range []int{0, rotations} {
		s.exit(0, "verify", "--key", keyfile.PublicPath(key(pinned)), "--require-anchored", "--source", "--brokers", broker)
	}
	s.holds(undisturbed(t, files...))
}
