package attesttest

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/test/expect"
)

// Witness is a C2SP witness that runs until its test ends.
type Witness struct {
	front
	t       testing.TB
	entry   policy.Witness
	backend witnessBackend

	mu      sync.Mutex
	trusted map[string][]string
}

type witnessBackend interface {
	http.Handler
	addLog(origin string) error
	addKey(origin, vkey string) error
	size(origin string) (int64, error)
}

// NewWitness starts a witness that knows no log yet. name is both its key's name and its name in a policy.
func NewWitness(t testing.TB, name string) *Witness {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	expect.NoError(t, err)
	plain, err := note.NewEd25519VerifierKey(name, public)
	expect.NoError(t, err)
	vkey, err := formats.VKeyToCosignatureV1(plain)
	expect.NoError(t, err)
	key, err := cosign.ParseKey(vkey)
	expect.NoError(t, err)

	w := &Witness{t: t, trusted: map[string][]string{}}
	if Real() {
		w.backend = startLitewitness(t, name, private)
	} else {
		w.backend = newMemoryWitness(t, name, private)
	}
	w.entry = policy.Witness{Name: name, Key: key, URL: w.serve(t, w.backend)}
	return w
}

// Policy returns the witness as a policy holds it.
func (w *Witness) Policy() policy.Witness { return w.entry }

// Line returns the witness's line in a policy, with its URL and a final newline.
func (w *Witness) Line() string {
	return fmt.Sprintf("witness %s %s %s\n", w.entry.Name, w.entry.Key.Public, w.entry.URL)
}

// Trust lets a key sign the checkpoints of origin, beside the keys given earlier.
func (w *Witness) Trust(origin, logVKey string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	// With one key listed twice, litewitness would refuse every checkpoint as ambiguous.
	if slices.Contains(w.trusted[origin], logVKey) {
		return
	}
	if len(w.trusted[origin]) == 0 {
		expect.NoError(w.t, w.backend.addLog(origin))
	}
	expect.NoError(w.t, w.backend.addKey(origin, logVKey))
	w.trusted[origin] = append(w.trusted[origin], logVKey)
}

// Size returns the size of the last checkpoint of origin that the witness cosigned, or 0.
func (w *Witness) Size(origin string) int64 {
	w.t.Helper()
	size, err := w.backend.size(origin)
	expect.NoError(w.t, err)
	return size
}
