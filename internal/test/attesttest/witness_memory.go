package attesttest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/test/expect"
)

const maxProofHashes = 63

var emptyTree = tlog.Tree{Hash: sha256.Sum256(nil)}

// memoryWitness answers add-checkpoint as the C2SP tlog-witness specification says.
type memoryWitness struct {
	signer note.Signer

	mu   sync.Mutex
	logs map[string]*witnessedLog
}

type witnessedLog struct {
	keys []note.Verifier
	tree tlog.Tree
}

func newMemoryWitness(t testing.TB, name string, key ed25519.PrivateKey) *memoryWitness {
	t.Helper()
	// The library computes the key's ID by itself, and reads only the length of the one given here.
	encoded := base64.StdEncoding.EncodeToString(append([]byte{0x04}, key.Seed()...))
	signer, err := formats.NewSignerForCosignatureV1("PRIVATE+KEY+" + name + "+00000000+" + encoded)
	expect.NoError(t, err)
	return &memoryWitness{signer: signer, logs: map[string]*witnessedLog{}}
}

func (m *memoryWitness) addLog(origin string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logs[origin] = &witnessedLog{tree: emptyTree}
	return nil
}

func (m *memoryWitness) addKey(origin, vkey string) error {
	verifier, err := note.NewVerifier(vkey)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logs[origin].keys = append(m.logs[origin].keys, verifier)
	return nil
}

func (m *memoryWitness) size(origin string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if log := m.logs[origin]; log != nil {
		return log.tree.N, nil
	}
	return 0, nil
}

func (m *memoryWitness) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch {
	case r.URL.Path != "/add-checkpoint":
		http.NotFound(w, r)
	case r.Method != http.MethodPost:
		http.Error(w, "add-checkpoint takes a POST", http.StatusMethodNotAllowed)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		status, answer := m.add(string(body))
		if status == http.StatusConflict {
			w.Header().Set("Content-Type", "text/x.tlog.size")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer) // The client may have left.
	}
}

func (m *memoryWitness) add(body string) (status int, answer string) {
	header, signed, _ := strings.Cut(body, "\n\n")
	old, proof, ok := parseHeader(header)
	if !ok {
		return http.StatusBadRequest, "the old size or the proof is malformed\n"
	}
	origin, _, _ := strings.Cut(signed, "\n")
	m.mu.Lock()
	defer m.mu.Unlock()
	log := m.logs[origin]
	if log == nil {
		return http.StatusNotFound, "the origin is unknown\n"
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(log.keys...))
	if err != nil {
		return http.StatusForbidden, "no trusted key signed the checkpoint\n"
	}
	tree, ok := parseCheckpoint(opened.Text)
	switch {
	case !ok || old > tree.N:
		return http.StatusBadRequest, "the checkpoint is malformed, or smaller than the old size\n"
	case old != log.tree.N:
		return http.StatusConflict, fmt.Sprintln(log.tree.N)
	case !extends(tree, log.tree, proof):
		return http.StatusUnprocessableEntity, "the checkpoint does not extend the last one\n"
	}
	cosigned, err := note.Sign(&note.Note{Text: opened.Text}, m.signer)
	if err != nil {
		return http.StatusInternalServerError, err.Error()
	}
	log.tree = tree
	return http.StatusOK, string(cosigned[len(opened.Text)+1:])
}

func extends(tree, old tlog.Tree, proof tlog.TreeProof) bool {
	if old.N == 0 {
		return len(proof) == 0 && (tree.N > 0 || tree == emptyTree)
	}
	return tlog.CheckTree(proof, tree.N, tree.Hash, old.N, old.Hash) == nil
}

func parseHeader(header string) (old int64, proof tlog.TreeProof, ok bool) {
	lines := strings.Split(header, "\n")
	digits, named := strings.CutPrefix(lines[0], "old ")
	old, ok = parseSize(digits)
	for _, line := range lines[1:] {
		hash, err := tlog.ParseHash(line)
		if err != nil {
			return 0, nil, false
		}
		proof = append(proof, hash)
	}
	return old, proof, ok && named && len(proof) <= maxProofHashes
}

func parseCheckpoint(text string) (tlog.Tree, bool) {
	lines := strings.Split(text, "\n")
	if len(lines) < 4 {
		return tlog.Tree{}, false
	}
	size, ok := parseSize(lines[1])
	root, err := tlog.ParseHash(lines[2])
	return tlog.Tree{N: size, Hash: root}, ok && err == nil
}

func parseSize(digits string) (int64, bool) {
	size, err := strconv.ParseInt(digits, 10, 64)
	return size, err == nil && size >= 0 && strconv.FormatInt(size, 10) == digits
}
