package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
)

func (a *app) keygenCommand() *cobra.Command {
	var auditor, public bool
	var name string
	command := &cobra.Command{
		Use:   "keygen [--public | --auditor [FILE]]",
		Short: "Make a signing key, or an auditor's key",
		Long: `Make an Ed25519 key for signing heads, and print its public half, which auditors pin.
An existing key is never overwritten. seal and run make a key themselves if they need one.

With --public, make nothing, and print the public half of the key that --signing-key names,
wherever that is kept.

With --auditor, make the key with which an auditor cosigns, in FILE or ./auditor.key. It is
used for nothing else, and needs no data folder.`,
		Example: `  epochseal keygen
  epochseal keygen --signing-key /etc/epochseal/signer.key
  epochseal keygen --public --signing-key vault:transit/epochseal@1 > signer.pub
  epochseal keygen --auditor --name audit.example.org`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, files []string) error {
			if auditor {
				a.noteUnused("with --auditor", "signing-key")
				return a.makeAuditorKey(append(files, "auditor.key")[0], name)
			}
			if len(files) > 0 {
				return fault.Usagef("keygen takes a file only with --auditor; name the file of a signing key with --signing-key")
			}
			a.noteUnused("without --auditor", "name")
			if public {
				return a.printPublicKey()
			}
			return a.makeSigningKey()
		},
	}
	flags := command.Flags()
	flags.BoolVar(&auditor, "auditor", false, "make an auditor's key; read from the command line only")
	flags.StringVar(&name, "name", "auditor", "the auditor's `name` in each cosignature")
	flags.BoolVar(&public, "public", false, "print the public half of the signing key, and make none; read from the command line only")
	for _, mode := range []string{"auditor", "public"} {
		flags.Lookup(mode).Annotations = map[string][]string{typedOnly: {"true"}}
	}
	command.MarkFlagsMutuallyExclusive("auditor", "public")
	return command
}

func (a *app) printPublicKey() error {
	signer, err := keyfile.LoadSigner(a.workspace.SigningKeyPath())
	if err == nil {
		a.out.Linef("%s", signer.Public)
		a.out.Object(map[string]string{"publicKey": signer.Public})
	}
	return err
}

func (a *app) makeSigningKey() error {
	path := a.workspace.SigningKeyPath()
	signer, err := keyfile.Generate(path)
	if err == nil {
		a.printNewKey(path, signer.Public, "auditors")
	}
	return err
}

func (a *app) makeAuditorKey(path, name string) error {
	if path == "" {
		return fault.Usagef("the name of the key's file is empty; give one, or leave it out for auditor.key")
	}
	auditor, err := keyfile.GenerateAuditor(path, name)
	if err == nil {
		a.printNewKey(path, auditor.Public, "those who rely on your audits")
	}
	return err
}

func (a *app) printNewKey(path, public, readers string) {
	a.out.Noticef("Keep %s secret, and give %s %s.", path, readers, keyfile.PublicPath(path))
	a.out.Linef("%s", public)
	a.out.Object(map[string]string{"publicKey": public, "publicKeyFile": keyfile.PublicPath(path), "privateKeyFile": path})
}
