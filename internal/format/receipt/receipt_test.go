package receipt_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

var reading = archives.Reading

func sample(t *testing.T) (*archives.Site, *archives.Log) {
	site := archives.New(t)
	log := site.Log(0).Seal(reading("b", 0, "7")).Commit().Anchor()
	log.Seal(reading("münster", 0, "1.5"), reading("münster", 10, "2"), reading("münster", 10, "2.5"), reading("münster", 30, "-3"), reading("münster", 40, "4")).Commit()
	log.Seal(reading("b", 120, "8")).Reject("oops").Commit().Anchor()
	return site, log
}

func find(t *testing.T, site *archives.Site) []archive.Window {
	return testenv.Must(site.Catalog.Find(t.Context(), archive.At("münster", archives.Start), false))
}

func wantError(t *testing.T, err error, class fault.Class, phrase string) {
	t.Helper()
	if fault.ClassOf(err) != class || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error of class %d with %q", err, class, phrase)
	}
}

func TestGolden(t *testing.T) {
	site, log := sample(t)
	anchor := &ledger.Anchor{Head: log.Last().Head, Anchor: messages.Anchor{Ledger: ledger.MultiChain, TxID: strings.Repeat("ab", 32), Block: 7, BlockTime: archives.Start.Add(5 * time.Hour), HeadSize: 5}}
	testenv.Golden(t, "testdata/receipt.json", testenv.Must(prove.Receipt(t.Context(), site.Catalog, find(t, site)[0], 3, anchor)).Encode())
	testenv.Golden(t, "testdata/signer.pub", []byte(site.Signer.Public+"\n"))
}

func TestEveryRecordHasAReceipt(t *testing.T) {
	site, _ := sample(t)
	for _, w := range testenv.Must(site.Catalog.Find(t.Context(), archive.Filter{}, true)) {
		for i := range w.Window.Records {
			r := testenv.Must(receipt.Read(bytes.NewReader(testenv.Must(prove.Receipt(t.Context(), site.Catalog, w, i, nil)).Encode())))
			if proven, err := receipt.Check(r, site.Keys()); err != nil || proven.Checkpoint.Window.Key != w.Window.Key {
				t.Errorf("record %d of %v: %+v, %v", i, w.Window.Key, proven, err)
			}
		}
		_, err := prove.Receipt(t.Context(), site.Catalog, w, w.Window.Records, nil)
		wantError(t, err, fault.Usage, "the window has")
	}
}

func TestNoFlippedBitPasses(t *testing.T) {
	site, _ := sample(t)
	data := testenv.Must(prove.Receipt(t.Context(), site.Catalog, find(t, site)[0], 1, nil)).Encode()
	original := testenv.Must(receipt.Check(testenv.Must(receipt.Read(bytes.NewReader(data))), site.Keys()))
	for i := range data {
		data[i] ^= 1
		if r, err := receipt.Read(bytes.NewReader(data)); err == nil {
			// The spare bits of a signature's base64 are free.
			if proven, err := receipt.Check(r, site.Keys()); err == nil && (proven.Head.Note == original.Head.Note || proven.Head.Head != original.Head.Head) {
				t.Errorf("byte %d flipped, and the receipt holds", i)
			}
		}
		data[i] ^= 1
	}
}

func TestSignedButFalse(t *testing.T) {
	for phrase, change := range map[string]func(*format.Window){
		"does not belong":           func(w *format.Window) { w.Start, w.End = w.End, w.End.Add(2*time.Hour) },
		"the profile has no window": func(w *format.Window) { w.End++ },
		"partition 1":               func(w *format.Window) { w.Partition++ },
	} {
		site := archives.New(t)
		site.Log(0).Seal(reading("a", 0, "1")).Falsify(change).Commit()
		w := testenv.Must(site.Catalog.Find(t.Context(), archive.Filter{}, false))[0]
		_, err := receipt.Check(testenv.Must(prove.Receipt(t.Context(), site.Catalog, w, 0, nil)), site.Keys())
		wantError(t, err, fault.Evidence, phrase)
	}
}

func TestRefusals(t *testing.T) {
	site, log := sample(t)
	w := find(t, site)[0]
	r := testenv.Must(prove.Receipt(t.Context(), site.Catalog, w, 0, nil))
	_, err := receipt.Check(r, testenv.Must(trust.New(archives.Key(2).Public)))
	wantError(t, err, fault.Evidence, "wrong key")

	_, err = receipt.Read(strings.NewReader(`{"kind":"receipt","version":3}`))
	if fault.ClassOf(err) != fault.Unfinished || !errors.Is(err, format.ErrVersion) {
		t.Errorf("version 3: %v", err)
	}
	_, err = receipt.Read(strings.NewReader(string(r.Encode()) + strings.Repeat(" ", receipt.MaxBytes)))
	wantError(t, err, fault.Usage, "not a receipt")

	pack := site.Path(log.Segments[1].Pack)
	if err := os.WriteFile(pack, bytes.Replace(testenv.Must(os.ReadFile(pack)), []byte("1.5"), []byte("1.6"), 1), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err = prove.Receipt(t.Context(), site.Catalog, w, 3, nil)
	wantError(t, err, fault.Evidence, "is damaged")
}

func TestNearest(t *testing.T) {
	site, _ := sample(t)
	site.Log(1).Seal(reading("münster", 10, "8"), reading("münster", 60, "9")).Commit()
	// Each choice is a partition and an index.
	for minute, want := range map[int]string{0: "0:0 ", 10: "0:1 0:2 1:0 ", 20: "0:1 0:2 1:0 ", 21: "0:3 ", 119: "1:1 "} {
		choices := testenv.Must(prove.Nearest(t.Context(), site.Catalog, find(t, site), archives.Start.Add(time.Duration(minute)*time.Minute)))
		var got string
		for i := range choices.Count() {
			c := testenv.Must(choices.Nth(i + 1))
			got += fmt.Sprintf("%d:%d ", c.Window.Log.Partition, c.Index)
		}
		if got != want {
			t.Errorf("minute %d: got %s, want %s", minute, got, want)
		}
		for _, nth := range []int64{0, choices.Count() + 1} {
			_, err := choices.Nth(nth)
			wantError(t, err, fault.Usage, "--nth")
		}
	}
}

// Whatever holds under the golden key proves the golden record.
func FuzzRead(f *testing.F) {
	golden := testenv.Must(os.ReadFile("testdata/receipt.json"))
	want, trusted := testenv.Must(receipt.Read(bytes.NewReader(golden))), testenv.Must(trust.New(archives.Key(1).Public))
	f.Add(golden)
	f.Add([]byte(`{"kind":"receipt","version":1,"record":{"index":-1,"path":["00"]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := receipt.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		if _, err := receipt.Check(r, trusted); err == nil && (r.Record.Text != want.Record.Text || r.Checkpoint.Text != want.Checkpoint.Text) {
			t.Errorf("proved %s", r.Record.Text)
		}
	})
}
