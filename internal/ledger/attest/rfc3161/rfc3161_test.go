package rfc3161_test

import (
	"crypto/sha256"
	"errors"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/timestamp"
	"github.com/epochseal/epochseal/internal/ledger/attest/rfc3161"
	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/attesttest/mint"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const head = "example.org/log\n1\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"

func TestStampHoldsUnderItsAuthorityOnly(t *testing.T) {
	for name, c := range map[string]struct {
		authority *attesttest.Authority
		behind    time.Duration
	}{
		"current": {attesttest.NewAuthority(t), 0},
		"expired": {attesttest.NewExpiredAuthority(t), 365 * 24 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			// OpenSSL reads a coarse clock, which can be a little behind.
			earliest := time.Now().Add(-c.behind - 2*time.Second)
			response, err := rfc3161.Stamp(t.Context(), c.authority.URL, head)
			expect.NoError(t, err)
			attesttest.OpenSSLAccepts(t, response, head, c.authority.CAPEM())
			token := testenv.Must(timestamp.Parse(response, head))
			if latest := time.Now().Add(-c.behind); token.Time.Before(earliest) || token.Time.After(latest) {
				t.Errorf("the time is %s; want one from %s to %s", token.Time, earliest, latest)
			}
			others := testenv.Must(timestamp.ParseAuthorities(attesttest.NewAuthority(t).CAPEM()))
			if err := others.Verify(token); !errors.Is(err, timestamp.ErrUnknownAuthority) {
				t.Errorf("under another root: %v", err)
			}
		})
	}
}

func TestStampAfterAnOutage(t *testing.T) {
	authority := attesttest.NewAuthority(t)
	authority.SetAway(true)
	_, err := rfc3161.Stamp(t.Context(), authority.URL, head)
	expect.Fault(t, err, fault.Unfinished, authority.URL, "HTTP 503")
	authority.SetAway(false)
	_, err = rfc3161.Stamp(t.Context(), authority.URL, head)
	expect.NoError(t, err)
}

func TestBadAnswersAreOutages(t *testing.T) {
	chain := mint.NewChain(time.Now())
	signed := func(text string, nonce *big.Int) []byte {
		sum := sha256.Sum256([]byte(text))
		draft := chain.Draft(sum[:], time.Now())
		draft.Nonce = nonce
		return draft.Sign()
	}
	for name, c := range map[string]struct {
		answer []byte
		want   string
	}{
		"replayed":     {signed(head, big.NewInt(7)), "nonce"},
		"no nonce":     {signed(head, nil), "nonce"},
		"another text": {signed("another", nil), "another text"},
		"refused":      {mint.Refusal("no credit"), "no credit"},
		"a web page":   {[]byte("<html>"), "check that the URL"},
		"too long":     {make([]byte, timestamp.MaxBytes+1), "more than 65536 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(c.answer) }))
			defer server.Close()
			response, err := rfc3161.Stamp(t.Context(), strings.Replace(server.URL, "//", "//user:secret@", 1), head)
			expect.Fault(t, err, fault.Unfinished, c.want, server.URL)
			if response != nil || fault.Permanent(err) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %d bytes and %v", len(response), err)
			}
		})
	}
}

func TestURLs(t *testing.T) {
	const good, bad = "https://user:secret@tsa.example/stamp?token=secret", "user:secret@tsa.example"
	expect.NoError(t, rfc3161.CheckURL(good))
	expect.Equal(t, "name", rfc3161.Name(good), "https://tsa.example/stamp")
	expect.Fault(t, rfc3161.CheckURL(bad), fault.Usage, "https://host/path")
	expect.Equal(t, "name", rfc3161.Name(bad), "an invalid URL")
	_, err := rfc3161.Stamp(t.Context(), bad, head)
	expect.Fault(t, err, fault.Usage)
}
