// Package longrun generates the data folder of a pipeline that has run for long, far faster than sealing could. Like
// one from an earlier version, it has no hints until a writer has run on it.
package longrun

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/workspace"
)

// The busy log has a segment for each head. Its nth segment seals window n, and goes round the stations.
const (
	stations = 100
	// Every lateEvery-th segment n also amends window n/lateEvery, so old times turn up in all parts of the log.
	lateEvery    = 10
	summaryEvery = 16
	itemsPerTx   = 32

	// Rare is a station with RareWindows windows, which are spread over the whole busy log.
	Rare        = "rare"
	RareWindows = 12
	// Idle is the station of a second log, whose only head is the first on the ledger.
	Idle = "idle"
)

// Start is that of the first windows.
var Start = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

var length = new(profile.Default()).Window()

// Window returns the station and start of window n.
func Window(n int) (station string, start time.Time) {
	return fmt.Sprint("s", n%stations), Start.Add(time.Duration(n/stations) * length)
}

// Amended returns the station, start and payload of a window whose second revision is in the middle of a log with so many heads.
func Amended(heads int) (station string, start time.Time, payload string) {
	station, start = Window(heads / 2 / lateEvery)
	return station, start, reading(station, start) + reading(station, start.Add(time.Minute))
}

func reading(station string, at time.Time) string {
	return fmt.Sprintf("{\"station\":%q,\"time\":%q}\n", station, at.Format(time.RFC3339))
}

type writer struct {
	options workspace.Options
	signer  keyfile.Signer
	rules   *window.Rules
	history register.History
	logs    register.Logs
	trees   [2]format.Tree
	pack    bytes.Buffer
	items   []ledger.Item
	err     error // the first
}

// Write fills the data folder dir with so many segments, which are at least 100, and publishes the head of each on all ledgers. Only
// the stations Rare, Idle and that of Amended get checkpoint items.
func Write(ctx context.Context, dir string, heads int, ledgers ...ledger.Ledger) error {
	w, p := &writer{options: workspace.Options{Dir: dir}, history: register.History{Pipeline: workspace.DefaultPipeline}}, profile.Default()
	if w.signer, w.err = keyfile.Generate(w.options.SigningKeyPath()); w.err != nil {
		return w.err
	}
	w.rules, w.err = window.NewRules(p)
	w.store(format.KeyName(workspace.DefaultPipeline, 0), []byte(w.signer.Public+"\n"))
	w.store(format.ProfileName(workspace.DefaultPipeline), format.Canonical(archive.StoredProfile{Version: p.Version(), Profile: p}))
	w.register(register.Entry{Start: &register.Start{Origin: "example.org/history", Profile: p, Key: w.signer.Public}})
	w.logs = register.Logs{register.EmptyLog(logID(0)), register.EmptyLog(logID(1))}
	amended, _, _ := Amended(heads)
	w.commit(1, amended, w.seal(1, Idle, Start, 0, 0))
	for n := 0; n < heads && w.err == nil; n++ {
		station, start := Window(n)
		entries := []format.Entry{w.seal(0, station, start, 3*n, 3*n)}
		if n%lateEvery == 0 && n > 0 {
			station, start := Window(n / lateEvery)
			entries = append(entries, w.seal(0, station, start, 3*(n/lateEvery), 3*n+1))
		}
		if every := heads / RareWindows; n%every == every-1 && n/every < RareWindows {
			entries = append(entries, w.seal(0, Rare, Start.Add(time.Duration(n/every)*length), 3*n+2, 3*n+2))
		}
		if head := w.commit(0, amended, entries...); n%summaryEvery == 0 {
			if s := w.register(register.Entry{Summary: new(w.logs.Summary(nil, new(register.Decisions)))}); s != nil {
				w.items = append(w.items, ledger.RegisterItem(head, &s.Tip))
			}
		}
		for len(w.items) >= itemsPerTx || len(w.items) > 0 && n == heads-1 {
			count := min(len(w.items), itemsPerTx)
			for _, l := range ledgers {
				_, err := l.Publish(ctx, w.items[:count])
				w.err = cmp.Or(w.err, err)
			}
			w.items = w.items[count:]
		}
	}
	return w.err
}

func logID(partition int32) format.LogID {
	return format.LogID{Pipeline: workspace.DefaultPipeline, Topic: "readings", Partition: partition}
}

// store writes an object without waiting for the disk.
func (w *writer) store(name string, data []byte) {
	path := filepath.Join(w.options.ArchiveLocation(), name)
	w.err = cmp.Or(w.err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
}

// seal returns a window with a record at each of two offsets, or with one if they are the same.
func (w *writer) seal(partition int32, station string, start time.Time, first, last int) format.Entry {
	c := format.Window{
		Key: record.Key{Station: station, Start: record.MillisOf(start)}, End: record.MillisOf(start.Add(length)),
		Topic: logID(partition).Topic, Partition: partition, Revision: int64(min(last-first, 1)), OffsetStart: int64(first), OffsetEnd: int64(last),
	}
	var buffer window.Buffer
	defer buffer.Release()
	for minute := range c.Revision + 1 {
		at := start.Add(time.Duration(minute) * time.Minute)
		buffer.AddLine(record.InstantOf(at), []byte(reading(station, at)))
	}
	summary, err := w.rules.Seal(&buffer, bytes.NewReader(nil), &w.pack)
	c.Content, w.err = summary.Content, cmp.Or(w.err, err)
	return c.Entry(summary.Payload)
}

func (w *writer) commit(partition int32, amended string, entries ...format.Entry) format.SignedHead {
	id, number, p := logID(partition), w.logs[partition].Segments, profile.Default()
	if number == 0 {
		first := format.ProfileEntry{Version: p.Version(), Pipeline: id.Pipeline, Topic: id.Topic, Partition: partition, Profile: p}
		entries = append([]format.Entry{first.Entry()}, entries...)
	}
	s, err := format.Draft{Log: id, Number: number, Before: w.trees[partition], Entries: entries, Settled: 3*number + 3, Progress: format.Progress{ReadTo: 3*number + 3}}.Sign(w.signer)
	w.err = cmp.Or(w.err, err)
	w.store(s.Pack, w.pack.Bytes())
	w.store(id.SegmentName(number), s.Encode())
	w.pack.Reset()
	w.trees[partition], w.logs[partition], w.items = s.Tree, w.logs[partition].After(s), append(w.items, ledger.HeadItem(s.Head))
	for i := range s.Entries {
		if c := s.Entries[i].Window; c != nil && (c.Station == Rare || c.Station == Idle || c.Station == amended) {
			w.items = append(w.items, ledger.CheckpointItem(id, &s.Entries[i]))
		}
	}
	return s.Head
}

// register appends an entry, and returns nil if that fails.
func (w *writer) register(e register.Entry) *register.Segment {
	key, _ := trust.ParseKey(w.signer.Public) // A Signer's public key is well-formed.
	s, err := w.history.NextWith(e, slices.Clone(w.logs), register.Lists{}, Start.Add(time.Duration(w.history.Size())*time.Minute), register.Signer{Signer: w.signer, Key: key})
	w.err = cmp.Or(w.err, err)
	if err != nil {
		return nil
	}
	w.history.Newest = s
	if e.Start != nil {
		w.history.Chain = []*register.Segment{s}
	}
	w.store(register.SegmentName(workspace.DefaultPipeline, s.Index()), s.Encode())
	return s
}
