package multichain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/ledger"
)

const (
	callTimeout   = 30 * time.Second
	maxReplyBytes = 64 << 20
	// The node closes a connection after 30 idle seconds. The client closes it sooner, because a
	// publish on a closing connection has an unknown outcome.
	idleTimeout = 20 * time.Second
)

// The node's error codes that call for a reaction.
const (
	codeWalletLocked  = -13
	codeWarmingUp     = -28
	codeNotSubscribed = -703
	codeNoPermission  = -704
	codeExists        = -705
	codeNoStream      = -708
)

var errReplyTooLarge = errors.New("its reply is larger than 64 MiB")

// lenient lets a page be read whatever JSON a stranger has published on it.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

type request struct {
	ID     int    `json:"id"`
	Method string `json:"method"`
	Params []any  `json:"params"`
	// Chain makes the node refuse if another chain has taken its address.
	Chain string `json:"chain_name,omitempty"`
}

// rpcError is a refusal by the node.
type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string {
	return fmt.Sprintf("%s (code %d)", text.Safe(fmt.Sprintf("%.200s", e.Message)), e.Code)
}

func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*rpcError](err)
	return ok && e.Code == code
}

func newHTTPClient(transport http.RoundTripper) *http.Client {
	if transport == nil {
		transport = &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: 64}
	}
	// A redirect would take the credentials somewhere that the user did not name.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// call makes one call, and decodes its result into result unless that is nil.
func (c *Client) call(ctx context.Context, result any, method string, params ...any) error {
	status, body, err := c.post(ctx, method, params)
	if err == nil {
		err = decodeReply(status, body, result)
	}
	if err != nil {
		return fmt.Errorf("MultiChain at %s: %s: %w", c.url, method, err)
	}
	return nil
}

func (c *Client) post(ctx context.Context, method string, params []any) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	call := request{ID: 1, Method: method, Params: params}
	if method == "publishmulti" {
		call.Chain = c.chain.Load().name
	}
	if body, err = json.Marshal(call); err != nil {
		return 0, nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	if c.user != "" || c.password != "" {
		post.SetBasicAuth(c.user, c.password)
	}
	response, err := c.http.Do(post)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1)); len(body) > maxReplyBytes {
		err = errReplyTooLarge
	}
	return response.StatusCode, body, err
}

// decodeReply does not match ids, since some of the node's errors carry the wrong one.
func decodeReply(status int, body []byte, result any) error {
	switch status {
	case http.StatusUnauthorized:
		return fault.Usagef("the node refused the credentials; give its rpcuser and rpcpassword in the URL%s",
			fault.CommandOnly(", in EPOCHSEAL_LEDGER_USER and EPOCHSEAL_LEDGER_PASSWORD, or with --ledger-conf multichain.conf"))
	case http.StatusForbidden:
		return fault.Haltf("the node refuses this host; add it to rpcallowip in multichain.conf")
	case http.StatusServiceUnavailable:
		return fmt.Errorf("%w (HTTP 503)", ledger.ErrBusy)
	}
	// The node's own errors come with status 400, 404 or 500.
	var reply struct {
		Result jsontext.Value `json:"result"`
		Error  *rpcError      `json:"error"`
	}
	malformed := json.Unmarshal(body, &reply, lenient)
	if malformed != nil {
		malformed = json.Unmarshal(withoutJSONData(body), &reply, lenient)
	}
	if malformed != nil || reply.Error == nil && (status != http.StatusOK || reply.Result == nil) {
		return fmt.Errorf("the reply (HTTP %d) is not JSON-RPC; check that the URL has the node's RPC port", status)
	}
	switch {
	case reply.Error != nil && reply.Error.Code == codeWarmingUp:
		return fmt.Errorf("the node is still starting: %w", reply.Error)
	case reply.Error != nil:
		return reply.Error
	case result == nil:
		return nil
	case reply.Result.Kind() == 'n':
		return errors.New("the reply has no result")
	}
	return json.Unmarshal(reply.Result, result, lenient)
}
