package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

const exampleZKStatement, exampleZKKey = "../../internal/zk/testdata/statement.json", "../../internal/zk/testdata/example.verifying"

func TestAZeroKnowledgeStatementPassesOnlyWithItsKey(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	statement, key := testenv.Must(filepath.Abs(exampleZKStatement)), testenv.Must(filepath.Abs(exampleZKKey))
	c.ok("verify", statement, "--zk-key", key).says("stayed between -25 and 25", "The other figures are hidden", "could forge this proof")
	c.exit(3, "verify", statement).says("not checked", "--zk-key NAME.verifying")
	c.exit(2, "verify", statement, "--zk-key", statement).says("no key for zero-knowledge")
	c.exit(2, "verify", statement, "--zk-key", c.path("absent")).says("no such file")
}

func TestAFlagForZeroKnowledgeNeverGivesAPlainStatement(t *testing.T) {
	t.Parallel()
	c, key := fridge(t, nil), testenv.Must(filepath.Abs(exampleZKKey))
	for says, flags := range map[string][]string{
		"add --zk":                {"--reveal", "sum"},
		"or leave them out":       {"--zk-key", key},
		"needs --zk-key":          {"--zk"},
		"only sum":                {"--zk", "--reveal", "max"},
		"this is a verifying key": {"--zk", "--zk-key", key},
	} {
		c.exit(2, aboutTheFridge(flags...)...).says(says)
	}
	c.exit(2, "zk-setup", "-o", c.path("absent/keys")).says("a folder that exists")
	c.exit(2, "zk-setup", "-o", strings.TrimSuffix(key, ".verifying")).says("exists")

	c.ok("index", "--zk", "temperature").says("can be made in zero knowledge")
	c.ok("index", "--fields", "door").says("of temperature can be made in zero knowledge")
	c.ok("verify", c.state(aboutTheFridge(cold...)...), "--archive", c.path("archive"), "--zk-key", key).says("Minimum 4.5", "--zk-key has no effect")
}

func TestZeroKnowledgeFromTheSetupToTheVerdict(t *testing.T) {
	testenv.ZK(t)
	c, name := fridge(t, map[string]string{"29 12:00": "7.0625"}), filepath.Join(t.TempDir(), "acme")
	newCLI(t).ok("zk-setup", "-o", name)
	hiding := func(flags ...string) []string {
		return aboutTheFridge(append([]string{"--zk", "--zk-key", name + ".proving"}, flags...)...)
	}
	c.exit(2, hiding()...).says("epochseal index --zk temperature")
	c.ok("index", "--zk", "temperature")
	c.exit(2, hiding("--by", "day")...).says("no rows")
	c.exit(2, hiding("--with-records")...).says("hides the records")
	acme := c.newAuditor("acme")
	acme.attest(c)

	path := c.state(hiding(append(cold, "--reveal", "sum")...)...)
	got := c.certificate(path, "--zk-key", name+".verifying", "--auditor", acme.public, "--archive", c.path("archive"))
	expect.Equal(t, "the figures", got.Figures, messages.Figures{Records: 426, Count: 426, Sum: "1919.5625", Mean: "4.506015"})
	expect.Equal(t, "the trust", fmt.Sprint(got.Assurances, got.Recomputed), "[signed audited] true")
	c.exit(1, "verify", path, "--zk-key", testenv.Must(filepath.Abs(exampleZKKey))).says("is for the verifying key")

	// Standard output has the statement and nothing else, such as gnark's log.
	piped := c.ok(hiding(cold...)...)
	outputs := []string{piped.stdout, piped.stderr, c.ok("verify", c.file("piped.json", piped.stdout), "--zk-key", name+".verifying", "--json").stdout}
	for _, flags := range [][]string{{"--json"}, {"--log-level", "debug"}} {
		refused := c.exit(1, hiding(append(flags, "--between", "2,7", "--max-gap", "9m")...)...)
		outputs = append(outputs, refused.stdout, refused.stderr)
	}
	if shown := regexp.MustCompile(`7\.0625|4\.5\b|1919\.|10 minutes|600000|2026-03-29`).FindString(strings.Join(outputs, "\n")); shown != "" {
		t.Errorf("%s is shown in:\n%s", shown, outputs)
	}

	c.ok("seal", c.file("late.csv", "station,time,temperature\nfridge-7,2026-03-29T12:05:00Z,1e-19\n"))
	c.exit(2, hiding()...).says("do not fit a zero-knowledge proof")
	c.ok("verify")
	c.state(hiding("--to", "2026-03-29")...)
}
