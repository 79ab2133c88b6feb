package bus_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/bus/embedded"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/messages"
)

var oneEvent = []bus.Message{{Subject: messages.Subject(natstest.Pipeline, messages.KindSealed, "a")}}

func guardedServer(t *testing.T, o *server.Options) (address string) {
	o.Host, o.Port, o.NoSigs, o.JetStream, o.StoreDir, o.AuthTimeout, o.TLSTimeout = "127.0.0.1", server.RANDOM_PORT, true, true, t.TempDir(), 60, 60
	s, err := server.NewServer(o)
	expect.NoError(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(testproc.Timeout) {
		t.Fatal("the server did not start")
	}
	return s.Addr().String()
}

func admitted(t *testing.T, o bus.Options) {
	t.Helper()
	b, err := bus.Connect(o, natstest.Pipeline, natstest.Quiet)
	expect.NoError(t, err)
	defer b.Close()
	testproc.Eventually(t, "an event is stored", func(ctx context.Context) error { return b.Publish(ctx, oneEvent) })
}

func refused(t *testing.T, o bus.Options) {
	t.Helper()
	if _, err := bus.Connect(o, natstest.Pipeline, natstest.Quiet); fault.ClassOf(err) != fault.Usage || strings.Contains(err.Error(), "hush") {
		t.Errorf("%+v: %v", o, err)
	}
}

func TestUserAndPassword(t *testing.T) {
	t.Parallel()
	address := guardedServer(t, &server.Options{Username: "ann", Password: "hush"})
	admitted(t, bus.Options{URL: address, User: "ann", Password: "hush"})
	admitted(t, bus.Options{URL: "nats://ann:hush@" + address})
	for _, url := range []string{address, "nats://bob:hush@" + address, "nats://ann:hush%zz@" + address, "nats://ann:1/hush@" + address, "http://ann:hush@" + address} {
		refused(t, bus.Options{URL: url})
	}
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	files, err := kafkatest.NewCertificates(t.TempDir())
	expect.NoError(t, err)
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: files.ServerFile, KeyFile: files.ServerFile, CaFile: files.CAFile, Verify: true})
	expect.NoError(t, err)
	address := guardedServer(t, &server.Options{TLSConfig: config, TLSVerify: true})
	admitted(t, bus.Options{URL: address, CAFile: files.CAFile, CertFile: files.CertFile, KeyFile: files.KeyFile})
	refused(t, bus.Options{URL: "tls://" + address, CertFile: files.CertFile, KeyFile: files.KeyFile})
	refused(t, bus.Options{URL: address, CAFile: files.CAFile, CertFile: files.CertFile})
	refused(t, bus.Options{URL: natstest.Start(t).Address, CAFile: files.CAFile})
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	pair := func(prefix nkeys.PrefixByte) (nkeys.KeyPair, string) {
		key, err := nkeys.CreatePair(prefix)
		expect.NoError(t, err)
		public, err := key.PublicKey()
		expect.NoError(t, err)
		return key, public
	}
	operator, operatorID := pair(nkeys.PrefixByteOperator)
	resolver := new(server.MemAccResolver)
	newAccount := func(diskBytes int64) (nkeys.KeyPair, string) {
		key, id := pair(nkeys.PrefixByteAccount)
		claims := jwt.NewAccountClaims(id)
		claims.Limits.DiskStorage = diskBytes
		token, err := claims.Encode(operator)
		expect.NoError(t, err)
		expect.NoError(t, resolver.Store(id, token))
		return key, id
	}
	_, system := newAccount(0)
	account, _ := newAccount(jwt.NoLimit)
	user, userID := pair(nkeys.PrefixByteUser)
	token, err := jwt.NewUserClaims(userID).Encode(account)
	expect.NoError(t, err)
	seed, err := user.Seed()
	expect.NoError(t, err)
	content, err := jwt.FormatUserConfig(token, seed)
	expect.NoError(t, err)
	file := filepath.Join(t.TempDir(), "user.creds")
	expect.NoError(t, os.WriteFile(file, content, 0o600))

	address := guardedServer(t, &server.Options{TrustedKeys: []string{operatorID}, AccountResolver: resolver, SystemAccount: system})
	admitted(t, bus.Options{URL: address, CredentialsFile: file})
	refused(t, bus.Options{URL: address})
	refused(t, bus.Options{URL: address, CredentialsFile: file + ".absent"})
}

func TestServerThatComesLaterGetsAStreamWithLimits(t *testing.T) {
	t.Parallel()
	s := natstest.Start(t)
	s.Stop()
	b := s.Connect()
	if err := b.Publish(t.Context(), oneEvent); err == nil || fault.Permanent(err) {
		t.Fatalf("without a server: %v", err)
	}
	s.Resume()
	testproc.Eventually(t, "an event is stored", func(ctx context.Context) error { return b.Publish(ctx, oneEvent) })
	conn, err := nats.Connect(s.Address)
	expect.NoError(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	expect.NoError(t, err)
	stream, err := js.Stream(t.Context(), messages.Stream(natstest.Pipeline))
	expect.NoError(t, err)
	if config := stream.CachedInfo().Config; config.MaxBytes <= 0 || config.MaxAge <= 0 || config.Storage != jetstream.FileStorage {
		t.Errorf("%+v", config)
	}
}

func TestErrorsNameFlagsOnlyInTheCommand(t *testing.T) {
	for want, o := range map[string]bus.Options{
		"--nats-replicas is from 1 to 5":           {Replicas: 6},
		"give --nats-cert and --nats-key together": {CertFile: t.TempDir()},
		"a NATS password needs --nats-user":        {Password: "hush"},
	} {
		o.URL = bus.AnyPort // never dialed, since the options are refused first
		_, err := bus.Connect(o, natstest.Pipeline, natstest.Quiet)
		if err == nil || err.Error() != want || strings.Contains(fault.Public(err).Error(), "--") {
			t.Errorf("got %q, and %q in a library; want %q", err, fault.Public(err), want)
		}
	}
}

func TestEmbeddedServerNamesWhatIsWrongWithItsAddress(t *testing.T) {
	t.Parallel()
	for listen, want := range map[string]string{"0.0.0.0:0": "only on loopback", "4222": "HOST:PORT", natstest.Start(t).Address: "another address"} {
		if _, err := embedded.Serve(t.TempDir(), listen, natstest.Quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", listen, err)
		}
	}
}
