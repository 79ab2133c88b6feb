package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

// proofs writes a receipt and a bundle for station a's first window, and returns the commands that check them.
func (c *cli) proofs(where ...string) [][]string {
	receipt := c.file("receipt.json", c.ok(append(where, "prove", "--station", "a", "--at", "2024-01-01T00:00Z")...).stdout)
	bundle := c.file("a.bundle", c.ok(append(where, "export", "--format", "bundle", "--station", "a")...).stdout)
	key := c.file("signer.pub", archives.Key(1).Public)
	return [][]string{{"verify-receipt", receipt, "--key", key}, {"verify", bundle, "--key", key}}
}

// history seals a value for station a, and other stations, and anchors the head on a ledger: the
// site's own if on is nil. With items it also files the checkpoints.
func history(t *testing.T, on ledger.Ledger, value string, items bool, others ...string) (*archives.Site, *archives.Log) {
	site := archives.New(t)
	if on != nil {
		site.Ledger = on
	}
	log := site.Log(0).Seal(archives.Reading("a", 0, value))
	for _, station := range others {
		log.Seal(archives.Reading(station, 0, "1"))
	}
	log.Commit()
	if items {
		log.Anchor()
	} else {
		site.Publish(ledger.HeadItem(log.Last().Head))
	}
	return site, log
}

func TestProofsFromForkedLogsOfDifferentSizesNeverBothPass(t *testing.T) {
	t.Parallel()
	for _, items := range []bool{true, false} {
		first, _ := history(t, nil, "1", items)
		where := []string{"--ledger", filepath.Join(first.Dir, "ledger")}
		second, _ := history(t, first.Ledger, "9", items, "b")
		for _, site := range []*archives.Site{first, second} {
			own := &cli{t: t, dir: site.Dir}
			for _, check := range own.proofs("--ledger", t.TempDir()) {
				check = append(check, append(where, "--require-anchored")...)
				newCLI(t).exit(3, check...).says("--archive")
				newCLI(t).exit(1, append(check, "--archive", site.Path(""))...)
				if site == second {
					own.exit(1, check...).says("forked")
				}
			}
		}
	}
}

func TestAnHonestProofPassesBesideLaterHeads(t *testing.T) {
	t.Parallel()
	for items, alone := range map[bool]int{true: 0, false: 3} {
		site, log := history(t, nil, "1", items)
		own := &cli{t: t, dir: site.Dir}
		checks := own.proofs()
		log.Seal(archives.Reading("b", 0, "1")).Commit().Anchor()
		for _, check := range checks {
			check = append(check, "--ledger", filepath.Join(site.Dir, "ledger"))
			newCLI(t).ok(check...).says("1 other signed head", "its tip is block 2")
			check = append(check, "--require-anchored")
			newCLI(t).exit(alone, check...)
			newCLI(t).ok(append(check, "--archive", site.Path(""))...)
			own.ok(check...)
		}
	}
}

func TestNoFlagOfAProofIsIgnored(t *testing.T) {
	t.Parallel()
	site, _ := history(t, nil, "1", true)
	other, _ := history(t, nil, "2", true)
	checks := (&cli{t: t, dir: site.Dir}).proofs()
	c := newCLI(t)
	for _, check := range checks {
		c.exit(2, append(check, "--archive", filepath.Join(t.TempDir(), "typo"))...).says("nothing is sealed")
		c.exit(1, append(check, "--archive", other.Path(""))...).says("forked")
		c.exit(1, append(check, "--pipeline", "fridges")...).says("of pipeline weather, not fridges")
		c.ok(append(check, "--ledger-user", "rpc")...).says("--ledger-user has no effect without --ledger")
	}
	c.ok(append(checks[1], "--brokers", "127.0.0.1:1")...).says("--brokers has no effect without --source")
	c.ok(append(checks[1], "--offline", "--ledger", "nowhere")...).says("--ledger has no effect with --offline")
	c.ok("version", "--archive", "nowhere").says("--archive has no effect on version")

	receipt := string(testenv.Must(os.ReadFile(checks[0][1])))
	for member, value := range map[string]string{"ledger": `"multichain"`, "block": "7", "blockTime": `"2020-01-01T00:00:00Z"`} {
		forged := regexp.MustCompile(`"`+member+`": [^,]*`).ReplaceAllString(receipt, `"`+member+`": `+value)
		c.exit(1, "verify-receipt", c.file("r.json", forged), "--key", checks[0][3], "--ledger", filepath.Join(site.Dir, "ledger")).says("its anchor is said to be")
	}
}

func TestANodeThatIsCutOffPassesAndFailsNothing(t *testing.T) {
	t.Parallel()
	serve := func() (*testkit.MultiChain, ledger.Ledger, []string) {
		chain := testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: time.Hour, Miners: 3})
		server := httptest.NewServer(chain)
		t.Cleanup(server.Close)
		return chain, ledgertest.Prepared(t, chain), []string{"--ledger", server.URL}
	}
	// The auditor's node has the chain's first blocks only.
	chain, operators, current := serve()
	cutOff, auditors, behind := serve()
	backup, _ := history(t, auditors, "1", true)
	site, log := history(t, operators, "1", true)
	chain.Mine()
	cutOff.Mine()
	cutOff.SetMiners(1)
	log.Seal(archives.Reading("a", 1, "2")).Commit().Anchor()
	chain.Mine()

	rolledBack := &cli{t: t, dir: backup.Dir}
	rolledBack.exit(1, append(current, "verify")...).says("rolled back", "its tip is block 3")
	rolledBack.exit(3, append(behind, "verify")...).says("no peers", "its tip is block 2")
	rolledBack.exit(3, append(behind, "audit", "--until-end")...).says("no peers", "its tip is block 2")
	for _, check := range (&cli{t: t, dir: site.Dir}).proofs(current...) {
		newCLI(t).ok(append(check, current...)...)
		newCLI(t).exit(3, append(append(check, behind...), "--require-anchored")...).says("not checked")
	}
	if out := rolledBack.exit(3, append(behind, "verify", "--json")...).stdout; !strings.Contains(out, `"tip":{"height":2,`) || !strings.Contains(out, `"peers":0`) {
		t.Errorf("the summary lacks the tip: %s", out)
	}
}
