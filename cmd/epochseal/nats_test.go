package main

import (
	"slices"
	"testing"

	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/testkit"
)

func TestBoundedRunAnnouncesOrSaysWhyNot(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c, broker, server := newCLI(t), testkit.NewKafka(t, "weather"), natstest.Start(t)
	broker.Produce("weather", "a", `{"station":"a","time":"2024-01-01T00:10:00Z"}`, `{"station":"a","time":"2024-01-01T05:00:00Z"}`, "junk")
	run := []string{"run", "--until-end", "--brokers", broker.Brokers()[0], "--nats", server.Address}

	server.Stop()
	c.exit(3, run...).says("sealed 2 windows", "not all that is sealed is announced")
	c.ok("verify", "--require-anchored")

	server.Resume()
	c.ok(run...)
	for kind, want := range map[messages.Kind]int{messages.KindSealed: 2, messages.KindAnchored: 2, messages.KindRejected: 1} {
		if got := server.Stored(kind); len(got) != want {
			t.Errorf("%d %s events, want %d", len(got), kind, want)
		}
	}
}

func TestClusterSettingsThatCannotWork(t *testing.T) {
	t.Parallel()
	c, server := newCLI(t), natstest.Start(t)
	brokers := "--brokers=" + testkit.NewKafka(t).Brokers()[0]
	shared := []string{"run", brokers, "--nats", server.Address, "--archive", t.TempDir(), "--ledger", t.TempDir(), "--signing-key", "absent.key"}
	for want, args := range map[string][]string{
		"requires mutual TLS":   {"--cluster-listen=0.0.0.0:0"},
		"write HOST:PORT":       {"--cluster-listen=7946"},
		"needs all of":          {"--cluster-listen=127.0.0.1:0", "--cluster-ca=ca.pem"},
		"need --cluster-listen": {"--cluster-ca=ca.pem"},
		"--cluster-advertise":   {"--cluster-listen=127.0.0.1:0", "--cluster-advertise=nowhere"},
		"a bounded run":         {"--cluster-listen=127.0.0.1:0", "--until-end"},
		"not both":              {"--nats-listen=127.0.0.1:0"},
	} {
		c.exit(2, slices.Concat(shared, args)...).says(want)
	}
	c.exit(2, "run", "--cluster-listen=127.0.0.1:0").says("needs --brokers")
	c.exit(2, "run", "--cluster-listen=127.0.0.1:0", brokers, "--nats", server.Address).says("needs --archive")
}
