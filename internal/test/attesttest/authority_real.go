package attesttest

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format/timestamp"
	"github.com/epochseal/epochseal/internal/test/attesttest/mint"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

const openSSLConfig = `[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = signer.pem
signer_key = key.pem
certs = intermediate.pem
signer_digest = sha256
default_policy = 2.999.1
digests = sha256
`

// openSSLReplier answers through openssl ts -reply. OpenSSL has no setting for its clock, so
// faketime puts that back.
func openSSLReplier(t testing.TB, chain mint.Chain, behind time.Duration) replier {
	t.Helper()
	need(t, "openssl", "openssl")
	command := []string{"openssl", "ts", "-reply", "-config", "openssl.cnf", "-queryfile", "request", "-out", "response"}
	if behind > 0 {
		need(t, "faketime", "faketime")
		command = append([]string{"faketime", "-f", fmt.Sprintf("-%.0f", behind.Seconds())}, command...)
	}
	key, err := x509.MarshalPKCS8PrivateKey(chain.Key)
	expect.NoError(t, err)
	dir := folderWith(t, map[string][]byte{
		"openssl.cnf": []byte(openSSLConfig), "serial": []byte("01\n"),
		"signer.pem": mint.PEM(chain.Signer), "intermediate.pem": mint.PEM(chain.Intermediate),
		"key.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	})
	var mu sync.Mutex
	return func(ctx context.Context, request []byte) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		if err := os.WriteFile(filepath.Join(dir, "request"), request, 0o600); err != nil {
			return nil, err
		}
		// A client that leaves must not kill OpenSSL while it rewrites the serial number.
		if err := runIn(context.WithoutCancel(ctx), dir, command...); err != nil {
			return nil, err
		}
		return os.ReadFile(filepath.Join(dir, "response"))
	}
}

// OpenSSLAccepts requires response to be a timestamp for text under the root caPEM, as of its own
// time. Package timestamp always checks that, and if Real is true, openssl ts -verify does too.
func OpenSSLAccepts(t testing.TB, response []byte, text string, caPEM []byte) {
	t.Helper()
	token, err := timestamp.Parse(response, text)
	expect.NoError(t, err)
	authorities, err := timestamp.ParseAuthorities(caPEM)
	expect.NoError(t, err)
	expect.NoError(t, authorities.Verify(token))
	if !Real() {
		return
	}
	need(t, "openssl", "openssl")
	dir := folderWith(t, map[string][]byte{"response": response, "text": []byte(text), "root.pem": caPEM})
	expect.NoError(t, runIn(t.Context(), dir, "openssl", "ts", "-verify", "-in", "response", "-data", "text",
		"-CAfile", "root.pem", "-attime", strconv.FormatInt(token.Time.Unix(), 10)))
}

func folderWith(t testing.TB, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func runIn(ctx context.Context, dir string, words ...string) error {
	ctx, cancel := context.WithTimeout(ctx, testproc.Timeout)
	defer cancel()
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir = dir
	_, err := run(command)
	return err
}
