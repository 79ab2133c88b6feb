package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestAFlagBeatsAVariableWhichBeatsTheConfigFile(t *testing.T) {
	c := newCLI(t)
	config := c.file("config.yml", "json: true\nsigning-key: "+filepath.Join(c.dir, "file.key")+"\naggregate: [a, b]\n")
	c.ok("keygen", "--config", config).says(`"privateKeyFile"`, "file.key")
	t.Setenv("EPOCHSEAL_CONFIG", config)
	t.Setenv("EPOCHSEAL_SIGNING_KEY", filepath.Join(c.dir, "variable.key"))
	c.ok("keygen").says(`"privateKeyFile"`, "variable.key")
	c.ok("keygen", "--signing-key", filepath.Join(c.dir, "flag.key")).says("flag.key")
}

func TestWrongUsageIsExit2(t *testing.T) {
	c := newCLI(t)
	c.exit(2, "verfy").says("verify")
	c.exit(2, "help", "verfy").says("verify")
	c.exit(2, "completion", "csh").says("csh")
	c.exit(2, "version", "--nope").says("--help")
	c.exit(2, "windows").says("nothing is sealed")
	c.exit(2, "windows", "--pipeline", "../x").says("lower-case")
	c.exit(2, "windows", "--from", "yesterday").says("2024-01-01")
	c.exit(2, "version", "--config", c.file("c.json", `{"signingkey": "x"}`)).says(`"signingkey" is not a setting`)
	c.exit(2, "version", "--config", c.file("c.yml", "json: [1]")).says("line 1")
	t.Setenv("EPOCHSEAL_JSON", "hunter2")
	if r := c.exit(2, "version").says("EPOCHSEAL_JSON"); strings.Contains(r.stderr, "hunter2") {
		t.Error("a variable's value was printed")
	}
	if _, err := os.Stat(c.dir); err == nil {
		t.Error("a refused command made the data folder")
	}
}

func TestEveryCommandHasAnExampleAndCompletes(t *testing.T) {
	t.Parallel()
	for _, command := range newApp(nil, nil, nil).rootCommand().Commands() {
		fromCobra := command.Name() == "help" || command.Name() == "completion"
		if !fromCobra && !strings.Contains(command.Example, "epochseal "+command.Name()) || command.Short == "" {
			t.Errorf("%s lacks help or an example", command.Name())
		}
	}
	c := newCLI(t)
	c.ok("help", "seal").says("epochseal seal --dry-run")
	c.ok("completion", "bash").says("bash completion")
	var stdout sharedBuffer
	execute(t.Context(), []string{cobra.ShellCompRequestCmd, "seal", "--anchor", ""}, nil, &stdout, new(sharedBuffer))
	if !strings.Contains(stdout.String(), "heads") {
		t.Errorf("--anchor completes to %q", stdout.String())
	}
}
