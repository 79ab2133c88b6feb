// Package embedded runs a NATS server inside the process. It is separate from package bus so
// that a program which only connects to NATS does not link the server.
package embedded

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/localserver"
	"github.com/epochseal/epochseal/internal/bus"
)

const (
	serverDiskBytes   = 8 * bus.StreamBytes
	serverMemoryBytes = 64 << 20
	startTimeout      = time.Minute
)

// Server is a NATS server with JetStream in this process.
type Server struct{ server *server.Server }

// Serve starts a server that keeps its data in dir. The server has no authentication, so listen
// must be a loopback address. Port 0 takes any free port.
func Serve(dir, listen string, logger *slog.Logger) (*Server, error) {
	host, portText, err := net.SplitHostPort(listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fault.Usagef("--nats-listen %q: write HOST:PORT, such as %s", listen, bus.DefaultAddress)
	}
	if host = cmp.Or(host, "127.0.0.1"); !localserver.Loopback(host) {
		return nil, fault.Usagef("--nats-listen %s: the embedded server has no authentication, so it listens only on loopback; run a NATS server and name it with --nats", listen)
	}
	s, err := server.NewServer(&server.Options{
		Host: host, Port: cmp.Or(int(port), server.RANDOM_PORT), NoSigs: true,
		JetStream: true, StoreDir: dir, JetStreamMaxStore: serverDiskBytes, JetStreamMaxMemory: serverMemoryBytes,
		// Without this, a power cut could keep a cursor and lose the events before it.
		SyncAlways: true,
	})
	if err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	log := serverLog{logger, make(chan string, 1)}
	s.SetLogger(log, false, false)
	s.Start()
	select {
	case reason := <-log.fatal:
		err = fault.Haltf("embedded NATS: %s; choose another address with --nats-listen, or name a server with --nats", reason)
	default:
		if !s.ReadyForConnections(startTimeout) {
			err = fault.Haltf("embedded NATS did not start; check its folder %s", dir)
		}
	}
	if err != nil {
		s.Shutdown()
		return nil, err
	}
	return &Server{s}, nil
}

// URL returns the server's address for other programs.
func (s *Server) URL() string { return s.server.ClientURL() }

// Options returns the options for connecting from this process, without a socket.
func (s *Server) Options() bus.Options { return bus.Options{URL: s.URL(), InProcess: s.server} }

// Close stops the server.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// serverLog logs the server's warnings and errors. It keeps the first fatal error for Serve.
type serverLog struct {
	logger *slog.Logger
	fatal  chan string
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Warnf(format string, args ...any) {
	l.logger.Debug("embedded NATS: " + fmt.Sprintf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	l.logger.Warn("embedded NATS: " + fmt.Sprintf(format, args...))
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
