package endpoint

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
)

const (
	timeout        = 30 * time.Second
	idleTimeout    = time.Minute
	maxHeaderBytes = 64 << 10
	maxShownBytes  = 200
)

// client follows no redirect, so that nothing goes to a host that the user did not name.
var client = &http.Client{
	Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, IdleConnTimeout: idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes, DisableCompression: true,
	},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Answer is a server's response.
type Answer struct {
	Status int
	Body   []byte
}

// Post sends body once, and returns the answer whatever its status. A user and password in the URL
// go as basic authentication. An answer of more than limit bytes is an error if its status is 200,
// and is cut short otherwise.
func (e Endpoint) Post(ctx context.Context, contentType string, body []byte, limit int) (Answer, error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := e.exchange(bounded, contentType, body, limit+1)
	switch {
	case err != nil && ctx.Err() != nil:
		return Answer{}, ctx.Err()
	case err != nil && bounded.Err() != nil:
		return Answer{}, fmt.Errorf("there was no whole answer within %s; check the URL and the network", timeout)
	case err != nil:
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return Answer{}, fmt.Errorf("the request failed (%s); check the URL and the network", e.shown(err.Error()))
	case len(answer.Body) > limit && answer.Status == http.StatusOK:
		return Answer{}, fmt.Errorf("the answer has more than %d bytes; check the URL", limit)
	}
	return answer, nil
}

func (e Endpoint) exchange(ctx context.Context, contentType string, body []byte, limit int) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "epochseal")
	response, err := client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)))
	return Answer{response.StatusCode, answer}, err
}

// Describe returns an answer's status and the start of its text, for a message.
func (e Endpoint) Describe(answer Answer) string {
	status := fmt.Sprintf("HTTP %d", answer.Status)
	if answer.Status/100 == 3 {
		return status + ", a redirect, which is not followed; give the final URL"
	}
	if said := strings.TrimSpace(string(answer.Body)); said != "" {
		return status + ": " + e.shown(said)
	}
	return status
}

// shown makes a server's text short and safe, and removes the credentials that it may repeat.
func (e Endpoint) shown(s string) string {
	secrets := []string{e.url.RawQuery}
	if user := e.url.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)), password)
		if password == "" {
			secrets = append(secrets, user.Username()) // A user without a password is a token.
		}
	}
	for _, secret := range secrets {
		if secret != "" {
			s = strings.ReplaceAll(s, secret, "***")
		}
	}
	if len(s) > maxShownBytes {
		s = s[:maxShownBytes] + "…"
	}
	return text.Safe(s)
}
