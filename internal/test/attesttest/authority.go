package attesttest

import (
	"context"
	"crypto"
	"io"
	"net/http"
	"testing"
	"time"

	tsp "github.com/digitorus/timestamp"

	"github.com/epochseal/epochseal/internal/test/attesttest/mint"
)

// expiredAge is how far the clock of an expired authority lies in the past.
const expiredAge = 365 * 24 * time.Hour

// Authority is an RFC 3161 authority that runs until its test ends. Its tokens hold the signer's
// certificate and an intermediate one, and state no accuracy.
type Authority struct {
	front
	URL  string
	root []byte
}

// replier turns a DER request into a DER response.
type replier func(ctx context.Context, request []byte) ([]byte, error)

// NewAuthority starts an authority with a root certificate of its own.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	return newAuthority(t, 0)
}

// NewExpiredAuthority starts an authority whose clock is 365 days behind. Its certificates held
// then, and have all expired since.
func NewExpiredAuthority(t testing.TB) *Authority {
	t.Helper()
	return newAuthority(t, expiredAge)
}

// CAPEM returns the root certificate.
func (a *Authority) CAPEM() []byte { return a.root }

func newAuthority(t testing.TB, behind time.Duration) *Authority {
	t.Helper()
	chain := mint.NewChain(time.Now().Add(-behind))
	reply := memoryReplier(chain, behind)
	if Real() {
		reply = openSSLReplier(t, chain, behind)
	}
	a := &Authority{root: mint.PEM(chain.Root)}
	a.URL = a.serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		if err != nil || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/timestamp-query" {
			http.Error(w, "an authority takes a POST of application/timestamp-query", http.StatusBadRequest)
			return
		}
		response, err := reply(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/timestamp-reply")
		_, _ = w.Write(response) // The client may have left.
	}))
	return a
}

func memoryReplier(chain mint.Chain, behind time.Duration) replier {
	return func(_ context.Context, der []byte) ([]byte, error) {
		if request, err := tsp.ParseRequest(der); err == nil && request.HashAlgorithm == crypto.SHA256 {
			draft := chain.Draft(request.HashedMessage, time.Now().Add(-behind).Truncate(time.Second))
			draft.Nonce = request.Nonce
			if !request.Certificates {
				draft.Certificates = nil
			}
			return draft.Sign(), nil
		}
		return mint.Refusal("this is not a request for a SHA-256 imprint"), nil
	}
}
