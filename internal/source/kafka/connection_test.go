package kafka_test

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func withSASL(mechanism string, password kafka.Secret) kafka.Connection {
	return kafka.Connection{Brokers: []string{broker.SASL}, CAFile: broker.CAFile, SASL: mechanism, User: kafkatest.User, Password: password}
}

func send(t *testing.T, client *kafka.Client, topic string, values ...string) {
	t.Helper()
	producer, err := client.Producer(topic)
	expect.NoError(t, err)
	defer producer.Close()
	for _, value := range values {
		expect.NoError(t, producer.Send(t.Context(), []byte("key"), []byte(value)))
	}
	expect.NoError(t, producer.Flush(t.Context()))
	expect.Equal(t, "stored", producer.Stored(), int64(len(values)))
}

// readAll returns the records of all of a topic's partitions.
func readAll(t *testing.T, client *kafka.Client, topic string) (all []string) {
	t.Helper()
	partitions, err := client.Partitions(t.Context(), topic)
	expect.NoError(t, err)
	for _, partition := range partitions {
		records, _ := drain(t, open(t, client.Source(partition, bounded)))
		all = append(all, records...)
	}
	return all
}

func TestSecureListeners(t *testing.T) {
	t.Parallel()
	fromFile := withSASL("SCRAM-SHA-512", "")
	fromFile.PasswordFile = filepath.Join(t.TempDir(), "password")
	expect.NoError(t, os.WriteFile(fromFile.PasswordFile, []byte(kafkatest.Password+"\n"), 0o600))
	for name, connection := range map[string]kafka.Connection{
		"tls":            {Brokers: []string{broker.TLS}, CAFile: broker.CAFile},
		"mutual-tls":     {Brokers: []string{broker.MutualTLS}, CAFile: broker.CAFile, CertFile: broker.CertFile, KeyFile: broker.KeyFile},
		"plain":          withSASL("plain", kafkatest.Password),
		"scram-sha-256":  withSASL("scram-sha-256", kafkatest.Password),
		"scram-sha-512":  fromFile,
		"token-endpoint": startTokenEndpoint(t, time.Hour).connection(),
		"token-file":     withTokenFile(t, goodToken(time.Hour)),
	} {
		t.Run(name, func(t *testing.T) {
			client, topic := connect(t, connection), "secure-"+newTopic(t, 1).Name
			_, err := client.Admin().CreateTopic(t.Context(), 1, 1, nil, topic)
			expect.NoError(t, err)
			kafkatest.Eventually(t, func() error { return client.Prepare(t.Context(), topic) })
			send(t, client, topic, name)
			expect.Equal(t, "records", readAll(t, client, topic), []string{"0:" + name})
			owner := join(t, client, kafka.Group{Name: topic, Instance: "a", Topics: []string{topic}})
			expect.Becomes(t, "partitions", 1, owner.count)
		})
	}
}

func TestRefusedConnectionsNameTheFix(t *testing.T) {
	t.Parallel()
	const secret = "not-the-password"
	on := func(address string) []string { return []string{address} }
	for name, c := range map[string]struct {
		connection kafka.Connection
		says       string
	}{
		"wrong PLAIN password": {withSASL("plain", secret), "password"},
		"wrong SCRAM password": {withSASL("scram-sha-256", secret), "password"},
		"no password":          {withSASL("plain", ""), "EPOCHSEAL_KAFKA_PASSWORD"},
		"unknown mechanism":    {withSASL("gssapi", secret), "use one of plain, scram-sha-256"},
		"no SASL":              {kafka.Connection{Brokers: on(broker.SASL), CAFile: broker.CAFile}, "--kafka-sasl"},
		"no TLS":               {kafka.Connection{Brokers: on(broker.TLS)}, "--kafka-tls"},
		"unknown authority":    {kafka.Connection{Brokers: on(broker.TLS), TLS: true}, "--kafka-ca"},
		"not an authority":     {kafka.Connection{Brokers: on(broker.TLS), CAFile: broker.KeyFile}, "holds no PEM certificate"},
		"no certificate":       {kafka.Connection{Brokers: on(broker.MutualTLS), CAFile: broker.CAFile}, "--kafka-cert"},
		"no key":               {kafka.Connection{Brokers: on(broker.MutualTLS), CertFile: broker.CertFile}, "both"},
		"password in address":  {kafka.Connection{Brokers: on("user:" + secret + "@" + broker.Plain)}, "host:port"},
		"embedded with TLS":    {kafka.Connection{Dir: t.TempDir(), TLS: true}, "--brokers"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := kafka.Connect(t.Context(), c.connection, nil)
			if err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), secret) {
				t.Fatalf("got %v, want an error with %q and without the password", err, c.says)
			}
		})
	}
}

