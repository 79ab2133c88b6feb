package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/source/kafka"
)

// addKafkaFlags adds the flags that say how to reach Kafka. The result gives the connection
// once flags are parsed.
func (a *app) addKafkaFlags(command *cobra.Command) func() kafka.Connection {
	var c kafka.Connection
	flags := command.Flags()
	flags.StringSliceVar(&c.Brokers, "brokers", nil, "Kafka brokers as `host:port` (default: the broker embedded in DIR)")
	flags.BoolVar(&c.TLS, "kafka-tls", false, "reach Kafka over TLS; --kafka-ca and --kafka-cert imply it")
	flags.StringVar(&c.CAFile, "kafka-ca", "", "PEM `file` of the authority that vouches for the brokers (default: the system's)")
	flags.StringVar(&c.CertFile, "kafka-cert", "", "PEM `file` of the client certificate for mutual TLS")
	flags.StringVar(&c.KeyFile, "kafka-key", "", "PEM `file` of that certificate's key")
	flags.StringVar(&c.SASL, "kafka-sasl", "", "SASL `mechanism`: plain, scram-sha-256 or scram-sha-512")
	flags.StringVar(&c.User, "kafka-user", "", "SASL `user`")
	flags.StringVar((*string)(&c.Password), "kafka-password", "", "SASL `password`; best given as EPOCHSEAL_KAFKA_PASSWORD")
	flags.StringVar(&c.PasswordFile, "kafka-password-file", "", "`file` that holds the SASL password")
	completeWith(command, "kafka-sasl", "plain", "scram-sha-256", "scram-sha-512")
	return func() kafka.Connection {
		c.Dir = a.workspace.Path()
		return c
	}
}
