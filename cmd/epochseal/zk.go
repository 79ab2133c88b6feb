package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/zk"
)

// zkFlags are those with which statement hides its figures.
type zkFlags struct {
	zk            bool
	zkKey, reveal string
}

func (f *zkFlags) addZKFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.zk, "zk", false, "prove the claims in zero knowledge, and show no value")
	flags.StringVar(&f.zkKey, "zk-key", "", "with --zk, the `file` NAME.proving from the recipient's zk-setup")
	flags.StringVar(&f.reveal, "reveal", "", "with --zk, a `figure` to show and prove: sum")
	onlyTyped(command, "zk", "reveal")
	completeWith(command, "reveal", "sum")
}

// prover returns nil for a plain statement. Whoever types a flag for zero knowledge never gets one, since it shows what they meant to hide.
func (a *app) prover(f zkFlags) (_ statement.Prover, revealSum bool, _ error) {
	switch {
	case !f.zk && (a.typed["zk-key"] || a.typed["reveal"]):
		return nil, false, fault.Usagef("--zk-key and --reveal are for a zero-knowledge statement; add --zk, or leave them out for one that shows all figures")
	case !f.zk:
		return nil, false, nil
	case a.typed["reveal"] && f.reveal != "sum":
		return nil, false, fault.Usagef("--reveal %q: only sum can be revealed; claim a range with --between, and a gap with --max-gap", f.reveal)
	case f.zkKey == "":
		return nil, false, fault.Usagef("--zk needs --zk-key NAME.proving; the statement's recipient or auditor makes that with `epochseal zk-setup -o NAME`")
	}
	key, err := readZKKey(f.zkKey, zk.ParseProvingKey)
	return key, f.reveal == "sum", err
}

// verifier returns the key at path, if there is one and s needs it.
func (a *app) verifier(path string, s *statement.Statement) (statement.Verifier, error) {
	if s.ZK == nil {
		a.noteUnused(withoutZK, "zk-key")
	}
	if s.ZK == nil || path == "" {
		return nil, nil
	}
	return readZKKey(path, zk.ParseVerifyingKey)
}

const withoutZK = "without a zero-knowledge statement"

func readZKKey[Key any](path string, parse func([]byte) (Key, error)) (key Key, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return key, fault.Usagef("--zk-key: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, zk.MaxKeyBytes))
	if err == nil {
		key, err = parse(data)
	}
	if err != nil {
		return key, fault.Usagef("--zk-key %s: %w", text.Safe(path), err)
	}
	return key, nil
}

func (a *app) zkSetupCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "zk-setup -o NAME",
		Short: "Make the keys for zero-knowledge statements, as their recipient",
		Long: `Write NAME.proving, which goes to whoever makes statements for you, and NAME.verifying, with which you
check them. Neither is secret, and one pair serves for any pipeline, field and period. It takes about a minute.

Whoever runs this could forge proofs for these keys. So run it yourself, or take NAME.verifying from an
auditor whom you trust, and never from the statement's maker.`,
		Example: `  epochseal zk-setup -o utility
  epochseal verify february.json --key signer.pub --auditor auditor.pub --zk-key utility.verifying`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.setUpZK(name) },
	}
	command.Flags().StringVarP(&name, "output", "o", "", "the `name` of the two files, without their endings")
	requireFlags(command, "output")
	onlyTyped(command, "output")
	return command
}

func (a *app) setUpZK(name string) error {
	provingPath, verifyingPath := name+".proving", name+".verifying"
	if info, err := os.Stat(filepath.Dir(provingPath)); err != nil || !info.IsDir() || filepath.Base(provingPath) == ".proving" || name == "-" {
		return fault.Usagef("--output %q: give a name for the files in a folder that exists, as in -o keys/utility", name)
	}
	for _, path := range []string{provingPath, verifyingPath} {
		if _, err := os.Lstat(path); err == nil {
			return fault.Usagef("%s exists, and statements made for it need it; choose another name", text.Safe(path))
		}
	}
	a.out.Noticef("Making the keys, which takes about a minute.")
	proving, verifying, err := zk.Setup()
	if err != nil {
		return err
	}
	if err := cmp.Or(writeResult("--output", provingPath, proving), writeResult("--output", verifyingPath, verifying)); err != nil {
		return err
	}
	id := sha256.Sum256(verifying)
	a.out.Linef("Wrote %s, for whoever makes the statements.\nWrote %s, for whoever checks them. Verdicts call it %x.", text.Safe(provingPath), text.Safe(verifyingPath), id[:8])
	a.out.Object(map[string]string{"kind": "zk-setup", "provingKeyFile": provingPath, "verifyingKeyFile": verifyingPath, "zkKey": hex.EncodeToString(id[:])})
	return nil
}
