package main

import (
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/attesting"
)

func (a *app) attestCommand() *cobra.Command {
	var wanted requirementFiles
	command := &cobra.Command{
		Use:   "attest FILE",
		Short: "File an auditor's cosignature in the archive",
		Long: `Check the cosignature that an auditor made with verify --cosign, from FILE or from standard input (-),
and store it beside the register's head that it is of. It needs no signing key, works beside a running
pipeline, and is safe to repeat.`,
		Example: `  epochseal attest cosignature.json
  epochseal attest cosignature.json --auditor auditor.pub`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().StringArrayVar(&wanted.auditors, "auditor", nil, "accept only the auditor with this public key `file`; may repeat (default: any)")
	command.RunE = func(command *cobra.Command, args []string) error {
		policy, err := wanted.load()
		if err != nil {
			return err
		}
		data, err := a.readCosignature(args[0])
		if err != nil {
			return err
		}
		w, err := workspace.OpenExisting(command.Context(), a.workspace)
		if err != nil {
			return err
		}
		stored, err := attesting.Inbox{Register: w.Catalog.Register(), Auditors: policy.Auditors}.Store(command.Context(), data)
		if err != nil {
			return err
		}
		a.out.Linef("Stored the cosignature of auditor %s on the register's head of size %d.", text.Safe(stored.Name), stored.Head.Size)
		a.out.Object(map[string]any{"kind": "cosignature", "auditor": stored.Key.Public, "size": stored.Head.Size, "time": stored.Time})
		return nil
	}
	return command
}

func (a *app) readCosignature(path string) ([]byte, error) {
	in := a.stdin
	if path != "-" {
		file, _, err := openEvidence(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	// Editors and PowerShell save text behind a byte order mark, as UTF-8 or UTF-16.
	return io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(encoding.Nop.NewDecoder())), attestation.MaxBytes+1))
}
