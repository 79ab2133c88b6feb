package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard checks the Host header and the bearer token of each request.
type guard struct {
	hosts []string
	token *[sha256.Size]byte // hashed, so that the time of a comparison does not reveal the token's length
}

func newGuard(o Options) guard {
	var g guard
	for _, host := range o.Hosts {
		if host != "" {
			g.hosts = append(g.hosts, hostName(host))
		}
	}
	if o.Token != "" {
		g.token = new(sha256.Sum256([]byte(o.Token)))
	}
	return g
}

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

// allowsHost accepts only configured host names, to prevent DNS rebinding. It accepts any IP
// address, because an address cannot be rebound.
func (g guard) allowsHost(host string) bool {
	name := hostName(host)
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(g.hosts, name)
}

func (g guard) authorized(r *http.Request) bool {
	if g.token == nil {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], g.token[:]) == 1
}

func (g guard) requireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.authorized(r) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="epochseal"`)
			writeError(w, statusErrorf(http.StatusUnauthorized, "send the server's token as `Authorization: Bearer TOKEN`"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// handler returns the router for site. The static files hold no data, so they need no token.
func (g guard) handler(site Site) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/healthz", g.probe(func() error { return nil }))
	mux.Handle("/readyz", g.probe(site.Ready))
	mux.Handle("/metrics", g.requireToken(site.Metrics.Handler()))
	if site.Page != nil {
		mux.Handle("/api/", g.requireToken(site.Page.api()))
		mux.Handle("/", assets())
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !g.allowsHost(r.Host):
			writeError(w, statusErrorf(http.StatusMisdirectedRequest, "this server does not go by that name; if it should, add the name with --http-host"))
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			writeError(w, statusErrorf(http.StatusMethodNotAllowed, "this server only reads; use GET"))
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// probe serves a health check without a token. Only authorized clients see why the check failed.
func (g guard) probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch err := check(); {
		case err == nil:
			fmt.Fprintln(w, "ok")
		case g.authorized(r):
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		default:
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		}
	})
}
