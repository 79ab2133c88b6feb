package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/cluster"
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

// addClusterFlags adds the flags that say where a node's events go, and how it joins others.
func addClusterFlags(command *cobra.Command, o *cluster.Options) {
	addNATSFlags(command, &o.NATS, "a server embedded in DIR")
	flags := command.Flags()
	flags.StringVar(&o.NATSListen, "nats-listen", "", "loopback `address` of the embedded NATS server (default "+bus.DefaultAddress+" if it is free, or any free port with --until-end)")
	flags.IntVar(&o.NATS.Replicas, "nats-replicas", 1, "`copies` of the stream and buckets, if this node creates them")
	flags.StringVar(&o.Listen, "cluster-listen", "", "join a cluster, and listen for its other nodes on this `address`")
	flags.StringVar(&o.Advertise, "cluster-advertise", "", "`address` by which other nodes reach this one (default: --cluster-listen)")
	flags.StringVar(&o.CAFile, "cluster-ca", "", "PEM `file` of the authority that vouches for the nodes; required beyond loopback")
	flags.StringVar(&o.CertFile, "cluster-cert", "", "PEM `file` of this node's certificate, as both server and client")
	flags.StringVar(&o.KeyFile, "cluster-key", "", "PEM `file` of that certificate's key")
}
