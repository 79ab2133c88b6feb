package actors_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/fixture"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/testkit"
)

// watchedArchive judges each entry of the register at the moment at which a writer tries to store it.
type watchedArchive struct {
	*memstore.Archive
	mu     sync.Mutex
	newest register.Logs
	broken error
}

func (a *watchedArchive) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var data bytes.Buffer
	err := a.Archive.Create(ctx, name, io.TeeReader(content, &data), size)
	if path.Dir(name) == register.Folder(workspace.DefaultPipeline) && err == nil {
		if problem := a.judge(ctx, data.Bytes()); problem != nil {
			a.broken = errors.Join(a.broken, fmt.Errorf("%s: %w", name, problem))
		}
	}
	return err
}

func (a *watchedArchive) judge(ctx context.Context, data []byte) error {
	entry, err := register.ParseSegment(data)
	if err != nil {
		return err
	}
	for _, log := range entry.Logs {
		last, err := archive.Log{Archive: a.Archive, ID: log.ID()}.Segment(ctx, log.Segments-1)
		if err != nil || last.Head.Head != log.Head() {
			return errors.Join(fmt.Errorf("the head of %s is not durable", log.ID()), err)
		}
	}
	for _, was := range a.newest {
		if now := entry.Logs.Of(was.ID()); now.Segments < was.Segments || now.Size < was.Size || now.Settled < was.Settled {
			return fmt.Errorf("it goes back from %+v to %+v", was, now)
		}
	}
	a.newest = entry.Logs
	return nil
}

// keyFile is a signing key, and the file that holds it.
type keyFile struct {
	keyfile.Signer
	path string
}

// registerRig runs whole nodes on an archive in memory. Each of its logs is sealed in parts.
type registerRig struct {
	t       *testing.T
	dir     string
	archive *watchedArchive
	keys    [3]keyFile
	logs    [2][]event
	// notices are the kinds of finding that the archive may have. The logs share their stations.
	notices []finding.Kind
	// about says in a failure what was being tried.
	about string
}

// logParts is the number of parts in which a log is sealed.
const logParts = 3

// registerRigs returns a function that plays a case in simulated time. Each case has the same keys and
// records, and a new archive.
func registerRigs(t *testing.T) func(about string, play func(*registerRig)) {
	model, dir := registerRig{logs: [2][]event{newScenario(0).events, newScenario(2).events}, notices: []finding.Kind{finding.Split}}, t.TempDir()
	for i := range model.keys {
		file := fmt.Sprintf("%s/%d.key", dir, i)
		model.keys[i] = keyFile{testenv.Must(keyfile.Generate(file)), file}
	}
	return func(about string, play func(*registerRig)) {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(time.Hour) // Proto.Actor leaves timers behind, which must fire before the case can end.
			r := model
			r.t, r.about, r.dir, r.archive = t, about, t.TempDir(), &watchedArchive{Archive: new(memstore.Archive)}
			r.must(os.Mkdir(r.dir+"/state", 0o700))
			play(&r)
		})
	}
}

func (r *registerRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s: %v", r.about, err)
	}
}

func (r *registerRig) catalog() archive.Catalog {
	return archive.Catalog{Archive: r.archive, Pipeline: workspace.DefaultPipeline}
}

func (r *registerRig) logID(partition int) format.LogID {
	return format.LogID{Pipeline: workspace.DefaultPipeline, Topic: "readings", Partition: int32(partition)}
}

// process is one run of a command. All that it does to the archive and its state passes through fault.
type process struct {
	*registerRig
	ctx   context.Context
	state *memstore.State
	fault testkit.Fault
	// replaceKey is --replace-key.
	replaceKey bool
}

// process returns a process without faults, whose state is empty.
func (r *registerRig) process() process {
	return process{registerRig: r, ctx: r.t.Context(), state: new(memstore.State), fault: func(_ string, perform func() error) error { return perform() }}
}

func (p process) settings(key int) (*workspace.Workspace, node.Options) {
	w := testenv.Must(workspace.Open(p.ctx, workspace.Options{Dir: p.dir, SigningKey: p.keys[key].path, Store: testkit.FaultyArchive(p.archive, p.fault)}))
	return w, node.Options{State: testkit.FaultyState(p.state, p.fault), Pace: new(control.Pace), ReplaceKey: p.replaceKey}
}

// writer is an established node.
type writer struct {
	process
	*node.Node
}

