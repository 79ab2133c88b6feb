package format

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"golang.org/x/mod/sumdb/note"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

var filesLog = LogID{"weather", FilesTopic, 0}

func testKey(seed byte) note.Signer {
	private, _, _ := note.GenerateKey(bytes.NewReader(bytes.Repeat([]byte{seed}, 32)), "epochseal")
	return testenv.Must(note.NewSigner(private))
}

func vectorCheckpoints() [][]byte {
	return bytes.Split(bytes.TrimSpace(testenv.Must(os.ReadFile("testdata/format-v1/checkpoints.ndjson"))), []byte("\n"))
}

var sampleRejects = []record.Reject{
	{Offset: 13, Reason: record.NoTime, Data: []byte(`{"station":"ü\n"}`)},
	{Offset: 14, Reason: record.InvalidUTF8, Data: []byte{'{', 0xff}},
	{Offset: 15, Reason: record.Tombstone},
	{Offset: 16, Reason: record.NotJSON, Data: []byte{}},
	{Offset: 18, Reason: record.TooLarge, Data: []byte("{"), Oversize: &record.Oversize{Length: 1 << 21, SHA256: sha256.Sum256(nil)}},
}

// sampleSegments holds every kind of entry.
func sampleSegments() []*Segment {
	signer := testKey(1)
	p := profile.Default()
	p.Aggregate, p.Drop, p.Missing = []string{"temperature"}, []string{"received"}, []string{"-999"}
	first := []Entry{
		ProfileEntry{Version, "weather", FilesTopic, 0, 0, p}.Entry(),
		Import{SHA256: strings.Repeat("ab", 32), Reading: []byte(`{"version": 1, "form": "ndjson"}`)}.Entry(),
	}
	for _, raw := range vectorCheckpoints()[:3] {
		first = append(first, testenv.Must(ParseEntry(raw)))
	}
	rejects, _ := SealRejects(sampleRejects)
	second := []Entry{rejects, Gap{OffsetStart: 19, OffsetEnd: 20, Reason: GapAbandoned}.Entry()}
	a := testenv.Must(Draft{Log: filesLog, Entries: first, Settled: 7, Progress: Progress{ReadTo: 19, Importing: true}}.Sign(signer))
	b := testenv.Must(Draft{Log: filesLog, Number: 1, Before: a.Tree, Entries: second, Settled: 21, Progress: Progress{ReadTo: 21}}.Sign(signer))
	return []*Segment{a, b}
}

