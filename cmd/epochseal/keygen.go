package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
)

func (a *app) keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen",
		Short: "Make a signing key",
		Long: `Make an Ed25519 key for signing heads, and print its public half, which auditors pin.
An existing key is never overwritten. seal and run make a key themselves if they need one.`,
		Example: `  epochseal keygen
  epochseal keygen --signing-key /etc/epochseal/signer.key`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			path := a.workspace.SigningKeyPath()
			signer, err := keyfile.Generate(path)
			if err != nil {
				return err
			}
			a.out.Noticef("Keep %s secret, and give auditors %s.", path, keyfile.PublicPath(path))
			a.out.Linef("%s", signer.Public)
			a.out.Object(map[string]string{"publicKey": signer.Public, "publicKeyFile": keyfile.PublicPath(path), "privateKeyFile": path})
			return nil
		},
	}
}
