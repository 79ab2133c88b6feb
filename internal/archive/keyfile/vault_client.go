package keyfile

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/http/httpguts"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
)

const (
	vaultIdleTimeout = 30 * time.Second
	vaultIdleConns   = 16
	maxCABytes       = 1 << 20
	maxReasonRunes   = 300
)

// vaultClient calls Vault's HTTP API. It does not retry, since its callers do.
type vaultClient struct {
	address          *url.URL
	token, namespace string
	http             *http.Client
}

// newVaultClient reads the variables that Vault's own command reads. Its errors leave out their values.
func newVaultClient() (*vaultClient, error) {
	c := &vaultClient{token: strings.TrimSpace(os.Getenv("VAULT_TOKEN")), namespace: strings.TrimSpace(os.Getenv("VAULT_NAMESPACE"))}
	address := strings.TrimSpace(os.Getenv("VAULT_ADDR"))
	var err error
	c.address, err = url.Parse(address)
	switch {
	case address == "":
		return nil, fault.Usagef("the signing key is in Vault, but VAULT_ADDR is not set; set it to Vault's URL")
	case err != nil || c.address.Scheme != "https" && c.address.Scheme != "http" || c.address.Hostname() == "" || strings.ContainsAny(address, "@?#"):
		return nil, fault.Usagef("VAULT_ADDR is not a plain URL; write it as https://HOST:PORT, without credentials or a query")
	case c.token == "":
		return nil, fault.Usagef("the signing key is in Vault, but VAULT_TOKEN is not set; set it to a token that may read the key and sign with it")
	case !httpguts.ValidHeaderFieldValue(c.token + c.namespace):
		return nil, fault.Usagef("VAULT_TOKEN or VAULT_NAMESPACE holds a control character; set each to one line of text")
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, IdleConnTimeout: vaultIdleTimeout, MaxIdleConnsPerHost: vaultIdleConns,
		// A connection goes on being set up after its call has timed out, so it needs a bound of its own.
		TLSHandshakeTimeout: callTimeout, MaxResponseHeaderBytes: maxAnswerBytes,
	}
	if path := os.Getenv("VAULT_CACERT"); path != "" {
		roots, err := loadRoots(path)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	// A redirect would take the token to a server that the operator did not name.
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, nil
}

func loadRoots(path string) (*x509.CertPool, error) {
	certificates, err := readBounded(path, maxCABytes)
	if err != nil {
		return nil, fault.Usagef("VAULT_CACERT: %s; name the PEM file of Vault's certificate authority", err.Error())
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fault.Usagef("VAULT_CACERT: %s holds no certificate; name the PEM file of Vault's certificate authority", path)
	}
	return roots, nil
}

// call posts request to path, or reads path if request is nil. It decodes the answer's data into data.
func (c *vaultClient) call(ctx context.Context, path string, request, data any) error {
	status, body, err := c.exchange(ctx, path, request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.Usagef("the certificate of Vault at %s is not trusted: %s; name its authority in VAULT_CACERT", c.address, c.quote(err.Error()))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("there was no answer in time from Vault at %s; check that it runs and that VAULT_ADDR names it", c.address)
	case err != nil:
		return fmt.Errorf("there was no answer from Vault at %s: %s; check that it runs and that VAULT_ADDR names it", c.address, c.quote(err.Error()))
	case len(body) > maxAnswerBytes:
		return fmt.Errorf("the answer from %s is larger than %d MiB; check that VAULT_ADDR names Vault", c.address, maxAnswerBytes>>20)
	case status != http.StatusOK:
		return c.refusal(path, status, body)
	}
	answer := struct {
		Data any `json:"data"`
	}{data}
	if json.Unmarshal(body, &answer) != nil {
		return fmt.Errorf("the answer from %s is not in Vault's form; check that VAULT_ADDR names Vault", c.address)
	}
	return nil
}

func (c *vaultClient) exchange(ctx context.Context, path string, request any) (status int, body []byte, err error) {
	method := http.MethodGet
	if request != nil {
		method = http.MethodPost
		if body, err = json.Marshal(request); err != nil {
			return 0, nil, err
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, c.address.JoinPath("v1", path).String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("X-Vault-Request", "true")
	r.Header.Set("X-Vault-Token", c.token)
	if c.namespace != "" {
		r.Header.Set("X-Vault-Namespace", c.namespace)
	}
	response, err := c.http.Do(r)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	return response.StatusCode, body, err
}

// refusal explains an answer whose status is not 200.
func (c *vaultClient) refusal(path string, status int, body []byte) error {
	var answer struct {
		Errors []string `json:"errors"`
	}
	what := fmt.Sprintf("the request for %s got status %d from Vault at %s", path, status, c.address)
	if json.Unmarshal(body, &answer) == nil && len(answer.Errors) > 0 {
		what += " (" + c.quote(strings.Join(answer.Errors, "; ")) + ")"
	}
	switch {
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return fault.Usagef("%s; check that VAULT_TOKEN has not expired, and that its policy allows this path", what)
	case status == http.StatusNotFound:
		return fault.Usagef("%s; check the names of the mount and the key, and VAULT_NAMESPACE", what)
	case status == http.StatusBadRequest:
		return fault.Usagef("%s; check the key's settings, and that VAULT_ADDR has the right scheme", what)
	case status/100 == 3:
		return fmt.Errorf("%s; redirects are not followed, so set VAULT_ADDR to the active node or to a load balancer", what)
	}
	return fmt.Errorf("%s; check that Vault is unsealed and healthy", what)
}

// quote makes a server's words fit for a log: one short line, without the token.
func (c *vaultClient) quote(words string) string {
	words = strings.Join(strings.Fields(strings.ReplaceAll(words, c.token, "[token]")), " ")
	return text.Safe(fmt.Sprintf("%.*s", maxReasonRunes, words))
}
