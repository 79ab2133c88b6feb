package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/epochseal/epochseal/internal/test/attesttest"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

func TestAnAuditorsCosignatureVouchesOnEveryCheck(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	acme, namesake := c.newAuditor("acme"), c.newAuditor("acme")
	_, file := acme.cosign(c, 0)
	c.exit(2, "attest", file, "--auditor", namesake.public).says("not among the keys")
	c.exit(1, "verify", "--auditor", acme.public).says("no cosignature by that key")
	for range 2 {
		c.ok("attest", file).says("auditor acme")
	}
	for _, check := range c.everyCheck("--key", c.key()) {
		c.requireTrust("signed audited", append(check, "--auditor", acme.public)...)
		c.exit(1, append(check, "--auditor", acme.public, "--auditor", namesake.public)...).says("no cosignature by that key")
	}
	c.ok("audit", "--until-end", "--key", c.key(), "--auditor", acme.public).says("on auditor acme as of")
	c.exit(1, "audit", "--until-end", "--key", c.key(), "--auditor", namesake.public).says("no cosignature by that key")

	plain := c.file("receipt.json", c.ok("prove", "--station", "a", "--at", "2024-01-01T00:00Z").stdout)
	check := []string{"verify-receipt", plain, "--key", c.key(), "--auditor", acme.public}
	c.exit(1, check...).says("--attested")
	c.requireTrust("signed audited", append(check, "--archive", c.path("archive"))...)

	c.ok("seal", c.oneDay(2))
	c.ok("status").says("acme", "1 entry behind")
	c.exit(1, "verify", "--auditor", acme.public, "--require-anchored").says("does not vouch for the newest")
	c.exit(3, "prove", "--station", "a", "--at", "2024-01-02T00:00Z", "--attested")
}

func TestAnAuditorCosignsNoForkAndNothingAfterIt(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	acme, operator := c.newAuditor("acme"), c.clone()
	c.ok("seal", c.excursion(2))
	_, genuine := acme.cosign(c, 0)
	operator.exit(1, "attest", genuine).says("does not reach")

	operator.ok("seal", c.oneDay(2))
	operator.exit(1, "attest", genuine).says("another history")
	operator.ok("seal", c.oneDay(3))
	r, _ := acme.cosign(operator, 1)
	r.says("history was rewritten", "Nothing was cosigned")
	r, _ = acme.cosign(c, 1)
	r.says("this auditor found a failure", "auditor.weather.json")
}

func TestAnAuditorCosignsNothingAfterDamageThatWasMended(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"verify", "audit"} {
		c := newCLI(t)
		c.ok("seal", c.oneDay(1))
		acme := c.newAuditor("acme")
		c.editPacks(`"temperature":1`, `"temperature":2`)
		if command == "verify" {
			acme.cosign(c, 1)
		} else {
			c.exit(1, "audit", "--until-end", "--key", acme.pinned, "--cosign", acme.key)
		}
		c.editPacks(`"temperature":2`, `"temperature":1`)
		c.ok("verify")
		acme.cosign(c, 1)
		c.exit(1, "audit", "--until-end", "--audit-group", "fresh", "--key", acme.pinned, "--cosign", acme.key).says("this auditor found a failure")
	}
}

func TestThePipelineStoresTheCosignatureThatAnAuditorPublishes(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("produce", c.file("readings.csv", generatedTable), "--timezone", "UTC")
	c.ok("run", "--until-end")
	acme, unwanted := c.newAuditor("acme"), c.newAuditor("unwanted")
	stop := c.background("run", "--auditor", acme.public)
	c.awaitStatus("sealing")
	for _, a := range []auditor{unwanted, acme} {
		c.ok("audit", "--until-end", "--key", a.pinned, "--cosign", a.key).says("Cosigned")
	}
	c.awaitStatus("acme")
	stop(0)
	c.requireTrust("signed audited", "verify", "--auditor", acme.public, "--require-anchored")
	c.exit(1, "verify", "--auditor", unwanted.public)
}

func TestAnAuditThatWithholdsItsCosignatureNeverEndsWithZero(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	entry := objects[removalLine](c.ok("expire", "--json", "--before", "2024-02-01", "--reason", "kept for long enough"))[0].Entries[0]
	acme, advice := c.newAuditor("acme"), fmt.Sprint("--accept-removal ", entry)
	audit := []string{"audit", "--key", acme.pinned, "--cosign", acme.key, "--nats", testkit.NewNATS(t).URL()}
	c.exit(3, append(audit, "--until-end")...).says("nothing was cosigned", advice)

	// stopAt stops an audit that follows the pipeline as soon as it says a phrase.
	stopAt := func(phrase string, flags ...string) (status int) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		var stderr sharedBuffer
		status = execute(ctx, slices.Concat([]string{"--dir", c.dir}, audit, flags), strings.NewReader(""), io.Discard, io.MultiWriter(&stderr, onWrite(func() {
			if strings.Contains(stderr.String(), phrase) {
				stop()
			}
		})))
		result{t, status, "", stderr.String()}.says(phrase, "in this run of group")
		return status
	}
	expect.Equal(t, "the exit status while it waits", stopAt(advice), 3)
	expect.Equal(t, "the exit status once it is told", stopAt("Cosigned", strings.Fields(advice)...), 0)
}

