package kafkatest

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"testing"
)

// Suite is the broker that the tests of one package share. It is kfake, or Apache Kafka if the
// variable that Switch names is set.
type Suite struct {
	Listeners
	Apache *Apache // nil on kfake
}

// Run starts the broker, runs the tests and returns their exit status. TestMain calls it.
func (s *Suite) Run(m *testing.M) int {
	status, err := s.run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

func (s *Suite) run(m *testing.M) (int, error) {
	// The tests mostly wait for brokers, so more of them than processors can run at once.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "epochseal-kafka-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if os.Getenv(Switch) != "" {
		if s.Apache, err = StartApache(context.Background(), dir, Options{Secure: true}); err != nil {
			return 0, err
		}
		defer s.Apache.Kill()
		s.Listeners = s.Apache.Listeners
		return m.Run(), nil
	}
	fake, err := StartFake(dir)
	if err != nil {
		return 0, err
	}
	defer fake.Close()
	s.Listeners = fake.Listeners
	return m.Run(), nil
}

// Intercept returns a dial function whose connections call before with the key of each request,
// before they send it. A test can count requests or delay them there.
func Intercept(before func(key int16)) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return interceptedConn{conn, before}, nil
	}
}

type interceptedConn struct {
	net.Conn
	before func(key int16)
}

func (c interceptedConn) Write(request []byte) (int, error) {
	c.before(int16(request[4])<<8 | int16(request[5]))
	return c.Conn.Write(request)
}