func TestGoldenSegmentsAndRejects(t *testing.T) {
	for _, segment := range sampleSegments() {
		data := segment.Encode()
		testenv.Golden(t, "testdata/"+SegmentBase(segment.Number), data)
		if diff := cmp.Diff(string(data), string(testenv.Must(ParseSegment(data)).Encode())); diff != "" {
			t.Error(diff)
		}
	}
	_, payload := SealRejects(sampleRejects)
	testenv.Golden(t, "testdata/rejects.ndjson", payload)
	for i, line := range bytes.Split(bytes.TrimSpace(payload), []byte("\n")) {
		if diff := cmp.Diff(sampleRejects[i], testenv.Must(ParseReject(line))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnyFlippedByteOrCutEndSpoilsASegment(t *testing.T) {
	data := sampleSegments()[0].Encode()
	for i := range data {
		if _, err := ParseSegment(data[:i]); err == nil {
			t.Fatalf("the first %d bytes pass", i)
		}
		data[i] ^= 1
		if _, err := ParseSegment(data); err == nil {
			t.Fatalf("flipping byte %d goes unnoticed", i)
		}
		data[i] ^= 1
	}
}

func withChecksum(body []byte) []byte { return append(bytes.Clone(body), checksumLine(body)...) }

func TestARecomputedChecksumHidesNothingThatMatters(t *testing.T) {
	data := sampleSegments()[0].Encode()
	body := data[:len(data)-checksumBytes]
	for _, c := range []struct{ old, new, message string }{
		{`"max":"0.7"`, `"max":"0.8"`, "do not give the root"},
		{`"stations":["427"`, `"stations":["428"`, "does not follow"},
		{`weather/packs/`, `../../packs/`, "does not follow"},
		{`"first":0`, `"first":1`, "out of range"},
		{`"readTo":19`, `"readTo":6`, "out of range"},
		{`"revision":0`, `"revision":0.0`, "malformed window"},
		{`"topicId":"","version":1`, `"topicId":"","version":3`, ErrVersion.Error()},
	} {
		_, err := ParseSegment(withChecksum(bytes.Replace(body, []byte(c.old), []byte(c.new), 1)))
		if err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.message)
		}
	}
}

func TestUnknownKindsAndVersionsAreKeptButNotUnderstood(t *testing.T) {
	if e := testenv.Must(ParseEntry([]byte(`{"kind":"note","text":"x"}`))); e.Kind != "note" || e.Window != nil {
		t.Errorf("got %+v", e)
	}
	if e := testenv.Must(ParseEntry([]byte(`{"kind":"profile","profile":7,"version":3}`))); e.Profile.Version != 3 {
		t.Errorf("got %+v", e)
	}
}

func TestHeadsParseOnlyInTheirExactForm(t *testing.T) {
	head := sampleSegments()[0].Head
	testenv.Golden(t, "testdata/head.txt", []byte(head.Note))
	if got := testenv.Must(ParseHead(head.Note)); got != head {
		t.Errorf("got %+v", got)
	}
	for _, change := range [][2]string{{"settled 7", "settled 07"}, {"settled 7", "7"}, {"/0\n", "/00\n"}, {"/files/", "/../"}, {"\n5\n", "\n0\n"}} {
		if _, err := ParseHead(strings.Replace(head.Note, change[0], change[1], 1)); err == nil {
			t.Errorf("%q passes", change[1])
		}
	}
}

func TestTreeAgreesWithAnotherImplementation(t *testing.T) {
	var tree Tree
	other := testonly.New(rfc6962.DefaultHasher)
	for i := range 130 {
		if root := tree.Root(); !bytes.Equal(root[:], other.Hash()) {
			t.Fatalf("roots differ at size %d", i)
		}
		raw := fmt.Append(nil, i)
		tree = tree.Extend([]Entry{{Raw: raw}})
		other.AppendData(raw)
	}
}

// textsAsEntries makes every tenth entry a stub.
func textsAsEntries(first, count, size int) (entries []Entry) {
	for i := range count {
		entries = append(entries, Entry{Raw: fmt.Appendf(nil, "%0*d", size+i%7, first+i)})
		if i%10 == 9 {
			entries[i].StubOf = &Hash{byte(i)}
		}
	}
	return entries
}

func extendOneByOne(t Tree, entries []Entry) Tree {
	var leaves []Hash
	for i := range entries {
		leaves = append(leaves, entries[i].Leaf())
	}
	return t.Nodes(leaves, func(Hash) {})
}

func TestExtendMatchesAppendingOneByOne(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		var got, want Tree
		for _, count := range rapid.SliceOfN(rapid.IntRange(0, 70), 1, 6).Draw(t, "counts") {
			entries := textsAsEntries(int(got.Size), count, rapid.IntRange(1, 900).Draw(t, "size"))
			if got, want = got.Extend(entries), extendOneByOne(want, entries); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func BenchmarkExtend(b *testing.B) {
	entries := textsAsEntries(0, 4000, 900)
	b.Run("by level", func(b *testing.B) {
		for b.Loop() {
			Tree{}.Extend(entries)
		}
	})
	b.Run("one by one", func(b *testing.B) {
		for b.Loop() {
			extendOneByOne(Tree{}, entries)
		}
	})
}

func TestFoldersNameTheirLogs(t *testing.T) {
	for _, topic := range []string{"a", ".hidden", "..a", "a.b_C-1"} {
		id := LogID{"p", topic, 7}
		parts := strings.Split(id.Folder(), "/")
		if got := testenv.Must(ParseFolder("p", parts[2], parts[3])); got != id || strings.HasPrefix(parts[2], ".") {
			t.Errorf("%s is read as %v", id.Folder(), got)
		}
	}
}

func TestCheckpointsAreWrittenAndReadAsThePlainTwinsDo(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		number := rapid.OneOf(rapid.Int64Range(1, 20), rapid.Int64Range(1, MaxNumber))
		entry := testenv.Must(ParseEntry(rapid.SampledFrom(vectorCheckpoints()).Draw(t, "vector")))
		w := entry.Window
		w.Station = rapid.OneOf(rapid.StringMatching(`[ -~]{1,9}`), rapid.StringN(1, 9, -1)).Draw(t, "station")
		w.Start = record.Millis(rapid.Int64Range(-6e10, 2e11).Draw(t, "start") * rapid.SampledFrom([]int64{1, 1000}).Draw(t, "unit"))
		w.End, w.Records, w.OffsetEnd = w.Start+7000, number.Draw(t, "records"), max(w.OffsetStart, number.Draw(t, "end"))
		written := w.Entry(entry.Payload)
		if plain := Canonical(testenv.Must(written.Checkpoint())); !bytes.Equal(plain, written.Raw) {
			t.Fatalf("wrote\n%s, want\n%s", written.Raw, plain)
		}
		if diff := cmp.Diff(written, testenv.Must(ParseEntry(written.Raw)).Detach()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzEntry(f *testing.F) {
	for _, segment := range sampleSegments() {
		for _, entry := range segment.Entries {
			f.Add(entry.Raw)
		}
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		fast, fastErr := ParseEntry(raw)
		plain, plainErr := parseEntry(raw)
		if (fastErr == nil) != (plainErr == nil) || fastErr == nil && !cmp.Equal(fast, plain) {
			t.Fatalf("the scanner gives %+v, %v; its twin gives %+v, %v", fast, fastErr, plain, plainErr)
		}
	})
}

func FuzzSegment(f *testing.F) {
	for _, segment := range sampleSegments() {
		data := segment.Encode()
		f.Add(data[:len(data)-checksumBytes])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		data := withChecksum(body)
		if segment, err := ParseSegment(data); err == nil && !bytes.Equal(segment.Encode(), data) {
			t.Fatalf("two texts stand for one segment:\n%s\n%s", data, segment.Encode())
		}
	})
}

func BenchmarkParseCheckpoint(b *testing.B) {
	raw := vectorCheckpoints()[0]
	for name, parse := range map[string]func([]byte) (Entry, error){"scanner": ParseEntry, "plain": parseEntry} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testenv.Must(parse(raw))
			}
		})
	}
}

func BenchmarkWriteCheckpoint(b *testing.B) {
	entry := testenv.Must(ParseEntry(vectorCheckpoints()[0]))
	checkpoint := testenv.Must(entry.Checkpoint())
	b.Run("direct", func(b *testing.B) {
		for b.Loop() {
			entry.Window.Entry(entry.Payload)
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			Canonical(checkpoint)
		}
	})
}