func TestPasswordIsNeverPrinted(t *testing.T) {
	connection := withSASL("plain", "hunter2")
	var shown strings.Builder
	fmt.Fprintf(&shown, "%v %+v", connection, connection)
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "connection", connection, "password", connection.Password)
	if strings.Contains(shown.String(), "hunter2") {
		t.Fatal(shown.String())
	}
}

func TestTopicsAreChecked(t *testing.T) {
	t.Parallel()
	client := connect(t, plain())
	expect.Fault(t, client.Prepare(t.Context(), "files"), fault.Usage, "sealed files")
	expect.Fault(t, client.Prepare(t.Context(), "../up"), fault.Usage, "letters")
	expect.Fault(t, client.Prepare(t.Context(), "misspelled"), fault.Usage, "misspelled", "does not exist")
	expect.NoError(t, client.RefuseCompacted(t.Context(), newTopic(t, 1).Name))
	expect.Fault(t, client.RefuseCompacted(t.Context(), newTopic(t, 1, "cleanup.policy=compact,delete").Name), fault.Usage, "--allow-compacted")
}

func TestEmbeddedBrokerIsSharedAndKeepsItsData(t *testing.T) {
	t.Parallel()
	guest := kafka.Connection{Dir: t.TempDir()}
	host := kafka.Connection{Dir: guest.Dir, Listen: kafka.AnyPort}
	expect.Equal(t, "has run", kafka.HasEmbedded(guest.Dir), false)

	alone := connect(t, guest)
	expect.NoError(t, alone.Prepare(t.Context(), "weather"))
	send(t, alone, "weather", "a")
	started := make(chan *kafka.Client)
	go func() {
		client, err := kafka.Connect(t.Context(), host, nil) // waits for alone
		if err != nil {
			t.Error(err)
		}
		started <- client
	}()
	send(t, alone, "weather", "b")
	alone.Close()

	offering := <-started
	beside := connect(t, guest)
	expect.Equal(t, "address", beside.Brokers(), offering.Brokers())
	expect.NoError(t, beside.Prepare(t.Context(), "weather"))
	send(t, beside, "weather", "c")
	beside.Close()

	stranger, err := kgo.NewClient(kgo.SeedBrokers(offering.Brokers()...))
	expect.NoError(t, err)
	topics, err := kadm.NewClient(stranger).ListTopics(t.Context())
	stranger.Close()
	expect.NoError(t, err)
	expect.Equal(t, "partitions", len(topics["weather"].Partitions), 3)
	offering.Close()

	// The address that is left behind is not used.
	expect.Equal(t, "records", readAll(t, connect(t, guest), "weather"), []string{"0:a", "1:b", "2:c"})
	expect.Equal(t, "has run", kafka.HasEmbedded(guest.Dir), true)
}

func TestEmbeddedBrokerNeedsAFreeLoopbackPort(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", kafka.AnyPort)
	expect.NoError(t, err)
	defer taken.Close()
	dir := t.TempDir()
	for listen, says := range map[string]string{":0": "loopback", "no port": "loopback", taken.Addr().String(): "another port"} {
		_, err := kafka.Connect(t.Context(), kafka.Connection{Dir: dir, Listen: listen}, nil)
		expect.Fault(t, err, fault.Usage, says)
	}
}

func TestEmbeddedBrokerKeepsOldRecordsBesideACompactedTopic(t *testing.T) {
	t.Parallel()
	address := connect(t, kafka.Connection{Dir: t.TempDir()}).Brokers()[0]
	kafkatest.NewTopic(t, address, 1, "cleanup.policy=compact")
	topic := kafkatest.NewTopic(t, address, 1)
	retention := "none"
	for _, setting := range testenv.Must(topic.Admin.DescribeBrokerConfigs(t.Context(), 0))[0].Configs {
		if setting.Key == "log.retention.ms" {
			retention = setting.MaybeValue()
		}
	}
	expect.Equal(t, "the retention of topics that set none", retention, "-1")
}
