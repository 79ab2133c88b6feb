package ledger_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func note(text string) ledger.Item { return ledger.Item{Keys: []string{"k"}, Text: text} }

// stored returns the file of a local ledger after each of these transactions.
func stored(t testing.TB, texts ...string) (files [][]byte) {
	dir := t.TempDir()
	for _, text := range texts {
		ledgertest.Publish(t, local.Open(dir), note(text))
		files = append(files, testenv.Must(os.ReadFile(filepath.Join(dir, local.FileName))))
	}
	return files
}

func openBytes(t testing.TB, dir string, file []byte) ledger.Ledger {
	if err := os.WriteFile(filepath.Join(dir, local.FileName), file, 0o644); err != nil {
		t.Fatal(err)
	}
	return local.Open(dir)
}

func TestReadingAnAbsentLocalLedgerCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ledger")
	l := local.Open(dir)
	same(t, testenv.Must(l.Identity(t.Context())), ledger.Identity{Kind: ledger.Local, Name: dir})
	same(t, len(ledgertest.Read(t, l, ""))+len(testenv.Must(l.Transaction(t.Context(), strings.Repeat("0", 64)))), 0)
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Fatalf("the folder exists: %v", err)
	}
}

func TestLocalLedgerSurvivesATornWrite(t *testing.T) {
	files, dir := stored(t, "one", "two"), t.TempDir()
	whole, torn := files[0], files[1]
	var tails [][]byte
	for end := len(whole); end < len(torn); end++ {
		tails = append(tails, torn[len(whole):end])
	}
	hollow := bytes.Replace(torn[len(whole):], []byte("two"), []byte{0, 0, 0}, 1)
	for i, tail := range append(tails, hollow, make([]byte, 3<<20), bytes.Repeat([]byte("junk"), 100)) {
		l := openBytes(t, dir, slices.Concat(whole, tail))
		same(t, bare(ledgertest.Read(t, l, "k")), []ledger.Item{note("one")})
		if i%10 == 0 || i >= len(tails) {
			ledgertest.Publish(t, l, note("three"))
			same(t, bare(ledgertest.Read(t, l, "")), []ledger.Item{note("one"), note("three")})
		}
	}
}

func TestLocalLedgerReportsEachDamagedByte(t *testing.T) {
	files, dir := stored(t, "one", "two"), t.TempDir()
	for at := bytes.Index(files[0], []byte("\xffTX\n")); at < len(files[0]); at++ {
		damaged := bytes.Clone(files[1])
		damaged[at] ^= 1
		var last error
		for _, last = range openBytes(t, dir, damaged).Newest(t.Context(), "k") { //nolint:revive // Only the end matters.
		}
		if fault.ClassOf(last) != fault.Evidence {
			t.Fatalf("byte %d: %v", at, last)
		}
	}
}

func TestLocalLedgerLeavesAnotherFileAlone(t *testing.T) {
	dir, foreign := t.TempDir(), []byte("epochseal local ledger 2\n"+strings.Repeat("x", 100))
	if _, err := openBytes(t, dir, foreign).Publish(t.Context(), []ledger.Item{note("x")}); err == nil || !strings.Contains(err.Error(), "version 1") {
		t.Fatal(err)
	}
	same(t, testenv.Must(os.ReadFile(filepath.Join(dir, local.FileName))), foreign)
}

func TestLocalLedgerOfVersion1StaysReadable(t *testing.T) {
	file := testenv.Must(hex.DecodeString(strings.Join(strings.Fields(string(testenv.Must(os.ReadFile("testdata/local-v1.hex")))), "")))
	l := openBytes(t, t.TempDir(), file)
	items := ledgertest.Read(t, l, "k")
	same(t, bare(items), []ledger.Item{note("one"), note("two")})
	same(t, testenv.Must(l.Transaction(t.Context(), items[1].TxID)), items[1:])
	same(t, items[1].Block, int64(2))
}

func TestLocalLedgerIsSafeBetweenProcesses(t *testing.T) {
	const processes, each = 3, 20
	if dir := os.Getenv("LEDGER_TEST_CHILD"); dir != "" {
		l := local.Open(dir)
		for i := range each {
			ledgertest.Publish(t, l, note(fmt.Sprint(os.Getpid(), i)))
		}
		return
	}
	dir := filepath.Join(t.TempDir(), "ledger")
	var children []*exec.Cmd
	for range processes {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "LEDGER_TEST_CHILD="+dir)
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		children = append(children, child)
	}
	for _, child := range children {
		ledgertest.Read(t, local.Open(dir), "k")
		if err := child.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	texts := map[string]bool{}
	for i, item := range ledgertest.Read(t, local.Open(dir), "k") {
		texts[item.Text] = true
		same(t, item.Block, int64(i+1))
	}
	same(t, len(texts), processes*each)
}

func FuzzLocalLedger(f *testing.F) {
	f.Add(stored(f, "one", "two")[1])
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, file []byte) {
		l := openBytes(t, dir, file)
		for _, key := range []string{"", "k"} {
			for item, err := range l.Newest(t.Context(), key) {
				if err == nil && !bytes.Contains(file, []byte(item.Text)) {
					t.Fatalf("read %q, which the file lacks", item.Text)
				}
			}
		}
	})
}

func BenchmarkLocalLedger(b *testing.B) {
	w, l := ledgertest.NewWriter(b), local.Open(b.TempDir())
	first, segment := w.Seal(0, 1), w.Seal(0, l.Limits().Items)
	ledgertest.Publish(b, l, append(ledgertest.Items(first), ledger.HeadItem(first.Head))...)
	b.Run("write a million items", func(b *testing.B) {
		written := 0
		for b.Loop() {
			for end := written + 1e6; written < end; written += len(segment.Entries) {
				ledgertest.Publish(b, l, ledgertest.Items(segment)...)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(written), "ns/item")
	})
	for name, key := range map[string]string{"find the heads": ledger.HeadKey(ledgertest.Pipeline), "find one window": windowKey(first.Entries[1])} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if found := ledgertest.Read(b, l, key); len(found) != 1 {
					b.Fatalf("found %d items", len(found))
				}
			}
		})
	}
}

func windowKey(entry format.Entry) string {
	return ledger.WindowKey(ledgertest.Pipeline, entry.Window.Key)
}
