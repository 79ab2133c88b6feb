package bus

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	serverDiskBytes   = 8 * streamBytes
	serverMemoryBytes = 64 << 20
	serverStart       = time.Minute
)

// Server is a NATS server with JetStream in this process.
type Server struct{ server *server.Server }

// Serve starts a server that keeps its data in dir. It has no authentication, so listen
// must be on loopback; port 0 takes a free one.
func Serve(dir, listen string, logger *slog.Logger) (*Server, error) {
	host, portText, err := net.SplitHostPort(listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fault.Usagef("--nats-listen %q: write HOST:PORT, such as %s", listen, DefaultAddress)
	}
	if host = cmp.Or(host, "127.0.0.1"); !Loopback(host) {
		return nil, fault.Usagef("--nats-listen %s: the embedded server has no authentication, so it listens only on loopback; run a NATS server and name it with --nats", listen)
	}
	s, err := server.NewServer(&server.Options{
		Host: host, Port: cmp.Or(int(port), server.RANDOM_PORT), NoSigs: true,
		JetStream: true, StoreDir: dir, JetStreamMaxStore: serverDiskBytes, JetStreamMaxMemory: serverMemoryBytes,
		// A cursor must never be on disk without the events that it has passed.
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
		if !s.ReadyForConnections(serverStart) {
			err = fault.Haltf("embedded NATS did not start; check its folder %s", dir)
		}
	}
	if err != nil {
		s.Shutdown()
		return nil, err
	}
	return &Server{s}, nil
}

// Loopback reports whether host names this machine alone.
func Loopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// URL returns the server's address for other programs.
func (s *Server) URL() string { return s.server.ClientURL() }

// Options returns how this process reaches the server, which takes no socket.
func (s *Server) Options() Options { return Options{URL: s.URL(), inProcess: s.server} }

// Close stops the server.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// serverLog passes on the server's troubles, and keeps the one that stops it from starting.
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
