package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/expect"
)

// requireOpenSSLAccepts checks the newest stored token as docs/trust.md says to.
func (c *cli) requireOpenSSLAccepts(authority *attesttest.Authority) {
	c.t.Helper()
	head, tokens := filepath.Join(c.t.TempDir(), "last.head"), c.attestations(attestation.Timestamp)
	c.ok("verify", "--save-head", head)
	text, _, _ := strings.Cut(contentOf(c.t, head), "\n\n")
	attesttest.OpenSSLAccepts(c.t, []byte(contentOf(c.t, tokens[len(tokens)-1])), text+"\n", authority.CAPEM())
}

func TestATimestampVouchesOnEveryCheckUnderItsOwnAuthorityOnly(t *testing.T) {
	t.Parallel()
	c, authority := newCLI(t), attesttest.NewAuthority(t)
	ca, other := c.file("ca.pem", string(authority.CAPEM())), c.file("other.pem", string(attesttest.NewAuthority(t).CAPEM()))
	authority.SetAway(true)
	c.exit(3, "seal", c.oneDay(1), "--tsa", authority.URL, "--anchor-timeout", "500ms").says("Sealed 1 window", "epochseal anchor")
	c.exit(1, "verify", "--tsa-ca", ca).says("there is no timestamp")
	authority.SetAway(false)
	c.ok("anchor", "--tsa", authority.URL).says("Attested.")
	c.requireOpenSSLAccepts(authority)
	for _, check := range c.everyCheck("--key", c.key()) {
		c.requireTrust("signed timestamped", append(check, "--tsa-ca", ca)...)
		c.requireTrust("signed", check...)
		c.exit(1, append(check, "--tsa-ca", other)...).says("does not count")
		c.exit(1, append(check, "--tsa-ca", ca, "--tsa-ca", other)...)
	}
}

func TestATimestampOutlivesItsCertificateAndTheOldestCounts(t *testing.T) {
	t.Parallel()
	c, expired, current := newCLI(t), attesttest.NewExpiredAuthority(t), attesttest.NewAuthority(t)
	c.ok("seal", c.oneDay(1), "--tsa", expired.URL)
	c.requireOpenSSLAccepts(expired)
	c.ok("seal", c.oneDay(2), "--tsa", current.URL)
	verify := []string{"verify", "--require-anchored", "--tsa-ca", c.file("both.pem", string(expired.CAPEM())+string(current.CAPEM()))}
	first, all := c.trust(append(verify, "--to", "2024-01-02")...), c.trust(verify...)
	if days := all.AsOf.Sub(first.AsOf).Hours() / 24; days < 364 {
		t.Errorf("the first day is fixed as of %s, and everything as of %s", first.AsOf, all.AsOf)
	}
}

func TestAForgedOrMismatchedTokenFails(t *testing.T) {
	t.Parallel()
	c, authority := newCLI(t), attesttest.NewAuthority(t)
	c.ok("seal", c.oneDay(1), "--tsa", authority.URL)
	c.ok("seal", c.oneDay(2), "--tsa", authority.URL)
	ca, tokens := c.file("ca.pem", string(authority.CAPEM())), c.attestations(attestation.Timestamp)
	forged := []byte(contentOf(t, tokens[1]))
	forged[len(forged)-1]++
	for _, token := range []string{contentOf(t, tokens[0]), string(forged), ""} {
		expect.NoError(t, os.WriteFile(tokens[1], []byte(token), 0o644))
		c.exit(1, "verify", "--tsa-ca", ca).says("the timestamp does not hold")
		c.exit(1, "verify", "--tsa-ca", ca, "--station", "a").says("the timestamp does not hold")
	}
}
