// Package endpoint posts to a witness or a timestamp authority. It bounds the time and the size of
// the answer, and keeps credentials and the server's control characters out of messages.
package endpoint

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
)

const maxURLBytes = 2048

// Endpoint is a URL that has been checked.
type Endpoint struct{ url *url.URL }

// Parse checks a URL. Its errors are of the class fault.Usage, and repeat no part of the URL.
func Parse(address string) (Endpoint, error) {
	if len(address) > maxURLBytes {
		return Endpoint{}, fault.Usagef("the URL has more than %d bytes; give a shorter one", maxURLBytes)
	}
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return Endpoint{}, fault.Usagef("the URL is malformed; write it as https://host/path, and percent-encode special characters in a password")
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return Endpoint{}, fault.Usagef("the URL lacks a host, or its scheme is not HTTP; write it as https://host/path or http://host/path")
	case strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.Contains(address, "#"):
		// A password with a bare "/", "?" or "#" ends the host early, and would be shown as part of it.
		return Endpoint{}, fault.Usagef(`the URL has a "#", or an "@" after its host; percent-encode these, and special characters in a password`)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return Endpoint{}, fault.Usagef("the URL's port is out of range; give one from 1 to 65535")
	}
	return Endpoint{u}, nil
}

// Join returns the endpoint with one more element in its path.
func (e Endpoint) Join(element string) Endpoint {
	joined := e.url.JoinPath(element)
	if !strings.HasPrefix(joined.Path, "/") {
		joined.Path = "/" + joined.Path
	}
	return Endpoint{joined}
}

// String returns the URL without its user, password and query.
func (e Endpoint) String() string {
	return text.Safe(e.url.Scheme + "://" + e.url.Host + e.url.EscapedPath())
}
