package witness_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/ledger/attest/witness"
	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const origin = "example.org/register"

// history is the stored hashes of a log of 16 entries.
type history []tlog.Hash

func newHistory(entry string) history {
	var h history
	for n := range int64(16) {
		h = append(h, testenv.Must(tlog.StoredHashes(n, fmt.Append(nil, entry, n), h))...)
	}
	return h
}

func (h history) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, h[i])
	}
	return hashes, nil
}

func (h history) text(size int64) string {
	return fmt.Sprintf("%s\n%d\n%s\n", origin, size, testenv.Must(tlog.TreeHash(size, h)))
}

func (h history) note(size int64, signers ...note.Signer) string {
	return string(testenv.Must(note.Sign(&note.Note{Text: h.text(size)}, signers...)))
}

func (h history) proof(old, size int64) []tlog.Hash {
	if old == 0 {
		return nil
	}
	return testenv.Must(tlog.ProveTree(size, old, h))
}

var honest, forked = newHistory("honest"), newHistory("forked")

func newKey(t *testing.T) (note.Signer, string) {
	private, public, err := note.GenerateKey(rand.Reader, origin)
	expect.NoError(t, err)
	return testenv.Must(note.NewSigner(private)), public
}

// outcome names the kind of Add's result.
func outcome(_ string, err error) string {
	conflict, isConflict := errors.AsType[*witness.ConflictError](err)
	switch {
	case err == nil:
		return "cosigned"
	case isConflict:
		return fmt.Sprint("holds ", conflict.Size)
	case errors.Is(err, witness.ErrInconsistent):
		return "inconsistent"
	case errors.Is(err, witness.ErrUnknownLog):
		return "unknown"
	case fault.Permanent(err):
		return "usage"
	}
	return "outage"
}

func TestWitnessFollowsOneHistory(t *testing.T) {
	w := attesttest.NewWitness(t, "witness.example")
	signer, public := newKey(t)
	w.Trust(origin, public)
	for _, step := range []struct {
		what      string
		history   history
		old, size int64
		want      string
		holds     int64
	}{
		{"asking a new witness", honest, 3, 3, "holds 0", 0},
		{"the first head", honest, 0, 3, "cosigned", 3},
		{"a later head", honest, 3, 7, "cosigned", 7},
		{"the same head", honest, 7, 7, "cosigned", 7},
		{"another root of the same size", forked, 7, 7, "inconsistent", 7},
		{"a longer fork", forked, 7, 9, "inconsistent", 7},
		{"a stale old size", honest, 3, 9, "holds 7", 7},
		{"no old size", honest, 0, 9, "holds 7", 7},
		{"asking after a rollback", honest, 5, 5, "holds 7", 7},
		{"a rollback from nothing", forked, 0, 5, "holds 7", 7},
		{"asking a witness that lags", honest, 9, 9, "holds 7", 7},
		{"catching up", honest, 7, 16, "cosigned", 16},
	} {
		line, err := witness.Add(t.Context(), w.Policy(), step.old, step.history.proof(step.old, step.size), step.history.note(step.size, signer))
		expect.Equal(t, fmt.Sprintf("%s (%v)", step.what, err), outcome(line, err), step.want)
		expect.Equal(t, "the size after "+step.what, w.Size(origin), step.holds)
		found, _, _ := w.Policy().Key.Find(step.history.text(step.size), line)
		if found != line || (line == "") != (err != nil) {
			t.Errorf("%s: got the line %q and %v", step.what, line, err)
		}
	}
}

func TestWitnessNeedsTheOriginAndAKey(t *testing.T) {
	w := attesttest.NewWitness(t, "witness.example")
	first, firstPublic := newKey(t)
	second, secondPublic := newKey(t)
	add := func(old, size int64, signers ...note.Signer) (string, error) {
		return witness.Add(t.Context(), w.Policy(), old, honest.proof(old, size), honest.note(size, signers...))
	}
	_, err := add(0, 1, first)
	expect.Fault(t, err, fault.Unfinished, "HTTP 404", "witness.example")
	expect.Equal(t, "an unknown origin", outcome("", err), "unknown")

	w.Trust(origin, firstPublic)
	expect.Equal(t, "a handover that both keys sign", outcome(add(0, 2, second, first)), "cosigned")
	_, err = add(2, 3, second)
	expect.Fault(t, err, fault.Unfinished, "HTTP 403")
	expect.Equal(t, "an unknown key", outcome("", err), "unknown")

	w.Trust(origin, secondPublic)
	w.Trust(origin, secondPublic)
	expect.Equal(t, "the new key", outcome(add(2, 3, second)), "cosigned")
	expect.Equal(t, "the size of another log", w.Size("another"), 0)
}

func TestWitnessFromAPolicyReturnsAfterAnOutage(t *testing.T) {
	w := attesttest.NewWitness(t, "witness.example")
	signer, public := newKey(t)
	w.Trust(origin, public)
	entry := testenv.Must(policy.Parse(w.Line() + "quorum witness.example\n")).Witnesses[0]
	expect.Equal(t, "the policy's witness", entry, w.Policy())
	entry.URL += "/"
	w.SetAway(true)
	expect.Equal(t, "away", outcome(witness.Add(t.Context(), entry, 0, nil, honest.note(1, signer))), "outage")
	expect.Equal(t, "the size while away", w.Size(origin), 0)
	w.SetAway(false)
	expect.Equal(t, "back", outcome(witness.Add(t.Context(), entry, 0, nil, honest.note(1, signer))), "cosigned")
}

