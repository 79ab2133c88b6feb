package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
)

// keyPair names the files of a signing key.
type keyPair struct{ private, public string }

func (c *cli) newKey() keyPair {
	private := filepath.Join(c.t.TempDir(), "next.key")
	c.ok("keygen", "--signing-key", private)
	return keyPair{private, keyfile.PublicPath(private)}
}

// rotated seals a day under the folder's own key, and a second under the next one. The thief has a copy of the
// folder from before the handover, and so the old key.
func rotated(t *testing.T) (c, thief *cli, next keyPair) {
	c = newCLI(t)
	c.ok("seal", c.oneDay(1))
	thief, next = c.clone(), c.newKey()
	c.ok("rotate-key", "--new-key", next.private).says("Entry 2 of the register hands pipeline weather over")
	c.ok("seal", c.oneDay(2), "--signing-key", next.private)
	return c, thief, next
}

func TestAnyKeyOfTheChainVouchesForAllOfIt(t *testing.T) {
	t.Parallel()
	c, _, second := rotated(t)
	third, acme := c.newKey(), c.newAuditor("acme")
	acme.attest(c)
	for range 2 {
		c.ok("rotate-key", "--signing-key", second.private, "--new-key", third.private).says("Entry 5 ")
	}
	c.remove("state")
	c.ok("seal", c.oneDay(3), "--signing-key", third.private)
	acme.attest(c)
	for _, key := range []string{c.key(), second.public, third.public} {
		for _, check := range c.everyCheck("--key", key, "--auditor", acme.public) {
			c.ok(check...)
		}
		c.ok("audit", "--until-end", "--key", key, "--audit-group", filepath.Base(filepath.Dir(key))).says("passed  a 2024-01-01")
	}
	for _, check := range c.everyCheck("--key", c.newKey().public) {
		c.exit(1, check...).says("wrong key")
	}
}

func TestARetiredKeyNeverReturns(t *testing.T) {
	t.Parallel()
	c, _, next := rotated(t)
	before := archiveFiles(t, c.dir)
	c.exit(2, "seal", c.oneDay(3)).says("retired")
	c.exit(2, "seal", c.oneDay(3), "--replace-key").says("retired")
	c.exit(2, "rotate-key", "--signing-key", next.private, "--new-key", c.path("keys", "signer.key")).says("retired")
	c.exit(2, "rotate-key", "--new-key", c.newKey().private)
	expect.Equal(t, "the archive", archiveFiles(t, c.dir), before)
}

// appendAs signs what the thief has sealed last on top of the log of c, as no writer would.
func (c *cli) appendAs(thief *cli, signer keyfile.Signer) {
	logOf := func(c *cli) archive.Log {
		w := testenv.Must(workspace.OpenExisting(c.t.Context(), workspace.Options{Dir: c.dir}))
		return w.Catalog.Log(format.LogID{Pipeline: "weather", Topic: format.FilesTopic})
	}
	last := func(log archive.Log) *format.Segment {
		return testenv.Must(log.Segment(c.t.Context(), testenv.Must(log.Latest(c.t.Context())).Number))
	}
	before, invented := last(logOf(c)), last(logOf(thief))
	draft := format.Draft{Log: before.Head.Log, Number: before.Number + 1, Before: before.Tree, Entries: invented.Entries, Settled: invented.Head.Settled, Progress: invented.Progress}
	segment := testenv.Must(draft.Sign(signer))
	expect.NoError(c.t, os.MkdirAll(filepath.Dir(c.path("archive", segment.Pack)), 0o755))
	expect.NoError(c.t, os.Link(thief.path("archive", invented.Pack), c.path("archive", segment.Pack)))
	expect.NoError(c.t, os.WriteFile(c.path("archive", draft.Log.SegmentName(draft.Number)), segment.Encode(), 0o644))
}

