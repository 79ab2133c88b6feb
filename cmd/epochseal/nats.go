package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/bus"
)

// addNATSFlags adds the flags that say how to reach NATS. absent is what happens without --nats.
func addNATSFlags(command *cobra.Command, o *bus.Options, absent string) {
	flags := command.Flags()
	flags.StringVar(&o.URL, "nats", "", "NATS `URL`, or several with commas between (default: "+absent+")")
	flags.StringVar(&o.CredentialsFile, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&o.User, "nats-user", "", "NATS user `name`")
	flags.StringVar(&o.Password, "nats-password", "", "NATS `password`; prefer EPOCHSEAL_NATS_PASSWORD")
	flags.StringVar(&o.CAFile, "nats-ca", "", "PEM `file` of the authorities that vouch for the NATS servers")
	flags.StringVar(&o.CertFile, "nats-cert", "", "PEM `file` of the client certificate for NATS")
	flags.StringVar(&o.KeyFile, "nats-key", "", "PEM `file` of that certificate's key")
}