// write establishes a node that signs with the key of that number, and lets it work.
func (p process) write(key int, work func(writer) error) error {
	w, options := p.settings(key)
	n, err := node.Open(p.ctx, w, options)
	if err != nil {
		return err
	}
	if err = n.Establish(p.ctx, fixture.Profile()); err == nil {
		err = work(writer{p, n})
	}
	return errors.Join(err, n.Close(context.WithoutCancel(p.ctx)))
}

// sealing returns work that seals each log up to the end of a part, and sums up after each.
func sealing(parts int) func(writer) error {
	return func(w writer) error {
		for partition, events := range w.logs {
			_, err := w.Seal(w.ctx, control.Job{Log: w.logID(partition), Source: &script{events: events[:len(events)*parts/logParts], batch: 100}})
			if err == nil {
				err = w.Summarize(w.ctx)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func indexing(w writer) error {
	_, err := w.Index(w.ctx, func(i register.Index) register.Index { return i.With([]string{"temperature"}, nil) }, false)
	return err
}

// deciding turns the index on, and then excludes the first record that was sealed.
func deciding(w writer) error {
	if err := indexing(w); err != nil {
		return err
	}
	if err := w.Summarize(w.ctx); err != nil {
		return err
	}
	first := testenv.Must(w.catalog().Find(w.t.Context(), archive.Filter{}, true))[0]
	line, _, _ := bytes.Cut(testenv.Must(archive.ReadRange(w.t.Context(), w.archive, first.Payload.Path, first.Payload.Offset, make([]byte, first.Payload.Bytes))), []byte("\n"))
	at := testenv.Must(testenv.Must(canon.NewChecker(w.Profile)).Check(line)).Time
	_, err := w.Correct(w.ctx, register.Correction{Station: index.IDOf(first.Window.Station), Reason: "a test", By: "the test"}, register.Records{index.RecordIDOf(at, line)})
	return err
}

func finishing(w writer) error { return w.Finish(w.ctx, nil) }

// rotateTo hands the pipeline over from its first key to the key of that number.
func (p process) rotateTo(key int) error {
	w, options := p.settings(0)
	return node.RotateKey(p.ctx, w, options, p.keys[key].Signer, func(register.History) {})
}

// roots returns the latest root of each window, and each log's settled offset.
func (r *registerRig) roots() map[string]string {
	roots := map[string]string{}
	for partition := range r.logs {
		for segment, err := range r.catalog().Log(r.logID(partition)).Segments(r.t.Context(), 0) {
			r.must(err)
			roots[fmt.Sprint(partition)] = fmt.Sprint(segment.Head.Settled)
			for _, e := range segment.Entries {
				if e.Window != nil {
					roots[fmt.Sprint(partition, e.Window.Key)] = e.Window.Root.String()
				}
			}
		}
	}
	return roots
}

// holds requires a register with this chain of keys, whose last entry sums up all that the logs hold. The
// archive must pass under each of the keys alone.
func (r *registerRig) holds(chain ...int) {
	r.t.Helper()
	ctx := r.t.Context()
	r.must(r.archive.broken)
	h, err := r.catalog().Register().History(ctx)
	r.must(err)
	if len(h.Chain) != len(chain) || h.Newest.Entry.Summary == nil {
		r.must(fmt.Errorf("the register names %d keys, want %d, and ends in %+v", len(h.Chain), len(chain), h.Newest))
	}
	for partition := range r.logs {
		newest, err := r.catalog().Log(r.logID(partition)).Latest(ctx)
		r.must(err)
		if summed := h.Logs().Of(r.logID(partition)); summed.Head() != newest.Head.Head || summed.Segments != newest.Number+1 {
			r.must(fmt.Errorf("the last summary has %+v, and the log ends in %+v", summed, newest))
		}
	}
	w, _ := r.process().settings(0)
	for _, key := range chain {
		report, err := verify.Run(ctx, verify.Options{
			Catalog: w.Catalog, Ledger: testenv.Must(w.OpenLedger(ctx)), Keys: []string{r.keys[key].Public}, Pinned: true, RequireAnchored: true,
		})
		r.must(err)
		if found := slices.DeleteFunc(report.Findings(), func(f finding.Finding) bool { return slices.Contains(r.notices, f.Kind) }); len(found) > 0 {
			r.must(fmt.Errorf("under key %d: %v", key, found))
		}
		r.must(report.Err())
	}
}