func TestAThiefCannotAppendToTheArchive(t *testing.T) {
	t.Parallel()
	c, thief, next := rotated(t)
	thief.ok("seal", c.oneDay(2))
	thief.ok("seal", c.excursion(3))
	// The very same segment holds under the current key, so only the key is at fault below.
	control := c.clone()
	control.appendAs(thief, testenv.Must(keyfile.LoadSigner(next.private)))
	control.ok("verify", "--key", next.public).says("3 windows")

	c.appendAs(thief, testenv.Must(keyfile.LoadSigner(c.path("keys", "signer.key"))))
	for _, keys := range [][]string{{"--key", c.key()}, {"--key", next.public}, {"--key", c.key(), "--key", next.public}, nil} {
		for _, check := range [][]string{{"verify"}, {"verify", "--offline", "--from", "2024-01-03"}, {"audit", "--until-end"}} {
			c.exit(1, append(check, keys...)...).says("wrong")
		}
	}
	for range 2 {
		c.refuses("seal", c.oneDay(4), "--signing-key", next.private, "--key", c.key())
		c.refuses("rotate-key", "--signing-key", next.private, "--new-key", c.newKey().private)
		c.remove("state")
	}
}

func TestAThiefsHeadsOnTheLedgerCannotFailAnHonestArchive(t *testing.T) {
	t.Parallel()
	c, thief, next := rotated(t)
	thief.ok("seal", c.excursion(2))
	thief.ok("seal", c.excursion(3))
	for _, filed := range ledgertest.Read(t, local.Open(thief.path("ledger")), "") {
		testenv.Must(local.Open(c.path("ledger")).Publish(t.Context(), []ledger.Item{filed.Item}))
	}
	for _, key := range []string{c.key(), next.public} {
		c.ok("verify", "--key", key, "--require-anchored").says("the key may be stolen")
		c.ok("verify", "--key", key, "--station", "a")
		c.ok("audit", "--until-end", "--key", key)
	}
	c.remove("state")
	c.ok("seal", c.oneDay(3), "--signing-key", next.private)
	c.ok("verify", "--key", next.public, "--require-anchored")
}

func TestAThiefsForkPassesOnlyForSomeoneOfflineWithTheOldKeyAlone(t *testing.T) {
	t.Parallel()
	c, thief, next := rotated(t)
	acme, head := c.newAuditor("acme"), filepath.Join(t.TempDir(), "last.head")
	acme.cosign(c, 0, "--save-head", head)
	thief.ok("seal", c.excursion(2))
	thief.ok("verify", "--offline", "--key", c.key())
	for _, flags := range [][]string{
		{"--key", next.public}, {"--key", c.key(), "--ledger", c.path("ledger")}, {"--key", c.key(), "--head", head}, {"--key", c.key(), "--auditor", acme.public},
	} {
		thief.exit(1, append([]string{"verify"}, flags...)...)
	}
	acme.cosign(thief, 1)

	for _, flags := range [][]string{nil, {"--attested"}} {
		receipt := c.file("receipt.json", thief.ok(append([]string{"prove", "--station", "a", "--at", "2024-01-02T00:00Z"}, flags...)...).stdout)
		elsewhere := newCLI(t)
		elsewhere.ok("verify-receipt", receipt, "--key", c.key())
		elsewhere.exit(1, "verify-receipt", receipt, "--key", next.public)
		elsewhere.exit(1, "verify-receipt", receipt, "--key", c.key(), "--archive", c.path("archive"))
		elsewhere.exit(1, "verify-receipt", receipt, "--key", c.key(), "--ledger", c.path("ledger"))
	}
}

func TestAReplacedKeyHoldsOnlyForThoseWhoPinTheNewOne(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	next := c.newKey()
	c.exit(2, "seal", c.oneDay(2), "--signing-key", next.private)
	c.ok("seal", c.oneDay(2), "--signing-key", next.private, "--replace-key")
	for _, check := range c.everyCheck() {
		c.ok(append(check, "--key", next.public)...)
		c.exit(1, append(check, "--key", c.key())...).says("without the outgoing key's signature")
	}
}

