package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// serve returns an endpoint with credentials, all of which contain "hunter".
func serve(t *testing.T, handler http.HandlerFunc) Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return testenv.Must(Parse(strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "?token=hunter3"))
}

func TestRefusedURLsAreNotRepeated(t *testing.T) {
	for address, phrase := range map[string]string{
		"":                                 "lacks a host",
		"hunter.example/path":              "lacks a host",
		"ftp://hunter.example":             "scheme",
		"https://user:hunter@":             "lacks a host",
		"https://user:hunter%@a.example":   "malformed",
		"https://user:hunter/2@a.example":  "malformed",
		"https://user:12/hunter@a.example": "after its host",
		"https://user:12?hunter@a.example": "after its host",
		"https://user:12#hunter@a.example": `"#"`,
		"https://hunter.example:65536":     "port",
		"https://hunter.example/\x1b":      "malformed",
		strings.Repeat("hunter", 400):      "2048 bytes",
	} {
		_, err := Parse(address)
		expect.Fault(t, err, fault.Usage, phrase)
		if strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q repeats the URL", err)
		}
	}
}

func TestJoinedNames(t *testing.T) {
	for address, want := range map[string]string{
		"https://a.example":                   "https://a.example/add",
		"https://a.example/":                  "https://a.example/add",
		"HTTP://u:p@[::1]:80/a%2Fb/?token=12": "http://[::1]:80/a%2Fb/add",
	} {
		expect.Equal(t, address, testenv.Must(Parse(address)).Join("add").String(), want)
	}
}

func TestCredentialsAreSentButNotShown(t *testing.T) {
	e := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintln(w, user, password, r.URL, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), string(testenv.Must(io.ReadAll(r.Body))))
	}).Join("add")
	answer, err := e.Post(t.Context(), "text/plain", []byte("hello"), 1000)
	expect.NoError(t, err)
	expect.Equal(t, "message", e.Describe(answer), "HTTP 401: user *** /add?*** Basic *** text/plain hello")
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	e := serve(t, http.RedirectHandler(elsewhere.String(), http.StatusTemporaryRedirect).ServeHTTP)
	answer, err := e.Post(t.Context(), "text/plain", nil, 1000)
	expect.NoError(t, err)
	expect.Equal(t, "message", e.Describe(answer), "HTTP 307, a redirect, which is not followed; give the final URL")
}

func TestEndlessAnswerIsCutOff(t *testing.T) {
	endless := func(status int) Endpoint {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, "xxxxxxxx")
			}
		})
	}
	_, err := endless(http.StatusOK).Post(t.Context(), "text/plain", nil, 1000)
	expect.Fault(t, err, fault.Unfinished, "more than 1000 bytes")
	e := endless(http.StatusBadGateway)
	answer, err := e.Post(t.Context(), "text/plain", nil, 1000)
	expect.NoError(t, err)
	expect.Equal(t, "message", e.Describe(answer), "HTTP 502: "+strings.Repeat("x", maxShownBytes)+"…")
}

func TestBrokenConnectionShowsNoCredentials(t *testing.T) {
	e := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := e.Post(t.Context(), "text/plain", nil, 1000)
	expect.Fault(t, err, fault.Unfinished, "the request failed")
	if strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "user") {
		t.Errorf("%q shows credentials", err)
	}
}

func TestStalledAnswerEnds(t *testing.T) {
	network := client.Transport
	defer func() { client.Transport = network }()
	synctest.Test(t, func(t *testing.T) {
		client.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func() {
				// A failure here shows as the wrong error from Post.
				_, _ = theirs.Read(make([]byte, 4096))
				_, _ = io.WriteString(theirs, "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf")
			}()
			return ours, nil
		}}
		e := testenv.Must(Parse("http://127.0.0.1"))
		_, err := e.Post(t.Context(), "text/plain", nil, 1000)
		expect.Fault(t, err, fault.Unfinished, "no whole answer within 30s")

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := e.Post(ctx, "text/plain", nil, 1000); !errors.Is(err, context.Canceled) {
			t.Errorf("after the caller gave up: %v", err)
		}
	})
}
