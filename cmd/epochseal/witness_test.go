package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/expect"
)

func TestAQuorumOfWitnessesVouchesOnEveryCheck(t *testing.T) {
	t.Parallel()
	c, witnesses, policy := witnessed(t, "north", "south", "west")
	for _, check := range c.everyCheck("--policy", policy, "--key", c.key()) {
		c.exit(1, check...).says("no witness of the policy has cosigned it")
	}

	witnesses[2].SetAway(true)
	sealed := c.ok("seal", c.oneDay(2), "--policy", policy).says("Attested.")
	checked := c.ok("verify", "--policy", policy).says("not every witness told")
	for _, r := range []result{sealed, checked} {
		if strings.Contains(r.stderr, ledger.LocalNotice) {
			t.Errorf("the note on the local ledger is still there: %s", r.stderr)
		}
	}
	if !regexp.MustCompile(`\nTrust: this rests on the operator's pinned key, and on witnesses north and south as of \S+\.\n$`).MatchString(checked.stdout) {
		t.Errorf("the verdict ends otherwise: %s", checked.stdout)
	}
	checks := c.everyCheck("--policy", policy, "--require-anchored")
	for _, check := range checks {
		c.requireTrust("signed witnessed", check...)
	}

	all := c.file("all.txt", strings.Replace(contentOf(t, policy), "enough 2", "enough all", 1))
	for _, check := range c.everyCheck("--policy", all) {
		c.exit(1, check...).says("only ", "cosigned it")
	}
	witnesses[2].SetAway(false)
	c.ok("anchor", "--policy", all)
	c.requireTrust("signed witnessed", "verify", "--policy", all)
}

func TestAWitnessThatIsAwayDelaysNoSealing(t *testing.T) {
	t.Parallel()
	c, witnesses, policy := witnessed(t, "north")
	c.ok("anchor", "--policy", policy)
	witnesses[0].SetAway(true)
	c.exit(3, "seal", c.oneDay(2), "--policy", policy, "--anchor-timeout", "500ms").says("Sealed 1 window", "witness north", "epochseal anchor")
	c.ok("status").says("north", "1 entry behind")

	c.exit(3, "verify", "--policy", policy).says("a rollback would go unnoticed", "--offline")
	offline := []string{"verify", "--policy", policy, "--offline"}
	c.ok(offline...).says("does not vouch for the newest entries", "(for the older entries only)")
	c.requireTrust("signed", offline...)
	c.exit(1, append(offline, "--require-anchored")...)
	c.requireTrust("signed witnessed", append(offline, "--require-anchored", "--to", "2024-01-02")...)
	c.exit(1, append(offline, "--from", "2024-01-02")...).says("vouches for none of this")

	witnesses[0].SetAway(false)
	c.ok("anchor", "--policy", policy)
	c.requireTrust("signed witnessed", "verify", "--policy", policy, "--require-anchored")
}

func TestAWitnessThatRefusesSaysWhatItsOperatorNeeds(t *testing.T) {
	t.Parallel()
	c, _, _ := witnessed(t)
	stranger := attesttest.NewWitness(t, "north")
	policy := c.file("witnesses.txt", stranger.Line()+"quorum north\n")
	c.exit(3, "seal", c.oneDay(2), "--policy", policy).says("Sealed 1 window", "give its operator the origin "+origin, c.witnessKey())
	stranger.Trust(origin, c.witnessKey())
	c.ok("anchor", "--policy", policy)
	expect.Equal(t, "the size that the witness has", stranger.Size(origin), 3)
}

func TestAWitnessExposesAnOldCopyAndAResealedDay(t *testing.T) {
	t.Parallel()
	c, witnesses, policy := witnessed(t, "north")
	c.ok("anchor", "--policy", policy)
	operator := c.clone()
	c.ok("seal", c.excursion(2), "--policy", policy)
	c.ok("seal", c.oneDay(3), "--policy", policy)

	operator.ok("verify", "--key", c.key(), "--require-anchored")
	operator.exit(1, "verify", "--policy", policy).says("rolled back", "witness north has a head of size 4")
	operator.exit(1, "seal", c.oneDay(2), "--policy", policy).says("the archive is behind it", "--continues")

	operator.exit(1, "seal", c.oneDay(3), "--policy", policy).says("witness north", "--continues")
	operator.exit(1, "verify", "--policy", policy).says("history was rewritten")
	operator.exit(1, "verify", "--policy", policy, "--offline", "--require-anchored").says("does not vouch")
	operator.exit(1, "audit", "--until-end", "--policy", policy).says("history was rewritten")
	operator.exit(1, "seal", c.oneDay(4), "--policy", policy).says("has forked")
	expect.Equal(t, "the size that the witness has", witnesses[0].Size(origin), 4)

	genuine := c.attestations(attestation.Witness)[1]
	expect.NoError(t, os.Link(genuine, strings.Replace(genuine, c.dir, operator.dir, 1)))
	operator.exit(1, "verify", "--policy", policy, "--offline").says("cosigned another history")
}

func TestThePolicysLogLineRefusesASecondRegister(t *testing.T) {
	t.Parallel()
	c, witnesses, policy := witnessed(t, "north")
	second := newCLI(t)
	second.ok("seal", c.excursion(1), "--origin", origin+"2", "--signing-key", c.path("keys", "signer.key"))
	witnesses[0].Trust(origin+"2", logLine.FindStringSubmatch(second.ok("status").stdout)[1])
	second.ok("anchor", "--policy", policy, "--signing-key", c.path("keys", "signer.key"))
	for _, check := range second.everyCheck("--policy", policy) {
		second.exit(1, check...).says("no log line of the policy names this register")
	}
}