func TestOneOfRacingHeadsIsCosigned(t *testing.T) {
	w := attesttest.NewWitness(t, "witness.example")
	signer, public := newKey(t)
	w.Trust(origin, public)
	got := make([]string, 8)
	var racers sync.WaitGroup
	for i := range got {
		racers.Go(func() {
			got[i] = outcome(witness.Add(t.Context(), w.Policy(), 0, nil, honest.note(int64(i+1), signer)))
		})
	}
	racers.Wait()
	winner := w.Size(origin)
	for i := range got {
		want := fmt.Sprint("holds ", winner)
		if int64(i+1) == winner {
			want = "cosigned"
		}
		expect.Equal(t, fmt.Sprint("size ", i+1), got[i], want)
	}
}

func TestOddAnswers(t *testing.T) {
	signer, public := newKey(t)
	cosigned := func(w *attesttest.Witness, old, size int64) string {
		w.Trust(origin, public)
		return testenv.Must(witness.Add(t.Context(), w.Policy(), old, honest.proof(old, size), honest.note(size, signer)))
	}
	ours, namesake := attesttest.NewWitness(t, "witness.example"), attesttest.NewWitness(t, "witness.example")
	stale, good, others := cosigned(ours, 0, 2), cosigned(ours, 2, 3), cosigned(namesake, 0, 3)
	for name, c := range map[string]struct {
		status       int
		body         string
		want, phrase string
	}{
		"among other lines":      {200, others + good + others, "cosigned", ""},
		"another key's line":     {200, others, "outage", "no cosignature by this key"},
		"another head's line":    {200, stale, "outage", "does not hold"},
		"a line cut short":       {200, good[:60], "outage", "does not hold"},
		"nothing":                {200, "", "outage", "check the witness's key"},
		"too much":               {200, good + strings.Repeat("x", 1<<20), "outage", "more than"},
		"a negative size":        {409, "-1\n", "outage", "without a size"},
		"a size beyond 63 bits":  {409, "9223372036854775808\n", "outage", "without a size"},
		"the size that was sent": {409, "2\n", "outage", "the size that was sent"},
		"a bad request":          {400, "\x1b[2Jbad", "outage", `HTTP 400: "\x1b[2Jbad"`},
		"too many requests":      {429, "", "outage", "HTTP 429"},
	} {
		t.Run(name, func(t *testing.T) {
			entry := answering(t, ours.Policy(), c.status, c.body)
			line, err := witness.Add(t.Context(), entry, 2, honest.proof(2, 3), honest.note(3, signer))
			expect.Equal(t, "outcome", outcome(line, err), c.want)
			if err == nil {
				expect.Equal(t, "line", line, good)
			} else if !strings.Contains(err.Error(), c.phrase) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%q lacks %q, or shows the password", err, c.phrase)
			}
		})
	}
}

func TestConflictOverAnEqualSizeIsAFork(t *testing.T) {
	signer, _ := newKey(t)
	for body, want := range map[string]string{"3\n": "inconsistent", "": "inconsistent", "4\n": "holds 4", "<html>": "outage"} {
		w := answering(t, policy.Witness{Name: "w"}, http.StatusConflict, body)
		expect.Equal(t, fmt.Sprintf("the answer %q", body), outcome(witness.Add(t.Context(), w, 3, nil, honest.note(3, signer))), want)
	}
}

// answering returns w with the URL of a server that always gives one answer.
func answering(t *testing.T, w policy.Witness, status int, body string) policy.Witness {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/prefix/add-checkpoint" {
			t.Errorf("the request went to %s", r.URL.Path)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	w.URL = strings.Replace(server.URL, "//", "//user:secret@", 1) + "/prefix"
	return w
}

func TestBadArgumentsAreNotSent(t *testing.T) {
	signer, _ := newKey(t)
	signed := honest.note(3, signer)
	w := answering(t, policy.Witness{Name: "w"}, http.StatusTeapot, "")
	for name, c := range map[string]struct {
		old, hashes  int64
		note, phrase string
	}{
		"no note":              {0, 0, "", "signed checkpoint"},
		"no signature":         {0, 0, honest.text(3) + "\n", "signed checkpoint"},
		"only the text":        {0, 0, honest.text(3), "signed checkpoint"},
		"a huge note":          {0, 0, strings.Repeat("x", 1<<20) + signed, "at most"},
		"no size":              {0, 0, strings.Replace(signed, "\n3\n", "\nthree\n", 1), "not a size"},
		"a negative old size":  {-1, 0, signed, "from 0 to 3"},
		"an old size too high": {4, 0, signed, "from 0 to 3"},
		"a long proof":         {1, 64, signed, "at most 63"},
		"a proof from nothing": {0, 1, signed, "takes no proof"},
		"a proof to itself":    {3, 1, signed, "takes no proof"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := witness.Add(t.Context(), w, c.old, make([]tlog.Hash, c.hashes), c.note)
			expect.Fault(t, err, fault.Usage, c.phrase)
		})
	}
	expect.NoError(t, witness.CheckURL(w))
	for url, phrase := range map[string]string{"": "has no URL", "witness.example": "https://host/path"} {
		w.URL = url
		_, err := witness.Add(t.Context(), w, 0, nil, signed)
		expect.Fault(t, err, fault.Usage, "witness w", phrase)
		expect.Fault(t, witness.CheckURL(w), fault.Usage, phrase)
	}
}
