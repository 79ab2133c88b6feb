package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/testkit"
)

const nodePassword = "hunter2"

// simulatedNode serves a chain that makes blocks quickly. The URL has no credentials.
func simulatedNode(t *testing.T, name string) (chain *testkit.MultiChain, url string) {
	chain = testkit.NewMultiChain(testkit.MultiChainOptions{Name: name, BlockTime: 10 * time.Millisecond, User: "rpc", Password: nodePassword})
	server := httptest.NewServer(chain)
	t.Cleanup(server.Close)
	return chain, server.URL
}

func onNode(url string, args ...string) []string {
	return append(args, "--ledger", strings.Replace(url, "//", "//rpc:"+nodePassword+"@", 1), "--anchor-rate", "1000")
}

func (c *cli) oneDay(day int) string {
	return c.file("day.ndjson", fmt.Sprintf(`{"station":"a","time":"2024-01-%02dT00:00:00Z","temperature":1}`+"\n", day))
}

func TestSealExitsThreeWithoutItsChainAndAnchorFinishes(t *testing.T) {
	c := newCLI(t)
	chain, url := simulatedNode(t, "first")
	chain.SetFault(testkit.NodeDown)
	r := c.exit(3, onNode(url, "seal", c.oneDay(1), "--anchor-timeout", "200ms", "--log-level", "debug")...).says("Sealed 1 window", "epochseal anchor", url)
	if strings.Contains(r.stdout+r.stderr, nodePassword) {
		t.Errorf("the password is in the output: %s", r.stderr)
	}

	chain.SetFault(testkit.NodeHealthy)
	c.exit(3, "anchor", "--ledger", url).says("refused the credentials")
	conf := c.file("multichain.conf", "rpcuser=rpc\nrpcpassword="+nodePassword+"\n")
	c.ok("anchor", "--ledger", url, "--ledger-conf", conf, "--anchor-rate", "1000").says("files/0: 3 entries anchored", "MultiChain chain first", "2 new transactions")

	if err := os.RemoveAll(filepath.Join(c.dir, "state")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("EPOCHSEAL_LEDGER_USER", "rpc")
	t.Setenv("EPOCHSEAL_LEDGER_PASSWORD", nodePassword)
	type line struct {
		Anchor ledger.Anchor `json:"anchor"`
	}
	anchored, shown := objects[line](c.ok("anchor", "--ledger", url, "--json")), objects[line](c.ok("windows", "--ledger", url, "--json"))
	if anchored[0] != shown[0] || shown[0].Anchor.Ledger != ledger.MultiChain || chain.Stats().Items != 3 {
		t.Errorf("anchor says %+v, windows %+v, and the chain has %d items", anchored, shown, chain.Stats().Items)
	}
}

func TestALedgerThatHangsDoesNotStopSealing(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	c := newCLI(t)
	c.exit(3, "seal", c.oneDay(1), "--ledger", server.URL, "--anchor-timeout", "50ms").says("Sealed 1 window", "has not answered")
}

func TestAPipelineMovesToOneChainOnly(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	chain, first := simulatedNode(t, "first")
	_, second := simulatedNode(t, "second")
	c.ok("seal", c.oneDay(1))
	c.ok("anchor").says("0 new transactions", "no independent trust")
	c.ok(onNode(first, "anchor", "--anchor", "heads")...)
	if chain.Stats().Items != 2 {
		t.Errorf("%d items beside the heads of the log and the register", chain.Stats().Items-2)
	}
	c.exit(2, onNode(second, "seal", c.oneDay(2))...).says("anchored on MultiChain chain first", "not on MultiChain chain second")
	c.exit(2, "seal", c.oneDay(2)).says("not on the local ledger")
	if r := c.ok("windows", "--json").says("Anchors are not shown"); strings.Count(r.stdout, "\n") != 1 {
		t.Errorf("a refused seal wrote: %s", r.stdout)
	}
}

func TestSealRefusesAnArchiveThatIsBehindItsLedger(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	archive, backup := filepath.Join(c.dir, "archive"), filepath.Join(t.TempDir(), "backup")
	c.ok("seal", c.oneDay(1))
	if err := os.CopyFS(backup, os.DirFS(archive)); err != nil {
		t.Fatal(err)
	}
	c.ok("seal", c.oneDay(2))
	for _, older := range []string{backup, filepath.Join(t.TempDir(), "empty")} {
		c.exit(1, "seal", c.oneDay(3), "--archive", older).says("behind the ledger")
	}
	c.exit(1, "anchor", "--archive", backup).says("behind the ledger")
}

func TestAnchorRefusesBadSettings(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.exit(2, "anchor").says("nothing is sealed")
	c.ok("seal", c.oneDay(1))
	for _, args := range [][]string{
		{"--anchor", "some"}, {"--anchor-rate", "0"}, {"--anchor-rate", "NaN"}, {"--anchor-in-flight", "0"}, {"--anchor-confirmations", "0"}, {"--anchor-timeout", "0s"},
		{"--ledger", "localhost:8570"}, {"--ledger", "rpc:" + nodePassword + "@localhost"}, {"--ledger", "ftp://localhost"},
		{"--ledger", c.file("multichain.conf", "")}, {"--ledger-conf", c.file("multichain.conf", "")},
	} {
		if r := c.exit(2, append([]string{"anchor"}, args...)...).says(args[0]); strings.Contains(r.stderr, nodePassword) {
			t.Errorf("the password is in %s", r.stderr)
		}
	}
}