func TestAKeptHeadExposesAResealedDay(t *testing.T) {
	t.Parallel()
	c, head := newCLI(t), filepath.Join(t.TempDir(), "last.head")
	c.ok("seal", c.oneDay(1))
	operator := c.clone()
	c.ok("seal", c.excursion(2))
	c.ok("verify", "--save-head", head)
	kept, flags := contentOf(t, head), []string{"--key", c.key(), "--head", head}

	c.ok("seal", c.oneDay(3))
	c.ok(append([]string{"verify"}, flags...)...)
	for _, check := range c.attestedProofs("--head", head) {
		c.ok(append(check, flags...)...)
	}

	operator.exit(1, "verify", "--head", head).says("rolled back")
	operator.ok("seal", c.oneDay(2))
	operator.ok("seal", c.oneDay(3))
	for _, check := range append(operator.everyCheck(flags...), append([]string{"audit", "--until-end"}, flags...)) {
		operator.exit(1, check...)
	}
	operator.exit(1, "verify", "--head", head, "--save-head", head).says("history was rewritten")
	expect.Equal(t, "the kept head", contentOf(t, head), kept)
}

func TestTrustFilesAreTakenAsPeopleSaveThemAndNeverIgnored(t *testing.T) {
	t.Parallel()
	c, _, policy := witnessed(t, "north")
	authority, acme, head := attesttest.NewAuthority(t), c.newAuditor("acme"), filepath.Join(t.TempDir(), "last.head")
	c.ok("anchor", "--policy", policy, "--tsa", authority.URL)
	_, cosignature := acme.cosign(c, 0, "--save-head", head)
	files := map[string]string{"--policy": policy, "--tsa-ca": c.file("ca.pem", string(authority.CAPEM())), "--auditor": acme.public, "--head": head}
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		resave := func(path string) string {
			return c.file("saved.txt", testenv.Must(saved.NewEncoder().String(strings.ReplaceAll(contentOf(t, path), "\n", "\r\n"))))
		}
		c.ok("attest", resave(cosignature))
		verify := []string{"verify"}
		for flag, path := range files {
			verify = append(verify, flag, resave(path))
		}
		c.requireTrust("signed witnessed timestamped audited", verify...)
	}
	for flag := range files {
		for _, path := range []string{"", c.file("empty", ""), c.file("blank", " \n"), c.file("comment", "# nothing\n"), c.key(), c.path("absent")} {
			c.exit(2, "verify", flag, path)
		}
	}
}

func TestAnAuditorCosignsNoSecondHistoryUnderAnotherName(t *testing.T) {
	t.Parallel()
	c, renamed := newCLI(t), newCLI(t)
	c.ok("seal", c.excursion(1), "--origin", origin)
	acme := c.newAuditor("acme")
	acme.cosign(c, 0)
	renamed.ok("seal", c.oneDay(1), "--origin", origin, "--pipeline", "weathor", "--signing-key", c.path("keys", "signer.key"))
	r, _ := acme.cosign(renamed, 2)
	r.says("has cosigned pipeline weather")
	r, _ = acme.cosign(renamed, 1, "--pipeline", "weathor")
	r.says("second history")

	c.ok("seal", c.oneDay(1), "--pipeline", "other")
	acme.cosign(c, 0, "--pipeline", "other")
}

func TestAnAuditorsSlipsCostNothing(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	acme := c.newAuditor("acme")
	acme.cosign(c, 2, "--save-head", acme.pinned)
	acme.cosign(c, 2, "-o", acme.key)
	auditor{key: acme.key, pinned: c.newKey().public}.cosign(c, 1)
	acme.cosign(c, 0)
}

// The span in a segment's header is not signed, and a filtered run would skip the segment on its word.
func TestNobodyVouchesForAFilteredRunThatMissedAHiddenRevision(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.oneDay(1))
	c.ok("seal", c.excursion(1))
	acme := c.newAuditor("acme")
	acme.attest(c)
	filtered := []string{"verify", "--offline", "--to", "2024-01-02", "--auditor", acme.public}
	c.ok(filtered...).says("1 amendment")
	segments := testenv.Must(filepath.Glob(c.path("archive", "weather", "logs", "files", "0", "*")))
	hidden := segments[len(segments)-1]
	header, rest, _ := strings.Cut(contentOf(t, hidden), "\n")
	expect.NoError(t, os.WriteFile(hidden, []byte(strings.ReplaceAll(header, "2024-", "2025-")+"\n"+rest), 0o644))
	c.exit(1, filtered...).says("altered")
}
