package bus_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/messages"
)

func acquire(t *testing.T, b *bus.Bus, holder string) (lease *bus.Lease) {
	t.Helper()
	testproc.Eventually(t, holder+" has the lease", func(context.Context) (err error) {
		lease, err = b.Acquire(t.Context(), "work", []byte(holder))
		return err
	})
	return lease
}

func TestOneOfManyGetsALeaseUntilItReleases(t *testing.T) {
	t.Parallel()
	b := natstest.Start(t).Connect()
	acquire(t, b, "first").Release()
	var winners atomic.Int32
	var racers sync.WaitGroup
	var won atomic.Pointer[bus.Lease]
	for i := range 20 {
		racers.Go(func() {
			if lease, err := b.Acquire(t.Context(), "work", fmt.Append(nil, i)); err == nil {
				winners.Add(1)
				won.Store(lease)
			} else if !errors.Is(err, bus.ErrHeld) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if winners.Load() != 1 {
		t.Fatalf("%d winners", winners.Load())
	}
	won.Load().Release()
	if holder, err := b.Holder(t.Context(), "work"); holder != nil || err != nil || won.Load().Held() {
		t.Errorf("after a release the holder is %q, %v", holder, err)
	}
}

// The next two tests take real seconds, since leases expire by the server's clock.
func TestHolderThatCannotRenewStopsBeforeAnotherStarts(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	cutOff := server.Connect()
	old := acquire(t, cutOff, "old")
	cutOff.Close()
	successor := acquire(t, server.Connect(), "new")
	if old.Held() {
		t.Error("both hold the lease")
	}
	<-old.Context().Done()
	old.Release()
	if !errors.Is(context.Cause(old.Context()), bus.ErrLeaseLost) || !successor.Held() {
		t.Errorf("the old lease ended with %v", context.Cause(old.Context()))
	}
}

func TestRenewedLeaseOutlivesItsTerm(t *testing.T) {
	t.Parallel()
	b := natstest.Start(t).Connect()
	lease := acquire(t, b, "first")
	defer lease.Release()
	select {
	case <-lease.Context().Done():
	case <-time.After(7 * time.Second):
	}
	if _, err := b.Acquire(t.Context(), "work", []byte("second")); !lease.Held() || !errors.Is(err, bus.ErrHeld) {
		t.Errorf("held: %t; another gets %v", lease.Held(), err)
	}
}

func TestCursorsSurviveARestartWhateverTheTopic(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	log := format.LogID{Pipeline: natstest.Pipeline, Topic: ".a..b.", Partition: 7}
	expect.NoError(t, server.Connect().SaveCursor(t.Context(), bus.Key("reader", log), bus.Cursor{Next: 5}))
	server.Stop()
	server.Resume()
	b := server.Connect()
	cursor, err := b.LoadCursor(t.Context(), bus.Key("reader", log))
	expect.NoError(t, err)
	logs, err := b.CursorLogs(t.Context(), "reader")
	if cursor.Next != 5 || len(logs) != 1 || logs[0] != log || err != nil {
		t.Errorf("%+v, %v, %v", cursor, logs, err)
	}
}

func TestConsumerGetsAgainWhatItFailedToHandle(t *testing.T) {
	t.Parallel()
	b := natstest.Start(t).Connect()
	expect.NoError(t, b.Publish(t.Context(), []bus.Message{
		{Subject: messages.Subject(natstest.Pipeline, messages.KindVerdict, "a"), Data: []byte("unwanted")},
		{Subject: messages.Subject(natstest.Pipeline, messages.KindSealed, "a"), Data: []byte("wanted")},
	}))
	for _, failure := range []error{errors.ErrUnsupported, nil} {
		testproc.Eventually(t, "the message arrives", func(ctx context.Context) error {
			var got []bus.Message
			err := b.Consumer("reader", messages.KindSealed).Next(ctx, func(batch []bus.Message) error { got = batch; return failure })
			if len(got) != 1 || string(got[0].Data) != "wanted" || !errors.Is(err, failure) {
				return fmt.Errorf("got %s, error %w", got, err)
			}
			return nil
		})
	}
}

func TestALeaseBucketWithAnotherTTLIsRefused(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	conn := testenv.Must(nats.Connect(server.Address))
	defer conn.Close()
	for _, ttl := range []time.Duration{0, time.Second, time.Hour} {
		testenv.Must(testenv.Must(jetstream.New(conn)).CreateOrUpdateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "epochseal_weather_leases", TTL: ttl}))
		_, err := server.Connect().Acquire(t.Context(), "work", []byte("a"))
		expect.Fault(t, err, fault.Usage, "needs a TTL of 6s")
	}
}

func TestAnOldServerIsNamed(t *testing.T) {
	t.Parallel()
	listener := testenv.Must(net.Listen("tcp", bus.AnyPort))
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, `INFO {"version":"2.9.25","headers":true,"max_payload":1048576}`+"\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if lines.Text() == "PING" {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	b := testenv.Must(bus.Connect(bus.Options{URL: "nats://" + listener.Addr().String()}, natstest.Pipeline, natstest.Quiet))
	defer b.Close()
	_, err := b.LoadCursor(t.Context(), "any")
	expect.Fault(t, err, fault.Usage, "2.9.25", "needs 2.10 or later")
}
