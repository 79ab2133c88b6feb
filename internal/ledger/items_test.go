package ledger_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestItemsGolden(t *testing.T) {
	w := ledgertest.NewWriter(t)
	w.Signer = testenv.Must(keyfile.New(bytes.NewReader(make([]byte, 32))))
	segment := w.Seal(0, 2)
	var lines []byte
	for _, item := range append(ledgertest.Items(segment), ledger.HeadItem(segment.Head)) {
		lines = append(append(lines, format.Canonical(map[string]any{"keys": item.Keys, "data": map[string]string{"text": item.Text}})...), '\n')
	}
	testenv.Golden(t, "testdata/items-v1.ndjson", lines)
}

func TestCheckpointItemsAreCanonicalAndReadBack(t *testing.T) {
	template := ledgertest.NewWriter(t).Seal(0, 1).Entries[1]
	testenv.Check(t, func(t *rapid.T) {
		log, window := ledgertest.Log(0), *template.Window
		log.Pipeline = rapid.StringMatching(`[a-z0-9-]{1,64}`).Draw(t, "pipeline")
		window.Station = rapid.StringN(1, -1, 128).Draw(t, "station")
		entry := window.Entry(template.Payload)
		entry.Index, entry.Payload.Offset = rapid.Int64Range(1, 1<<53-1).Draw(t, "index"), rapid.Int64Range(0, 1<<53-1).Draw(t, "offset")
		item := ledger.CheckpointItem(log, &entry)
		if canonical := jsontext.Value(item.Text); canonical.Canonicalize() != nil || string(canonical) != item.Text {
			t.Fatalf("not canonical: %s", item.Text)
		}
		got, err := ledger.ParseCheckpoint(item.Text)
		if err != nil || got.Log != log || got.Index != entry.Index || got.Payload != entry.Payload || !bytes.Equal(got.Raw, entry.Raw) {
			t.Fatalf("read back %+v, %v", got, err)
		}
		if want := (ledger.Item{Keys: []string{ledger.StationKey(log.Pipeline, window.Station), ledger.WindowKey(log.Pipeline, window.Key)}, Text: item.Text}); !item.Equal(want) {
			t.Fatalf("keys %q", item.Keys)
		}
		if claim := string(ledger.AppendClaim(nil, log, &entry)); ledger.ClaimIn(item.Text) != claim {
			t.Fatalf("the claim in %s is not %s", item.Text, claim)
		}
	})
}

func TestAClaimEndsAtTheLastPlace(t *testing.T) {
	const place = `,"payloadOffset":`
	testenv.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{place, ",", "x", place[:9]})).Draw(t, "parts"), "")
		want := text
		if end := strings.LastIndex(text, place); end >= 0 {
			want = text[:end]
		}
		if got := ledger.ClaimIn(text); got != want {
			t.Fatalf("%q gave %q, want %q", text, got, want)
		}
	})
}

func TestTheLongestKeyFitsMultiChain(t *testing.T) {
	start := record.MillisOf(time.Date(9998, 12, 31, 23, 59, 59, 999e6, time.UTC))
	if key := ledger.WindowKey(strings.Repeat("p", 64), record.Key{Station: strings.Repeat("s", 128), Start: start}); len(key) > ledger.MaxKeyBytes {
		t.Fatalf("%d bytes", len(key))
	}
}

func TestParseCheckpointRefuses(t *testing.T) {
	segment := ledgertest.NewWriter(t).Seal(0, 1)
	good := ledgertest.Items(segment)[0].Text
	for _, bad := range []string{
		"", "null", "{}", segment.Head.Note, good + "x",
		strings.Replace(good, `"index":1`, `"index":-1`, 1),
		strings.Replace(good, `"index":1`, `"index":1,"index":2`, 1),
		strings.Replace(good, `"epochseal/`, `"other/`, 1),
		strings.Replace(good, string(segment.Entries[1].Raw), string(segment.Entries[0].Raw), 1),
	} {
		if _, err := ledger.ParseCheckpoint(bad); err == nil {
			t.Errorf("accepted %s", bad)
		}
	}
}
