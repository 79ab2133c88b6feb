package main

import (
	"bytes"
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestCommandsLogInWithATokenAndSealTopicsByPattern(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	certificates := testenv.Must(kafkatest.NewCertificates(t.TempDir()))
	broker := testenv.Must(kafkatest.StartLoginFake(certificates, "OAUTHBEARER", func(login []byte) bool {
		return bytes.Contains(login, []byte("Bearer generated\x01pool=a\x01"))
	}))
	t.Cleanup(broker.Close)
	expect.NoError(t, broker.CreateTopic("sensors.a", 1, nil))
	with := func(token string, args ...string) []string {
		return append(args, "--brokers", broker.ListenAddrs()[0], "--kafka-ca", certificates.CAFile, "--kafka-sasl", "oauthbearer",
			"--kafka-token-file", c.file("token", token), "--kafka-token-extension", "pool=a")
	}
	readings := c.file("a.csv", "station,time,temperature\na,2024-01-13T00:10:00Z,1.5\na,2024-01-13T02:10:00Z,-999\n")
	c.exit(2, with("stale", "produce", readings, "--topic", "sensors.a")...).says("refused the credentials", "the token is current")
	c.ok(with("generated", "produce", readings, "--topic", "sensors.a")...)
	c.exit(2, with("generated", "run", "--until-end", "--topic-pattern", "sensors")...).says("matches no topic")
	c.ok(with("generated", "run", "--until-end", "--topic-pattern", `sensors\..*`)...).says("sealed 2 windows", "has stopped appearing")
	c.ok(with("generated", "verify", "--source")...).says("read 2 records")
	c.ok(with("generated", "replay")...).says("read 2 records")
	c.ok("status").says("Warning: the aggregated field temperature has stopped appearing in topic sensors.a, at 1 of 1")
}
