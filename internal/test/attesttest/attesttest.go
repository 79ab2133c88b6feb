// Package attesttest runs witnesses and timestamp authorities on loopback. They are in process,
// unless EPOCHSEAL_TEST_ATTESTERS is set: then litewitness and OpenSSL give the answers.
package attesttest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
)

const maxRequestBytes = 10 << 10

// Real reports whether the real programs give the answers.
func Real() bool { return os.Getenv("EPOCHSEAL_TEST_ATTESTERS") != "" }

// front is the address of an attester, which stays the same through an outage.
type front struct{ away atomic.Bool }

// SetAway begins or ends an outage, during which every request gets HTTP 503.
func (f *front) SetAway(away bool) { f.away.Store(away) }

// serve runs handler until the test ends, and returns its URL.
func (f *front) serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.away.Load() {
			http.Error(w, "away", http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}), maxRequestBytes))
	t.Cleanup(server.Close)
	return server.URL
}

// run returns the output of a command, and puts that output into the error if it fails.
func run(command *exec.Cmd) ([]byte, error) {
	output, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return output, nil
}

// need fails the test unless a program is on the PATH.
func need(t testing.TB, program, debianPackage string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("%v; install it, for example from the Debian package %s", err, debianPackage)
	}
}
