package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
)

// cli runs commands in this process, on a data folder of its own.
type cli struct {
	t     *testing.T
	dir   string
	stdin string
}

func newCLI(t *testing.T) *cli { return &cli{t: t, dir: filepath.Join(t.TempDir(), "data")} }

type result struct {
	t              *testing.T
	status         int
	stdout, stderr string
}

// sharedBuffer takes logs and notices from several goroutines, as a terminal does.
type sharedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// exit runs a command and requires its exit status.
func (c *cli) exit(want int, args ...string) result {
	c.t.Helper()
	var stdout, stderr sharedBuffer
	status := execute(c.t.Context(), append([]string{"--dir", c.dir}, args...), strings.NewReader(c.stdin), &stdout, &stderr)
	if status != want {
		c.t.Fatalf("epochseal %s: exit %d, want %d\nstdout: %.3000s\nstderr: %.3000s", strings.Join(args, " "), status, want, &stdout, &stderr)
	}
	return result{c.t, status, stdout.String(), stderr.String()}
}

func (c *cli) ok(args ...string) result {
	c.t.Helper()
	return c.exit(0, args...)
}

// file writes a file outside the data folder and returns its path.
func (c *cli) file(name, content string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		c.t.Fatal(err)
	}
	return path
}

// says requires each phrase on stdout or stderr.
func (r result) says(phrases ...string) result {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.stdout+r.stderr, phrase) {
			r.t.Errorf("output lacks %q\nstdout: %.3000s\nstderr: %.3000s", phrase, r.stdout, r.stderr)
		}
	}
	return r
}

// objects decodes each line of stdout.
func objects[T any](r result) []T {
	r.t.Helper()
	var all []T
	for line := range strings.Lines(r.stdout) {
		var v T
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			r.t.Fatalf("%v in %q", err, line)
		}
		all = append(all, v)
	}
	return all
}
