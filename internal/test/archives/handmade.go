// Package archives builds archives entry by entry for tests. Unlike the pipeline it signs
// whatever it is given, so it can play a dishonest operator.
package archives

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/persistence"
)

// Pipeline is the name of every handmade pipeline.
const Pipeline = "weather"

// Start is the start of the window that Reading's minutes count from.
var Start = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// Reading returns a made-up record, in canonical form.
func Reading(station string, minute int, temperature string) string {
	at := Start.Add(time.Duration(minute) * time.Minute).Format(time.RFC3339)
	return fmt.Sprintf(`{"station":%s,"temperature":%s,"time":%q}`, format.Canonical(station), temperature, at)
}

// Key returns the same key for the same seed.
func Key(seed byte) keyfile.Signer {
	signer, err := keyfile.New(bytes.NewReader(bytes.Repeat([]byte{seed}, 32)))
	if err != nil {
		panic(err)
	}
	return signer
}

// Site is a data folder with an archive and a local ledger.
type Site struct {
	Dir     string
	Catalog archive.Catalog
	Ledger  ledger.Ledger
	Signer  keyfile.Signer
	Profile profile.Profile

	t      testing.TB
	secret *canon.Secret
}

// New returns an empty site that signs with Key(1) and aggregates "temperature".
func New(t testing.TB) *Site {
	s := &Site{Dir: t.TempDir(), Signer: Key(1), Profile: profile.Default(), t: t}
	s.Profile.Aggregate = []string{"temperature"}
	store, err := persistence.OpenArchive(t.Context(), s.Path(""))
	s.must(err)
	s.Catalog = archive.Catalog{Archive: store, Pipeline: Pipeline}
	s.Ledger = local.Open(filepath.Join(s.Dir, "ledger"))
	return s
}

// Salt has the logs that are started from now on salt their records under Secret, whose object it returns.
func (s *Site) Salt() (object string) {
	s.Profile.Salt, s.secret = fmt.Sprintf("%x", sha256.Sum256(Secret)), canon.NewSecret(Secret)
	object = fmt.Sprintf("%s/salt/%s.secret", Pipeline, s.Profile.Salt)
	s.create(object, fmt.Appendf(nil, "%x\n", Secret))
	return object
}

// Path returns the file of an object in the archive.
func (s *Site) Path(object string) string { return filepath.Join(s.Dir, "archive", object) }

// Keys returns the site's public key as a set.
func (s *Site) Keys() trust.Keys {
	verifiers, err := trust.New(s.Signer.Public)
	s.must(err)
	return verifiers
}

// Publish files items on the ledger in one transaction.
func (s *Site) Publish(items ...ledger.Item) {
	_, err := s.Ledger.Publish(s.t.Context(), items)
	s.must(err)
}

func (s *Site) must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

// create stores an object, unless its name is taken.
func (s *Site) create(name string, data []byte) {
	if err := s.Catalog.Archive.Create(s.t.Context(), name, bytes.NewReader(data), int64(len(data))); !errors.Is(err, fs.ErrExist) {
		s.must(err)
	}
}

// Log is a checkpoint log under construction. A test may change any exported field.
type Log struct {
	ID       format.LogID
	Segments []*format.Segment
	// Pending and Pack are what the next Commit stores.
	Pending []format.Entry
	Pack    []byte
	// Next is the offset that the next record gets, and the next head's settled offset.
	Next int64
	// TopicID and Importing go into the next segment's header.
	TopicID   string
	Importing bool
	// Source has the records that were sealed, rejected or skipped, in order.
	Source []string

	site   *Site
	canon  *canon.Canonicalizer
	rules  *window.Rules
	sealed map[record.Key]revision
}

type revision struct {
	window  format.Window
	payload []byte
}

// Log starts the log of a partition of the topic "readings", with entry 0 pending.
func (s *Site) Log(partition int32) *Log { return s.LogOf("readings", partition) }

