package cluster

import (
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestACertificateMustFitTheAddressAndTheAuthority(t *testing.T) {
	own, other := testenv.Must(kafkatest.NewCertificates(t.TempDir())), testenv.Must(kafkatest.NewCertificates(t.TempDir()))
	fits := func(authority, address string) bool {
		config := testenv.Must(Options{CAFile: authority, CertFile: own.CertFile, KeyFile: own.KeyFile}.mutualTLS())
		return checkCertificate(config, address) == nil
	}
	expect.Equal(t, "its own address", fits(own.CAFile, "127.0.0.1:7946"), true)
	expect.Equal(t, "another name", fits(own.CAFile, "fridges-0.example:7946"), false)
	expect.Equal(t, "another authority", fits(other.CAFile, "127.0.0.1:7946"), false)
}
