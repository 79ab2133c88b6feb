// Package web serves the read-only page and its API, and the metrics and health of a process.
// docs/web.md and docs/api.md describe what it serves.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/epochseal/epochseal/internal/app/metrics"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

// DefaultAddress is the address on which `serve` listens by default.
const DefaultAddress = "127.0.0.1:8080"

const (
	maxConnections = 512
	maxHeaderBytes = 32 << 10
	readTimeout    = 10 * time.Second
	// requestTimeout limits the time to compute and send a response. Downloads have streamTimeout.
	requestTimeout  = time.Minute
	idleTimeout     = time.Minute
	shutdownTimeout = 2 * time.Second
)

// Options say where a server listens, and which requests it accepts.
type Options struct {
	// Address is HOST:PORT. An empty host means loopback.
	Address string
	// Token, if set, is required as a bearer token for the API and the metrics.
	Token string
	// Hosts lists further names to accept in the Host header. localhost, IP addresses and the host
	// of Address are always accepted.
	Hosts  []string
	Logger *slog.Logger
}

// Site is what a server serves.
type Site struct {
	Page    *Page // nil for none
	Metrics *metrics.Registry
	// Ready returns nil if the process can do its work now, and otherwise the reason.
	Ready func() error
}

// Server is an HTTP server. Listen binds its port, and Start begins serving.
type Server struct {
	options  Options
	listener net.Listener
	http     *http.Server
	page     *Page
}

// Listen binds the port without serving yet, so that a bad address fails before other work starts.
func Listen(ctx context.Context, o Options) (*Server, error) {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	host, port, err := net.SplitHostPort(o.Address)
	if err != nil {
		return nil, fault.Usagef("--http: write a host and a port, such as %s", DefaultAddress)
	}
	if strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.Usagef("--http-token: use only printable ASCII without spaces, as `openssl rand -hex 32` prints it")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fault.Usagef("--http: %w; choose another address, or port 0 for any that is free", err)
	}
	o.Hosts = append([]string{"localhost", host}, o.Hosts...)
	s := &Server{options: o, listener: netutil.LimitListener(listener, maxConnections)}
	if !s.address().Addr().IsLoopback() && o.Token == "" {
		o.Logger.Warn("anyone who reaches this address can read what it serves; require a token with EPOCHSEAL_HTTP_TOKEN", "address", s.address())
	}
	return s, nil
}

func (s *Server) address() netip.AddrPort { return s.listener.Addr().(*net.TCPAddr).AddrPort() }

// URL returns the address to open in a browser on this machine.
func (s *Server) URL() string {
	if s.address().Addr().IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d/", s.address().Port())
	}
	return "http://" + s.listener.Addr().String() + "/"
}

// Start answers requests until Close.
func (s *Server) Start(site Site) {
	logger := s.options.Logger
	s.page = site.Page
	s.http = &http.Server{
		Handler:        newGuard(s.options).handler(site),
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: readTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	go func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the HTTP server has stopped", "error", err)
		}
	}()
}

// Close waits up to shutdownTimeout for running requests, then frees the port and closes the page.
func (s *Server) Close() {
	if s.http != nil {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if s.http.Shutdown(ctx) != nil {
			s.http.Close()
		}
	}
	s.listener.Close()
	if s.page != nil {
		s.page.Close()
	}
}

// Serve serves the page for a workspace until ctx ends. It calls listening with the page's URL.
func Serve(ctx context.Context, w *workspace.Workspace, o Options, listening func(url string)) error {
	server, err := Listen(ctx, o)
	if err != nil {
		return err
	}
	defer server.Close()
	page, registry := NewPage(PageConfig{Workspace: w}), metrics.NewRegistry()
	page.startPolling()
	registry.WatchArchive(page.archiveMetrics)
	server.Start(Site{Page: page, Metrics: registry, Ready: page.ready})
	listening(server.URL())
	<-ctx.Done()
	return nil
}

// ServeVerdicts serves an auditor's metrics and health checks until stop is called. It serves
// nothing if o.Address is empty. The auditor calls count with each verdict, and failed, unless
// it is nil, with the number of a log's entries that have not passed.
func ServeVerdicts(ctx context.Context, o Options, ready func() error) (count func(messages.Verdict), failed func(format.LogID, int), stop func(), err error) {
	if o.Address == "" {
		return func(messages.Verdict) {}, nil, func() {}, nil
	}
	server, err := Listen(ctx, o)
	if err != nil {
		return nil, nil, nil, err
	}
	registry := metrics.NewRegistry()
	count, failed = registry.WatchVerdicts(), registry.WatchFailures()
	server.Start(Site{Metrics: registry, Ready: ready})
	server.options.Logger.Info("serving the metrics", "url", server.URL()+"metrics")
	return count, failed, server.Close, nil
}