// LogOf is Log for any topic.
func (s *Site) LogOf(topic string, partition int32) *Log {
	l := &Log{ID: format.LogID{Pipeline: Pipeline, Topic: topic, Partition: partition}, site: s, sealed: map[record.Key]revision{}}
	var canonErr, rulesErr error
	l.canon, canonErr = canon.New(s.Profile, s.secret)
	l.rules, rulesErr = window.NewRules(s.Profile)
	s.must(errors.Join(canonErr, rulesErr))
	s.create(format.KeyName(Pipeline, 0), []byte(s.Signer.Public+"\n"))
	s.create(format.ProfileName(Pipeline), format.Canonical(archive.StoredProfile{Version: s.Profile.Version(), Profile: s.Profile}))
	l.Add(format.ProfileEntry{Version: s.Profile.Version(), Pipeline: Pipeline, Topic: l.ID.Topic, Partition: partition, Profile: s.Profile}.Entry(), nil)
	return l
}

// Add appends any entry and payload to what is pending.
func (l *Log) Add(entry format.Entry, payload []byte) {
	l.Pending, l.Pack = append(l.Pending, entry), append(l.Pack, payload...)
}

// Seal adds the next revision of the window of records.
func (l *Log) Seal(records ...string) *Log {
	var buffer window.Buffer
	defer buffer.Release()
	var key record.Key
	for _, raw := range records {
		line, fields, reason := l.canon.Append(nil, []byte(raw))
		if reason != "" {
			l.site.t.Fatalf("%s: %s", raw, reason)
		}
		key = record.Key{Station: string(fields.Station), Start: l.site.Profile.WindowStart(fields.Time.Millis())}
		buffer.AddLine(fields.Time, append(line, '\n'))
	}
	previous, amended := l.sealed[key]
	w := format.Window{Key: key, End: l.site.Profile.WindowEnd(key.Start), Topic: l.ID.Topic, Partition: l.ID.Partition, OffsetStart: l.Next}
	if amended {
		w.Revision, w.OffsetStart = previous.window.Revision+1, previous.window.OffsetStart
	}
	var payload bytes.Buffer
	summary, err := l.rules.Seal(&buffer, bytes.NewReader(previous.payload), &payload)
	l.site.must(err)
	l.Skip(records...)
	w.OffsetEnd, w.Content = l.Next-1, summary.Content
	l.sealed[key] = revision{w, payload.Bytes()}
	l.Add(w.Entry(summary.Payload), payload.Bytes())
	return l
}

// Skip gives records their offsets, and puts them in no entry.
func (l *Log) Skip(records ...string) *Log {
	l.Source, l.Next = append(l.Source, records...), l.Next+int64(len(records))
	return l
}

// Falsify changes the checkpoint that was added last, before it is signed.
func (l *Log) Falsify(change func(*format.Window)) *Log {
	last := &l.Pending[len(l.Pending)-1]
	change(last.Window)
	*last = last.Window.Entry(last.Payload)
	return l
}

// Forget makes Seal take every window for a new one.
func (l *Log) Forget() *Log {
	clear(l.sealed)
	return l
}

// Reject adds an entry for records that are not JSON.
func (l *Log) Reject(records ...string) *Log {
	var rejects []record.Reject
	for _, raw := range records {
		rejects = append(rejects, record.Reject{Offset: l.Next, Reason: record.NotJSON, Data: []byte(raw)})
		l.Skip(raw)
	}
	l.Add(format.SealRejects(rejects))
	return l
}

// Commit signs and stores what is pending as the next segment.
func (l *Log) Commit() *Log {
	draft := format.Draft{Log: l.ID, Number: int64(len(l.Segments)), Entries: l.Pending, Settled: l.Next, Progress: format.Progress{ReadTo: l.Next, TopicID: l.TopicID, Importing: l.Importing}}
	if len(l.Segments) > 0 {
		draft.Before = l.Last().Tree
	}
	segment, err := draft.Sign(l.site.Signer)
	l.site.must(err)
	if segment.Pack != "" {
		l.site.create(segment.Pack, l.Pack)
	}
	l.site.create(l.ID.SegmentName(segment.Number), segment.Encode())
	l.Segments, l.Pending, l.Pack = append(l.Segments, segment), nil, nil
	return l
}

// Last returns the newest segment.
func (l *Log) Last() *format.Segment { return l.Segments[len(l.Segments)-1] }

// Anchor publishes the newest segment's head and checkpoints.
func (l *Log) Anchor() *Log {
	segment := l.Last()
	items := []ledger.Item{ledger.HeadItem(segment.Head)}
	for i := range segment.Entries {
		if entry := &segment.Entries[i]; entry.Window != nil {
			items = append(items, ledger.CheckpointItem(l.ID, entry))
		}
	}
	l.site.Publish(items...)
	return l
}
