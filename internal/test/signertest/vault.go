package signertest

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/test/testproc"
)

// The key in each test's Vault, and the token for the stand-in.
const (
	VaultSpec  = "vault:site/transit/epochseal"
	VaultToken = "hvs.token-of-the-test"
)

// Vault stands in for the two routes of the transit engine that epochseal uses, over TLS.
type Vault struct {
	t       *testing.T
	address string
	server  *httptest.Server

	mu       sync.Mutex
	versions []ed25519.PrivateKey
	instead  http.HandlerFunc
}

// StartVault serves version 1 of the key VaultSpec at VAULT_ADDR until the test ends.
func StartVault(t *testing.T) *Vault {
	t.Helper()
	v := &Vault{t: t, address: "127.0.0.1:" + testproc.FreePort(t)}
	v.Rotate()
	v.Start()
	t.Cleanup(v.Stop)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: v.server.Certificate().Raw}), 0o600))
	Isolate(t)
	t.Setenv("VAULT_ADDR", v.server.URL)
	t.Setenv("VAULT_TOKEN", VaultToken)
	t.Setenv("VAULT_CACERT", authority)
	return v
}

// Start listens again after Stop.
func (v *Vault) Start() {
	listener, err := net.Listen("tcp", v.address)
	must(v.t, err)
	v.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(v.serve), ErrorLog: log.New(io.Discard, "", 0)}}
	v.server.StartTLS()
}

// Stop closes all connections, and stops listening.
func (v *Vault) Stop() { v.server.Close() }

// Rotate adds a version to the key.
func (v *Vault) Rotate() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.versions = append(v.versions, NewKey())
}

// Handle lets handler answer all requests, until Resume.
func (v *Vault) Handle(handler http.HandlerFunc) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.instead = handler
}

// Answer gives all requests the same answer, until Resume.
func (v *Vault) Answer(status int, body string) {
	v.Handle(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })
}

// Resume undoes Handle and Answer.
func (v *Vault) Resume() { v.Handle(nil) }

func (v *Vault) serve(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	versions, instead := v.versions, v.instead
	v.mu.Unlock()
	switch route := r.Method + " " + r.URL.Path; {
	case instead != nil:
		instead(w, r)
	case r.Header.Get("X-Vault-Token") != VaultToken:
		http.Error(w, `{"errors":["permission denied"]}`, http.StatusForbidden)
	case route == "GET /v1/site/transit/keys/epochseal":
		keys := map[string]any{}
		for i, key := range versions {
			keys[strconv.Itoa(i+1)] = map[string][]byte{"public_key": key.Public().(ed25519.PublicKey)}
		}
		reply(w, map[string]any{"type": "ed25519", "latest_version": len(versions), "keys": keys})
	case route == "POST /v1/site/transit/sign/epochseal":
		request := struct {
			Input   []byte `json:"input"`
			Version int    `json:"key_version"`
		}{Version: len(versions)}
		if json.UnmarshalRead(r.Body, &request) != nil || request.Version < 1 || request.Version > len(versions) {
			http.Error(w, `{"errors":["invalid request"]}`, http.StatusBadRequest)
			return
		}
		signature := base64.StdEncoding.EncodeToString(ed25519.Sign(versions[request.Version-1], request.Input))
		reply(w, map[string]any{"signature": fmt.Sprintf("vault:v%d:%s", request.Version, signature)})
	default:
		http.Error(w, `{"errors":[]}`, http.StatusNotFound)
	}
}

func reply(w io.Writer, data map[string]any) {
	_ = json.MarshalWrite(w, map[string]any{"data": data}) // A client that has left needs no answer.
}
