package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
)

// output writes results to stdout, and notices and progress to stderr. It is safe for
// concurrent use, and remembers the first result that it could not write.
type output struct {
	stdout, stderr io.Writer
	json           bool

	mu  sync.Mutex
	err error
}

// Write writes results as they are.
func (o *output) Write(p []byte) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		n, o.err = o.stdout.Write(p)
	}
	return n, o.err
}

// Err returns the first error of Write.
func (o *output) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// Verbatim returns a writer for stored bytes. They reach a file or pipe exactly, and a
// terminal with what is not printable escaped.
func (o *output) Verbatim() io.WriteCloser {
	if isTerminal(o.stdout) {
		return &text.SafeWriter{To: o}
	}
	return unclosed{o}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Linef prints a line of results for people, and nothing under --json.
func (o *output) Linef(format string, args ...any) {
	if !o.json {
		fmt.Fprintln(o, text.SafeLines(fmt.Sprintf(format, args...)))
	}
}

// Object prints v as a line of JSON under --json, and nothing otherwise.
func (o *output) Object(v any) {
	if o.json {
		_, _ = o.Write(jsonLine(v)) // Err reports a failure.
	}
}

func jsonLine(v any) []byte {
	line, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(fmt.Sprintf("%T has no JSON form: %v", v, err))
	}
	return append(line, '\n')
}

// Noticef tells the user something that is not a result.
func (o *output) Noticef(format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fmt.Fprintln(o.stderr, text.SafeLines(fmt.Sprintf(format, args...)))
}

// progress is a bar for long work. It is nil, and does nothing, unless stderr is a terminal.
type progress struct{ bar *progressbar.ProgressBar }

// Progress starts a bar that shows from its first update on.
func (o *output) Progress(label string) *progress {
	if !isTerminal(o.stderr) {
		return nil
	}
	return &progress{progressbar.NewOptions64(1,
		progressbar.OptionSetWriter(o.stderr), progressbar.OptionSetDescription(shortLabel(text.Safe(label))),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(20))}
}

// shortLabel keeps a bar within 80 columns. One that wraps leaves a line behind at each update.
func shortLabel(label string) string {
	const start, end = 10, 22
	if runes := []rune(label); len(runes) > start+1+end {
		return string(runes[:start]) + "…" + string(runes[len(runes)-end:])
	}
	return label
}

// Set shows that done of total units are finished.
func (p *progress) Set(done, total int64) {
	if p == nil || total <= 0 {
		return
	}
	// The maximum is one above the total, because a bar that has been full once stays finished.
	if p.bar.GetMax64() != total+1 {
		p.bar.ChangeMax64(total + 1)
	}
	_ = p.bar.Set64(min(done, total)) // A bar that cannot be drawn is no reason to stop.
}

// Close removes the bar.
func (p *progress) Close() {
	if p != nil {
		_ = p.bar.Finish()
	}
}

func newLogger(w io.Writer, format, level string) (*slog.Logger, error) {
	var lowest slog.Level
	if lowest.UnmarshalText([]byte(level)) != nil {
		return nil, fault.Usagef("--log-level %q: use debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: lowest}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fault.Usagef("--log-format %q: use text or json", format)
}

// readAnswer reads a line from a terminal. It is empty at the end of the input, or once ctx has ended.
func readAnswer(ctx context.Context, answers *bufio.Reader) string {
	answered := make(chan string, 1)
	go func() { // A read from a terminal cannot be interrupted.
		line, _ := answers.ReadString('\n')
		answered <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return ""
	case answer := <-answered:
		return answer
	}
}