func TestWitnessesFollowAHandoverOnceTheyHaveTheNewKey(t *testing.T) {
	t.Parallel()
	c, witnesses, policy := witnessed(t, "north")
	c.ok("anchor", "--policy", policy)
	next := c.newKey()
	c.exit(3, "rotate-key", "--new-key", next.private, "--policy", policy).says("hands pipeline weather over", c.witnessKey())
	witnesses[0].Trust(origin, c.witnessKey())
	c.ok("seal", c.oneDay(2), "--signing-key", next.private, "--policy", policy)
	for _, check := range c.everyCheck("--policy", policy, "--require-anchored") {
		c.requireTrust("signed witnessed", check...)
	}
}

func TestRotatingStopsARunningNodeAndLosesNothing(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c, next := newCLI(t), newCLI(t).newKey()
	c.ok("produce", c.file("readings.csv", generatedTable), "--timezone", "UTC")
	stop := c.background("run")
	expect.Becomes(t, "the logs that have begun", 3, func() int {
		return len(testenv.Must(filepath.Glob(c.path("archive", "weather", "logs", "*", "*", format.SegmentBase(0)))))
	})
	c.ok("rotate-key", "--new-key", next.private)
	c.awaitStatus("not running")
	stop(2).says("--signing-key")
	c.ok("run", "--until-end", "--signing-key", next.private)
	c.ok("verify", "--source", "--require-anchored", "--key", c.key()).says("3 records")
}

func TestAThiefCannotDenyTheHandoverToAWriter(t *testing.T) {
	t.Parallel()
	c, thief, next := rotated(t)
	thief.ok("seal", c.oneDay(2))
	thief.ok("seal", c.excursion(3))
	old := testenv.Must(keyfile.LoadSigner(c.path("keys", "signer.key")))
	c.appendAs(thief, old)
	store := testenv.Must(workspace.OpenExisting(t.Context(), workspace.Options{Dir: c.dir})).Catalog.Register()
	h := testenv.Must(store.History(t.Context()))
	h.Chain = h.Chain[:1]
	denial := testenv.Must(h.Next(register.Entry{Summary: h.Newest.Entry.Summary}, h.Logs(), time.Now(), register.Signer{Signer: old, Key: h.Key()}))
	expect.NoError(t, os.WriteFile(c.path("archive", register.SegmentName("weather", denial.Index())), denial.Encode(), 0o644))
	c.remove("state")
	c.refuses("seal", c.oneDay(4), "--signing-key", next.private, "--key", c.key())
	c.refuses("seal", c.oneDay(4), "--signing-key", next.private)
}

func TestARetiredKeyStartsNoSuccessor(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c, thief, next := rotated(t)
	successor := []string{"seal", c.oneDay(3), "--pipeline", "second", "--continues", "weather", "--reason", "restored"}
	before := archiveFiles(t, c.dir)
	c.exit(2, successor...).says("has retired this key")
	c.exit(2, append(successor, "--signing-key", c.newKey().private)...).says("sign with that pipeline's key")
	expect.Equal(t, "the archive", archiveFiles(t, c.dir), before)

	honest := c.clone()
	honest.ok(append(successor, "--signing-key", next.private)...)
	honest.exit(1, "verify", "--pipeline", "second", "--key", c.key()).says("pin that key")
	honest.ok("verify", "--pipeline", "second", "--key", next.public)

	thief.ok(successor...)
	expect.NoError(t, os.CopyFS(c.path("archive", "second"), os.DirFS(thief.path("archive", "second"))))
	check := []string{"verify", "--pipeline", "second", "--key", c.key(), "--offline"}
	c.exit(1, check...).says("pipeline weather has retired")
	// Only the operator can do this, to a successor that it had started before the handover.
	c.ok("rotate-key", "--pipeline", "second", "--new-key", next.private)
	c.ok(check...)
}
