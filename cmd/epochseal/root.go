package main

import (
	"cmp"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/workspace"
)

// app is what all commands share.
type app struct {
	stdin  io.Reader
	out    *output
	logger *slog.Logger

	// args is the command line, and interactive is set if a person can answer questions.
	args        []string
	interactive bool

	workspace workspace.Options
	sheet     string
	config    string
	logFormat string
	logLevel  string
	profiler  cpuProfile
	// typed has the flags on the command line, as opposed to those from variables or --config.
	typed map[string]bool
	// started is set once the command line has been accepted. Errors before that are usage errors.
	started bool
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	in, isFile := stdin.(*os.File)
	return &app{stdin: stdin, interactive: isFile && isTerminal(in) && isTerminal(stderr), out: &output{stdout: stdout, stderr: stderr}}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "epochseal",
		Short: "Make a sensor stream provable",
		Long: `epochseal cuts sensor records into time windows per station, commits to each window with
a Merkle root, archives the records, and anchors the commitments on a ledger. An auditor with
the public key can then show that no record was changed, dropped or added.

Every flag can also be set as a variable (--signing-key as EPOCHSEAL_SIGNING_KEY) or as a
key in the YAML or JSON file given by --config.

Exit status: 0 fine, 1 evidence does not hold, 2 wrong usage or input, 3 could not finish.`,
		Example: `  epochseal demo
  epochseal seal readings.csv
  epochseal verify --key signer.pub`,
		Version:           buildVersion(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: a.prepare,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.out.stdout)
	root.SetErr(a.out.stderr)

	flags := root.PersistentFlags()
	flags.StringVar(&a.workspace.Dir, "dir", workspace.DefaultDir, "`folder` for the archive, state, keys and local ledger")
	flags.StringVar(&a.workspace.Archive, "archive", "", "archive `location`, a folder or s3:// URL (default DIR/archive)")
	flags.StringVar(&a.workspace.Ledger, "ledger", "", "ledger `location`, a folder or MultiChain's RPC URL (default DIR/ledger)")
	flags.StringVar(&a.workspace.LedgerUser, "ledger-user", "", "MultiChain's RPC `user`, if the URL has none")
	flags.StringVar(&a.workspace.LedgerPassword, "ledger-password", "", "MultiChain's RPC `password`; best given as EPOCHSEAL_LEDGER_PASSWORD")
	flags.StringVar(&a.workspace.LedgerConf, "ledger-conf", "", "multichain.conf `file` that holds the RPC user and password")
	flags.StringVar(&a.workspace.SigningKey, "signing-key", "", "private `key`: a file, ssh-agent:[SHA256:FINGERPRINT] or vault:MOUNT/KEY[@VERSION] (default DIR/keys/signer.key)")
	flags.StringVar(&a.workspace.Pipeline, "pipeline", "", "pipeline `name` (default \""+workspace.DefaultPipeline+"\")")
	flags.StringVar(&a.config, "config", "", "YAML or JSON `file` of settings")
	flags.BoolVar(&a.out.json, "json", false, "print one JSON object per line")
	flags.StringVar(&a.logFormat, "log-format", "text", "`format` of logs: text or json")
	flags.StringVar(&a.logLevel, "log-level", "info", "lowest `level` that is logged: debug, info, warn or error")
	a.profiler.addFlag(flags)
	completeWith(root, "log-format", "text", "json")
	completeWith(root, "log-level", "debug", "info", "warn", "error")

	addGroup(root, "Sealing", a.demoCommand(), a.sealCommand(), a.runCommand(), a.produceCommand(), a.anchorCommand(), a.attestCommand(), a.rotateKeyCommand())
	addGroup(root, "Stating", a.indexCommand(), a.statementCommand(), a.correctCommand(), a.zkSetupCommand())
	addGroup(root, "Auditing", a.verifyCommand(), a.proveCommand(), a.verifyReceiptCommand(), a.replayCommand(), a.auditCommand())
	addGroup(root, "Looking", a.windowsCommand(), a.catCommand(), a.serveCommand(), a.exportCommand(), a.statusCommand())
	addGroup(root, "Keeping", a.compactCommand(), a.expireCommand(), a.eraseCommand())
	root.AddCommand(a.keygenCommand(), a.versionCommand())
	refuseUnknownTopics(root)
	return root
}

// refuseUnknownTopics makes errors of `help nope` and `completion nope`, for which Cobra would
// print its usage and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		}
	}
}

// prepare runs before every command, once its flags are parsed.
func (a *app) prepare(command *cobra.Command, _ []string) (err error) {
	a.typed = map[string]bool{}
	for _, name := range flagNames(command.Flags().Visit) {
		a.typed[name] = true
	}
	if err := cmp.Or(fillFlags(command, &a.config), refuseEmptyFlags(command)); err != nil {
		return err
	}
	// Cobra checks these only later, when their errors would look like failures of the command.
	if err := command.ValidateRequiredFlags(); err != nil {
		return err
	}
	if err := command.ValidateFlagGroups(); err != nil {
		return err
	}
	if err := a.profiler.start(); err != nil {
		return err
	}
	a.logger, err = newLogger(a.out.stderr, a.logFormat, a.logLevel)
	a.started = err == nil
	a.noteUnused("on "+command.Name(), unusedGlobalFlags[command.Name()]...)
	return err
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// completeWith lets the shell complete a flag with fixed values.
func completeWith(command *cobra.Command, flag string, values ...string) {
	if err := command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err)
	}
}

// requireFlags makes a command refuse to run without the flags.
func requireFlags(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		if err := command.MarkFlagRequired(flag); err != nil {
			panic(err)
		}
	}
}
