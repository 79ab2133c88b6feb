//go:build unix

package kill

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/internal/workspace"
)

const kills = 100

var binary string

func TestMain(m *testing.M) {
	if os.Getenv("EPOCHSEAL_TEST_KILL") == "" {
		fmt.Println("skipped: these tests run with `make test-kill`")
		return
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "epochseal-kill-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "epochseal")
	if output, err := exec.Command("go", "build", "-o", binary, "../../../../cmd/epochseal").CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// site is a data folder, and the commands that are run on it.
type site struct {
	t        *testing.T
	dir, log string
	random   *rand.Rand
	// untilWrite is how long the last process took to write to the archive.
	untilWrite time.Duration
}

func newSite(t *testing.T) *site {
	return &site{t: t, dir: t.TempDir(), log: filepath.Join(t.TempDir(), "log"), random: rand.New(rand.NewPCG(2024, 1))}
}

func (s *site) command(args []string) *exec.Cmd {
	command := exec.Command(binary, append([]string{"--dir", s.dir}, args...)...)
	kafkatest.DieWithParent(command)
	return command
}

func (s *site) start(args ...string) *testproc.Process {
	return testproc.Start(s.t, s.command(args), s.log)
}

// exit runs a command to its end, requires its exit status, and returns its output.
func (s *site) exit(want int, args ...string) string {
	s.t.Helper()
	command := s.command(args)
	output, _ := command.CombinedOutput() // the exit status is checked next
	if got := command.ProcessState.ExitCode(); got != want {
		s.t.Fatalf("epochseal %s: exit %d, want %d\n%s", strings.Join(args, " "), got, want, output)
	}
	return string(output)
}

// files counts the archive's files, including those that are still being written.
func (s *site) files() (n int) {
	_ = filepath.WalkDir(filepath.Join(s.dir, "archive"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() { // A file can disappear during the walk.
			n++
		}
		return nil
	})
	return n
}

// awaitFiles returns once the archive has n more files, or the process has ended.
func (s *site) awaitFiles(process *testproc.Process, n int) {
	s.t.Helper()
	began := time.Now()
	for want := s.files() + n; s.files() < want && process.Running() == nil; time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > testproc.Timeout {
			s.t.Fatal("the process writes nothing")
		}
	}
	s.untilWrite = time.Since(began)
}

// strike makes kill number n. Every third kill comes during or just after a commit. The others
// come at a random moment of start-up, recovery or the first reading. The result is that of kill.
func (s *site) strike(process *testproc.Process, n int) (killed bool) {
	s.t.Helper()
	if n%3 == 0 {
		s.awaitFiles(process, 1+s.random.IntN(3))
		time.Sleep(time.Duration(s.random.Int64N(int64(10 * time.Millisecond))))
	} else {
		time.Sleep(time.Duration(s.random.Float64() * s.random.Float64() * float64(s.untilWrite)))
	}
	return s.kill(process)
}

// kill returns false if the process had ended by itself, and then requires status 0.
func (s *site) kill(process *testproc.Process) (killed bool) {
	s.t.Helper()
	process.Kill()
	status, err := process.Wait()
	expect.NoError(s.t, err)
	if status > 0 {
		s.t.Fatalf("the process ended with status %d", status)
	}
	return status < 0
}

func (s *site) catalog() archive.Catalog {
	w, err := workspace.Open(s.t.Context(), workspace.Options{Dir: s.dir})
	expect.NoError(s.t, err)
	return w.Catalog
}

// sealed is what an archive holds.
type sealed struct {
	latest              map[record.Key]format.Hash
	revisions, rejected int64
}

func (s *site) sealed() sealed {
	s.t.Helper()
	c, all := s.catalog(), sealed{latest: map[record.Key]format.Hash{}}
	logs, err := c.Logs(s.t.Context())
	expect.NoError(s.t, err)
	for _, log := range logs {
		for segment, err := range c.Log(log).Segments(s.t.Context(), 0) {
			expect.NoError(s.t, err)
			for _, entry := range segment.Entries {
				if entry.Window != nil {
					all.latest[entry.Window.Key] = entry.Window.Root
					all.revisions++
				} else if entry.Rejects != nil {
					all.rejected += entry.Rejects.RecordCount
				}
			}
		}
	}
	return all
}

// undisturbed seals files in a new folder without any kill, and returns the result.
func undisturbed(t *testing.T, files ...string) sealed {
	t.Helper()
	s := newSite(t)
	s.exit(0, append([]string{"seal", "--anchor", "heads"}, files...)...)
	return s.sealed()
}

// holds requires that nothing of want is lost and nothing is sealed twice.
func (s *site) holds(want sealed) {
	s.t.Helper()
	s.exit(0, "verify", "--require-anchored")
	s.isSummedUp()
	got := s.sealed()
	for key, root := range want.latest {
		if got.latest[key] != root {
			s.t.Fatalf("window %v has the root %v, want %v", key, got.latest[key], root)
		}
	}
	if got.revisions != int64(len(want.latest)) || got.rejected != want.rejected {
		s.t.Fatalf("got %d revisions and %d rejects, want %d and %d", got.revisions, got.rejected, len(want.latest), want.rejected)
	}
	s.t.Logf("%d windows and %d rejects, each sealed once", got.revisions, got.rejected)
}

func (s *site) register() register.History {
	s.t.Helper()
	h, err := s.catalog().Register().History(s.t.Context())
	expect.NoError(s.t, err)
	return h
}

// isSummedUp requires that the register ends in a summary of the newest head of every log.
func (s *site) isSummedUp() {
	s.t.Helper()
	c, h := s.catalog(), s.register()
	if h.Newest == nil || h.Newest.Entry.Summary == nil {
		s.t.Fatal("the register does not end in a summary")
	}
	logs, err := c.Logs(s.t.Context())
	expect.NoError(s.t, err)
	var heads []format.Head
	for _, log := range logs {
		newest, err := c.Log(log).Latest(s.t.Context())
		expect.NoError(s.t, err)
		heads = append(heads, newest.Head.Head)
	}
	expect.Equal(s.t, "the heads in the last summary", h.Logs().Heads(), heads)
}

// readings generates each station's records of the hours [from, to), in order of time, with
// some duplicates and rejects. More fields make longer entries, and so more segments.
func readings(stations []string, from, to, fields int, emit func(station string, line []byte)) {
	for hour := from; hour < to; hour++ {
		for i, station := range stations {
			line := fmt.Appendf(nil, `{"station":%q,"time":%q`, station, time.Date(2024, 1, 1, hour, 0, 0, 0, time.UTC).Format(time.RFC3339))
			for field := range fields {
				line = fmt.Appendf(line, `,"temperature%d":%d.5`, field, (hour+i*field)%40)
			}
			emit(station, append(line, '}'))
			switch (hour*len(stations) + i) % 97 {
			case 13:
				emit(station, append(line, '}'))
			case 51:
				emit(station, fmt.Appendf(nil, `{"station":%q,"hour":%d}`, station, hour))
			}
		}
	}
}

func stationNames(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, "-", i))
	}
	return names
}

// readingsFile writes the readings of the first hours to a file.
func readingsFile(t *testing.T, stations []string, hours, fields int) string {
	var content bytes.Buffer
	readings(stations, 0, hours, fields, func(_ string, line []byte) {
		content.Write(line)
		content.WriteByte('\n')
	})
	path := filepath.Join(t.TempDir(), "readings.ndjson")
	expect.NoError(t, os.WriteFile(path, content.Bytes(), 0o644))
	return path
}
