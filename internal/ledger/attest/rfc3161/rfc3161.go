// Package rfc3161 asks a timestamp authority, over HTTP, to stamp a head's text.
package rfc3161

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"net/http"

	"github.com/epochseal/epochseal/internal/format/timestamp"
	"github.com/epochseal/epochseal/internal/ledger/attest/endpoint"
)

const nonceBits = 128

// CheckURL reports whether Stamp can use url. Its errors are of the class fault.Usage, and repeat
// no part of url.
func CheckURL(url string) error {
	_, err := endpoint.Parse(url)
	return err
}

// Name returns url without its user, password and query, safe for a terminal.
func Name(url string) string {
	authority, err := endpoint.Parse(url)
	if err != nil {
		return "an invalid URL"
	}
	return authority.String()
}

// Stamp asks once for a timestamp, and returns the DER response. The response has passed
// timestamp.Parse and answers this very request; whether its signer deserves trust is left to the
// verifier. Every error but that of CheckURL is an outage.
func Stamp(ctx context.Context, url, text string) ([]byte, error) {
	authority, err := endpoint.Parse(url)
	if err != nil {
		return nil, err
	}
	response, err := stamp(ctx, authority, text)
	if err != nil {
		return nil, fmt.Errorf("timestamp authority %s: %w", authority, err)
	}
	return response, nil
}

func stamp(ctx context.Context, authority endpoint.Endpoint, text string) ([]byte, error) {
	nonce, err := rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), nonceBits))
	if err != nil {
		return nil, err
	}
	request, err := timestamp.Request(text, nonce)
	if err != nil {
		return nil, err
	}
	answer, err := authority.Post(ctx, "application/timestamp-query", request, timestamp.MaxBytes)
	if err != nil {
		return nil, err
	}
	if answer.Status != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", authority.Describe(answer))
	}
	token, err := timestamp.Parse(answer.Body, text)
	if err != nil {
		return nil, fmt.Errorf("%w; check that the URL is that of a working RFC 3161 service", err)
	}
	if token.Nonce == nil || token.Nonce.Cmp(nonce) != 0 {
		return nil, errors.New("the timestamp lacks this request's nonce, so it may be a replay; check for a cache on the way, or use another authority")
	}
	return answer.Body, nil
}
