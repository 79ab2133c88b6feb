package pipeline_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/epochseal/epochseal/actors/pipeline"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/persistence/verify"
	"github.com/epochseal/epochseal/testkit"
)

func reading(minute int) []byte { return []byte(archives.Reading("a", minute, "1")) }

func open(t *testing.T, c pipeline.Config) *pipeline.Pipeline {
	t.Helper()
	c.Logger = slog.New(slog.DiscardHandler)
	p, err := pipeline.Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func wantTotals(t *testing.T, p *pipeline.Pipeline, want pipeline.Totals, records ...[]byte) {
	t.Helper()
	if got, err := p.Seal(t.Context(), pipeline.Records(records...)); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func wantError(t *testing.T, err, class error, phrase string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "--") {
		t.Errorf("got %v; want %q of class %q, and no flag", err, phrase, class)
	}
}

func wantVerified(t *testing.T, c pipeline.Config, records, rejects int64) {
	t.Helper()
	report, err := verify.Archive(t.Context(), c.Archive, verify.Options{PublicKeys: []string{c.PublicKey}, Ledger: filepath.Join(c.Dir, "ledger"), RequireAnchored: true})
	if err != nil || report.Records != records || report.Rejects != rejects || len(report.Findings) > 0 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func ownStoreAndKey(t *testing.T) pipeline.Config {
	key := archives.Key(1)
	return pipeline.Config{Dir: t.TempDir(), Archive: new(memstore.Archive), Signer: key, PublicKey: key.Public}
}

func TestBatchesAddUpAcrossRestarts(t *testing.T) {
	t.Parallel()
	c := ownStoreAndKey(t)
	p := open(t, c)
	wantTotals(t, p, pipeline.Totals{})
	wantTotals(t, p, pipeline.Totals{Read: 2, Accepted: 2, Windows: 2}, reading(0), reading(120))
	wantTotals(t, p, pipeline.Totals{AlreadySealed: true}, reading(0), reading(120))
	p.Close()
	_, err := p.Seal(t.Context(), pipeline.Records(reading(1)))
	wantError(t, err, pipeline.ErrUsage, "open pipeline")

	indented := bytes.ReplaceAll(reading(0), []byte(","), []byte(",\r\n  "))
	wantTotals(t, open(t, c), pipeline.Totals{Read: 4, Accepted: 1, Duplicates: 1, Rejected: 2, Windows: 1}, []byte("PK\x03\x04"), indented, reading(1), []byte("{}"))
	wantVerified(t, c, 3, 2)
	if _, err := os.Stat(filepath.Join(c.Dir, "keys")); err == nil {
		t.Error("a key file was made beside the given signer")
	}
}

func TestNothingOfABadBatchIsSealed(t *testing.T) {
	t.Parallel()
	p := open(t, ownStoreAndKey(t))
	for _, bad := range []string{"", " \t", "\n", "{\"a\":\"two\nlines\"}", string(reading(1)) + "\n" + string(reading(2))} {
		_, err := p.Seal(t.Context(), pipeline.Records(reading(0), []byte(bad)))
		wantError(t, err, pipeline.ErrUsage, "record 1")
	}
	_, err := p.Seal(t.Context(), func(yield func([]byte, error) bool) { _ = yield(reading(0), nil) && yield(nil, io.ErrUnexpectedEOF) })
	wantError(t, err, io.ErrUnexpectedEOF, "record 1")
	wantTotals(t, p, pipeline.Totals{Read: 1, Accepted: 1, Windows: 1}, reading(0))
}

func TestTheNextSealFinishesAFailedBatch(t *testing.T) {
	t.Parallel()
	c, away := ownStoreAndKey(t), new(atomic.Bool)
	c.Archive = testkit.FaultyArchive(c.Archive, func(_ string, perform func() error) error {
		if away.Load() {
			return errors.New("the store is away")
		}
		return perform()
	})
	p := open(t, c)
	away.Store(true)
	_, err := p.Seal(t.Context(), pipeline.Records(reading(0)))
	wantError(t, err, pipeline.ErrUnfinished, "the store is away")
	p.Close()
	away.Store(false)
	wantTotals(t, open(t, c), pipeline.Totals{Read: 2, Accepted: 2, Windows: 2}, reading(120))
	wantVerified(t, c, 2, 0)
}

func TestOpenRefusesWhatWouldSpoilThePipeline(t *testing.T) {
	t.Parallel()
	c, other := ownStoreAndKey(t), archives.Key(2)
	p := open(t, c)
	wantTotals(t, p, pipeline.Totals{Read: 1, Accepted: 1, Windows: 1}, reading(0))
	_, err := pipeline.Open(t.Context(), c)
	wantError(t, err, pipeline.ErrUsage, "another epochseal process")
	p.Close()
	for phrase, change := range map[string]func(*pipeline.Config){
		"needs Dir":                  func(c *pipeline.Config) { c.Dir = "" },
		"both Signer and PublicKey":  func(c *pipeline.Config) { c.PublicKey = "" },
		"not that of the Signer":     func(c *pipeline.Config) { c.Signer = other },
		"is another key":             func(c *pipeline.Config) { c.Signer, c.PublicKey = other, other.Public },
		"and there is no":            func(c *pipeline.Config) { c.Signer, c.PublicKey = nil, "" },
		"window is 2h0m0s, not 1m0s": func(c *pipeline.Config) { c.Profile.Window = time.Minute },
		"use a zone name":            func(c *pipeline.Config) { c.Profile.Timezone = "Mars" },
		"lower-case":                 func(c *pipeline.Config) { c.Pipeline = "Fridge" },
	} {
		changed := c
		change(&changed)
		_, err := pipeline.Open(t.Context(), changed)
		wantError(t, err, pipeline.ErrUsage, phrase)
	}
	c.Archive = new(memstore.Archive)
	_, err = pipeline.Open(t.Context(), c)
	wantError(t, err, pipeline.ErrEvidence, "behind the ledger")
}
