package testkit

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// A real node has 4 threads and a queue of 16.
	maxChainCalls        = 20
	maxChainRequestBytes = 32 << 20
)

var (
	errChainHungUp = errors.New("connection reset by the simulated node")
	// chainOverflow finds strings, and the numbers that may be too large for a double. A real node
	// shows those as text that is not JSON.
	chainOverflow = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[0-9.]+[eE]\+?[0-9]{3,}`)
	chainJSON     = jsontext.AllowDuplicateNames(true)
)

type chainError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type chainRequest struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Chain  string         `json:"chain_name"`
}

// chainReply has status 0 if the connection breaks.
type chainReply struct {
	status int
	body   []byte
}

// ServeHTTP answers one JSON-RPC call.
func (c *MultiChain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := c.serve(r)
	if reply.status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(reply.status)
	_, _ = w.Write(reply.body) // A client that has left needs no reply.
}

// RoundTrip answers one JSON-RPC call without a network, whatever host its URL names.
// As on a real node, a call that its client cancels still takes effect.
func (c *MultiChain) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	replies := make(chan chainReply, 1)
	go func() { replies <- c.serve(r) }()
	select {
	case reply := <-replies:
		if reply.status == 0 {
			return nil, errChainHungUp
		}
		return &http.Response{StatusCode: reply.status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(reply.body)), Request: r}, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func (c *MultiChain) serve(r *http.Request) chainReply {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(io.LimitReader(r.Body, maxChainRequestBytes)) // A truncated body fails to parse below.
		r.Body.Close()
	}
	var request chainRequest
	parseErr := json.Unmarshal(body, &request, chainJSON)
	publishes := strings.HasPrefix(request.Method, "publish")
	fault, full := c.enter(publishes)
	defer c.locked(func(time.Time) { c.calls-- })
	user, password, _ := r.BasicAuth()
	switch {
	case fault == NodeDown:
		return chainReply{}
	case fault == NodeBusy || full:
		return chainReply{http.StatusServiceUnavailable, []byte("Work queue depth exceeded")}
	case c.options.User+c.options.Password != "" && (user != c.options.User || password != c.options.Password):
		return chainReply{status: http.StatusUnauthorized}
	case parseErr != nil:
		return encodeChainReply(jsontext.Value("0"), nil, &chainError{-32700, "Parse error"})
	case fault == NodeStarting:
		return encodeChainReply(jsontext.Value("0"), nil, &chainError{-28, "RPC server started"})
	case request.Chain != "" && request.Chain != c.options.Name:
		return encodeChainReply(jsontext.Value("0"), nil, &chainError{-32600, "Wrong chain name"})
	}
	var params chainParams
	if request.Params != nil && json.Unmarshal(request.Params, &params, chainJSON) != nil {
		return encodeChainReply(jsontext.Value("0"), nil, &chainError{-32600, "Params must be an array"})
	}
	if publishes {
		c.awaitTurn()
	}
	var result any
	var refusal *chainError
	c.locked(func(now time.Time) { result, refusal = c.dispatch(request.Method, params, now) })
	if publishes && fault == NodeLosesReplies {
		return chainReply{}
	}
	return encodeChainReply(request.ID, result, refusal)
}

func (c *MultiChain) enter(publishes bool) (fault MultiChainFault, full bool) {
	c.locked(func(now time.Time) {
		c.calls++
		fault, full, c.stats.PeakCalls = c.fault, c.calls > maxChainCalls, max(c.stats.PeakCalls, c.calls)
		if publishes {
			c.stats.Publishes = append(c.stats.Publishes, now)
		}
	})
	return fault, full
}

func (c *MultiChain) awaitTurn() {
	var wait time.Duration
	c.locked(func(now time.Time) {
		wait = max(0, c.free.Sub(now))
		c.free = now.Add(wait + c.service)
	})
	if wait > 0 {
		c.options.Clock.Sleep(wait)
	}
}

func encodeChainReply(id jsontext.Value, result any, refusal *chainError) chainReply {
	status := http.StatusOK
	if refusal != nil {
		status, result = http.StatusInternalServerError, nil
		switch refusal.Code {
		case -32600:
			status = http.StatusBadRequest
		case -32601:
			status = http.StatusNotFound
		}
	}
	body, err := json.Marshal(struct {
		Result any            `json:"result"`
		Error  *chainError    `json:"error"`
		ID     jsontext.Value `json:"id"`
	}{result, refusal, id}, chainJSON)
	if err != nil {
		panic(err)
	}
	if !bytes.Contains(body, []byte(`{"json":`)) {
		return chainReply{status, body}
	}
	return chainReply{status, chainOverflow.ReplaceAllFunc(body, func(token []byte) []byte {
		if _, err := strconv.ParseFloat(string(token), 64); errors.Is(err, strconv.ErrRange) {
			return []byte("infe+-2147483648")
		}
		return token
	})}
}
