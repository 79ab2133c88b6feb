package register_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// honestRegister has an entry of each kind, over two logs with a gap and rejects.
func honestRegister(t testing.TB) *archives.Register {
	site := archives.New(t)
	first, second := site.Log(0).Seal(archives.Reading("a", 0, "1.5")).Commit(), site.Log(1).Reject("x", "y").Commit()
	r := site.Register().Start(archives.States(first), archives.Key(9).Public)
	second.Add(format.Gap{OffsetStart: 2, OffsetEnd: 4, Reason: format.GapRestarted, OffsetBase: 5}.Entry(), nil)
	second.Next = 5
	logs := archives.States(first, second.Commit())
	return r.Summarize(logs).HandOver(logs, archives.Key(2), false)
}

func TestSegmentsAreAsTheGoldenFiles(t *testing.T) {
	r := honestRegister(t)
	site := archives.New(t)
	successor := site.Register().Append(register.Entry{Start: &register.Start{
		Origin: archives.Origin, Profile: site.Profile, Key: site.Signer.Public, Continues: &register.Predecessor{Pipeline: "older", Reason: "hourly windows"},
	}}, archives.States(), site.Signer)
	for name, s := range map[string]*register.Segment{"start": r.Segments[0], "summary": r.Segments[1], "key": r.Segments[2], "successor": successor.Last()} {
		testenv.Golden(t, "testdata/"+name+".segment", s.Encode())
		parsed, err := register.ParseSegment(s.Encode())
		expect.NoError(t, err)
		expect.Equal(t, name, string(parsed.Encode()), string(s.Encode()))
	}
	expect.Equal(t, "the counts", *r.Segments[1].Entry.Summary, register.Summary{Gaps: 1, Rejects: 2})
}

// The head must be one that any program for transparency logs takes.
func TestHeadsArePlainCheckpointsOverAnRFC6962Tree(t *testing.T) {
	r := honestRegister(t)
	leaf := func(i int) tlog.Hash { return tlog.RecordHash(r.Segments[i].Entry.Encode()) }
	root := tlog.NodeHash(tlog.NodeHash(leaf(0), leaf(1)), leaf(2))
	for _, signer := range []string{archives.Key(1).Public, archives.Key(2).Public} {
		verifier := testenv.Must(note.NewVerifier(testenv.Must(trust.ParseKey(signer)).Public(archives.Origin)))
		checkpoint, extension, _, err := log.ParseCheckpoint([]byte(r.Last().Head.Note), archives.Origin, verifier)
		expect.NoError(t, err)
		expect.Equal(t, "the checkpoint", *checkpoint, log.Checkpoint{Origin: archives.Origin, Size: 3, Hash: root[:]})
		expect.Equal(t, "the extension lines", string(extension), "")
	}
}

func TestNoByteOfASegmentCanChange(t *testing.T) {
	before := register.History{Pipeline: archives.Pipeline}
	for _, s := range honestRegister(t).Segments {
		data := s.Encode()
		for i := range data {
			changed, h := slices.Clone(data), before
			changed[i] ^= 4
			if parsed, err := register.ParseSegment(changed); err == nil && h.Add(parsed) == nil {
				t.Errorf("entry %d holds with byte %d changed: …%s", s.Index(), i, changed[max(0, i-30):i+1])
			}
		}
		expect.NoError(t, before.Add(s))
	}
}

// withEntry returns the first segment of a register with the given text as its entry.
func withEntry(start *register.Segment, text string) []byte {
	stored := start.Stored()
	head := register.Head{Origin: archives.Origin, Size: 1, Root: tlog.RecordHash([]byte(text))}
	stored.Entry, stored.Head = text, head.Text()+"\n"+start.Head.Signatures()
	return append(format.Canonical(stored), '\n')
}

func TestEntriesHaveOneSpellingAndUnknownOnesAreNotDamage(t *testing.T) {
	start := honestRegister(t).Segments[0]
	text := string(start.Entry.Encode())
	_, err := register.ParseSegment(withEntry(start, text))
	expect.NoError(t, err)
	for name, c := range map[string]struct {
		old, with string
		later     bool
	}{
		"a later version":   {`"version":1}`, `"version":2}`, true},
		"a later kind":      {`"kind":"start"`, `"kind":"later"`, true},
		"a further member":  {`"version":1}`, `"version":1,"x":1}`, false},
		"a missing member":  {`"keyEntry":0,`, ``, false},
		"a space":           {`"kind":`, `"kind": `, false},
		"a local time":      {`:00Z"`, `:00+01:00"`, false},
		"a malformed key":   {`"key":"epochseal+`, `"key":"epochseal-`, false},
		"a negative index":  {`"keyEntry":0`, `"keyEntry":-1`, false},
		"an invalid window": {`"windowMillis":`, `"windowMillis":-`, false},
	} {
		if _, err := register.ParseSegment(withEntry(start, strings.Replace(text, c.old, c.with, 1))); err == nil || errors.Is(err, format.ErrVersion) != c.later {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestHeadsHaveOneSpelling(t *testing.T) {
	signed := honestRegister(t).Last().Head.Note
	for _, edit := range [][2]string{{"\n3\n", "\n03\n"}, {"\n3\n", "\n0\n"}, {"\n3\n", "\n+3\n"}, {"\n\n", "\nmore\n\n"}, {"example.org", "example org"}, {"\n\n", "\n"}} {
		if _, err := register.ParseHead(strings.Replace(signed, edit[0], edit[1], 1)); err == nil {
			t.Errorf("a head with %q in place of %q was read", edit[1], edit[0])
		}
	}
}

func TestDefaultOriginsDifferByNameAndByKey(t *testing.T) {
	one, two := testenv.Must(trust.ParseKey(archives.Key(1).Public)), testenv.Must(trust.ParseKey(archives.Key(2).Public))
	longest := register.DefaultOrigin(strings.Repeat("a", 64), one)
	expect.NoError(t, register.CheckOrigin(longest))
	origins := []string{longest, register.DefaultOrigin("a", one), register.DefaultOrigin("a", two)}
	expect.Equal(t, "the distinct origins", len(slices.Compact(origins)), 3)
}

func FuzzParseSegment(f *testing.F) {
	for _, s := range honestRegister(f).Segments {
		f.Add(s.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := register.ParseSegment(data); err == nil {
			expect.Equal(t, "the segment, written again", string(s.Encode()), string(data))
			if h := (register.History{Pipeline: archives.Pipeline}); h.Add(s) == nil && s.Entry.Start == nil {
				t.Error("a register began without a start")
			}
		}
	})
}
