// Package natstest provides a NATS server that tests can stop, start again and read.
package natstest

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/bus/embedded"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/messages"
)

// Pipeline is the pipeline of every Bus that Connect returns.
const Pipeline = "weather"

// Quiet logs nothing.
var Quiet = slog.New(slog.DiscardHandler)

// Server keeps its address and data when it is stopped.
type Server struct {
	Address, Dir string

	t      testing.TB
	server *embedded.Server
}

// Start starts a server that runs until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{Address: "127.0.0.1:" + testproc.FreePort(t), Dir: t.TempDir(), t: t}
	s.Resume()
	t.Cleanup(s.Stop)
	return s
}

// Resume starts a stopped server.
func (s *Server) Resume() {
	s.t.Helper()
	var err error
	s.server, err = embedded.Serve(s.Dir, s.Address, Quiet)
	s.must(err)
}

// Stop stops the server if it runs.
func (s *Server) Stop() {
	if s.server != nil {
		s.server.Close()
		s.server = nil
	}
}

// Connect returns a new connection that lasts until the test ends.
func (s *Server) Connect() *bus.Bus {
	s.t.Helper()
	b, err := bus.Connect(bus.Options{URL: s.Address}, Pipeline, Quiet)
	s.must(err)
	s.t.Cleanup(b.Close)
	return b
}

func (s *Server) must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

// Stored returns the messages of one kind that the stream holds, as any NATS client sees them.
func (s *Server) Stored(kind messages.Kind) (stored []bus.Message) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), testproc.Timeout)
	defer cancel()
	conn, err := nats.Connect(s.Address)
	s.must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	s.must(err)
	consumer, err := js.CreateConsumer(ctx, messages.Stream(Pipeline), jetstream.ConsumerConfig{FilterSubject: messages.Subjects(Pipeline, kind), AckPolicy: jetstream.AckNonePolicy})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	s.must(err)
	for count := int(consumer.CachedInfo().NumPending); len(stored) < count; {
		batch, err := consumer.Fetch(count-len(stored), jetstream.FetchContext(ctx))
		s.must(err)
		for message := range batch.Messages() {
			stored = append(stored, bus.Message{Subject: message.Subject(), Data: message.Data()})
		}
		s.must(batch.Error())
	}
	return stored
}

// Read decodes the stored messages of one kind, and fails the test on a JSON member that T lacks.
func Read[T any](s *Server, kind messages.Kind) []T {
	s.t.Helper()
	stored := s.Stored(kind)
	all := make([]T, len(stored))
	for i, message := range stored {
		s.must(json.Unmarshal(message.Data, &all[i], json.RejectUnknownMembers(true)))
	}
	return all
}
