// Package kafkatest starts Kafka brokers on loopback for tests and benchmarks. It offers Apache
// Kafka, which needs Java and Maven, and kfake with the same kinds of listener.
package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Switch is the environment variable that turns on the tests that need Apache Kafka.
const Switch = "EPOCHSEAL_TEST_KAFKA"

// The account that the SASL listeners know.
const (
	User     = "sealer"
	Password = "generated-for-tests"
)

const startTimeout = 3 * time.Minute

// Options adjust a broker. The zero value gives one plaintext listener.
type Options struct {
	// Secure adds listeners for TLS, mutual TLS and SASL.
	Secure bool
	// Optimize turns on Java's optimizing compiler. The broker starts slower and serves faster.
	Optimize bool
}

// Listeners are the addresses of a broker. Only Plain is set unless Options.Secure is.
type Listeners struct {
	Plain     string
	TLS       string
	MutualTLS string
	SASL      string // over TLS, with PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512
	OAuth     string // over TLS, with OAUTHBEARER for the tokens of Issuer
	Issuer    *Issuer
	Certificates
}

// Apache is one Apache Kafka process in KRaft mode.
type Apache struct {
	Listeners
	dir     string
	java    []string
	process *exec.Cmd
	exited  chan struct{}
}

// StartApache starts Apache Kafka with its data in the empty folder dir, and waits until it
// serves. The caller must call Kill.
func StartApache(ctx context.Context, dir string, options Options) (*Apache, error) {
	classPath, err := kafkaClassPath(ctx)
	if err != nil {
		return nil, err
	}
	a := &Apache{dir: dir, java: javaArguments(classPath, options)}
	if err := a.configure(options); err != nil {
		return nil, err
	}
	format := []string{"kafka.tools.StorageTool", "format", "--cluster-id", "ZXBvY2hzZWFsLXRlc3RzMA", "--config", a.properties()}
	if options.Secure {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, User, Password))
		}
	}
	if output, err := exec.CommandContext(ctx, "java", append(a.java, format...)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("format Kafka's storage, which needs Java 17 or later: %w\n%s", err, output)
	}
	return a, a.Start(ctx)
}

func (a *Apache) properties() string { return filepath.Join(a.dir, "server.properties") }

// Start starts the broker again after Kill, on the same data and ports.
func (a *Apache) Start(ctx context.Context) error {
	log, err := os.Create(filepath.Join(a.dir, "kafka.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := exec.Command("java", append(a.java, "kafka.Kafka", a.properties())...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	DieWithParent(process)
	if err := process.Start(); err != nil {
		return err
	}
	a.process, a.exited = process, exited
	go func() {
		defer close(exited)
		_ = process.Wait() // Either Kill ended it, or its log has the reason.
	}()
	if err := a.await(ctx); err != nil {
		a.Kill()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("start Apache Kafka: %w\n%s", err, output)
	}
	return nil
}

// await returns once the broker lists itself in its metadata. Only then can it lead partitions.
func (a *Apache) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(a.Plain), kgo.RequestRetries(0), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		if brokers, err := kadm.NewClient(client).ListBrokers(ctx); err == nil && len(brokers) > 0 {
			return nil
		}
		select {
		case <-a.exited:
			return errors.New("the process ended")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Kill ends the broker as a crash would, and waits for that.
func (a *Apache) Kill() {
	_ = a.process.Process.Kill() // fails only if it has ended
	<-a.exited
}

// freeAddresses returns n different loopback addresses on which nothing listens just now.
func freeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

func (a *Apache) configure(options Options) error {
	free, err := freeAddresses(5)
	if err != nil {
		return err
	}
	controller := free[0]
	a.Plain = free[1]
	listeners := "PLAIN://" + a.Plain
	properties := []string{commonProperties, "log.dirs=" + filepath.Join(a.dir, "data"), "controller.quorum.voters=1@" + controller}
	if options.Secure {
		if a.Certificates, err = NewCertificates(a.dir); err != nil {
			return err
		}
		a.TLS, a.MutualTLS, a.SASL = free[2], free[3], free[4]
		listeners += ",TLS://" + a.TLS + ",MUTUAL://" + a.MutualTLS + ",SASL://" + a.SASL
		properties = append(properties, fmt.Sprintf(secureProperties, a.ServerFile, a.CAFile, User, Password))

		keys := filepath.Join(a.dir, "jwks.json")
		a.OAuth, a.Issuer = a.SASL, NewIssuer()
		if err := os.WriteFile(keys, a.Issuer.keySet(), 0o600); err != nil {
			return err
		}
		a.java = slices.Clip(append(a.java, "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file:"+keys))
		properties = append(properties, fmt.Sprintf(oauthProperties, "file:"+keys, Audience))
	}
	properties = append(properties, "advertised.listeners="+listeners, "listeners=CONTROLLER://"+controller+","+listeners)
	return os.WriteFile(a.properties(), []byte(strings.Join(properties, "\n")+"\n"), 0o600)
}

const commonProperties = `process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAIN:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
log.retention.ms=-1
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=1048576
num.network.threads=1
num.io.threads=2`

const secureProperties = `ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%s="%s";
listener.name.sasl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;`

// oauthProperties make the broker check each token's signature, audience and expiry, and end a
// session with its token. The validator must be named, since this release's default checks none of them.
const oauthProperties = `listener.name.sasl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
listener.name.sasl.oauthbearer.sasl.server.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler
listener.name.sasl.oauthbearer.connections.max.reauth.ms=3600000
sasl.oauthbearer.jwt.validator.class=org.apache.kafka.common.security.oauthbearer.BrokerJwtValidator
sasl.oauthbearer.jwks.endpoint.url=%s
sasl.oauthbearer.expected.audience=%s
sasl.oauthbearer.clock.skew.seconds=0`
