package main

import (
	"strings"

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
	flags.StringVar(&c.SASL, "kafka-sasl", "", "SASL `mechanism`: "+strings.Join(kafka.Mechanisms, ", "))
	flags.StringVar(&c.User, "kafka-user", "", "SASL `user`, or the client's id at --kafka-token-url")
	flags.StringVar((*string)(&c.Password), "kafka-password", "", "SASL `password`, or the client's secret; best given as EPOCHSEAL_KAFKA_PASSWORD")
	flags.StringVar(&c.PasswordFile, "kafka-password-file", "", "`file` that holds that password")
	flags.StringVar(&c.OAuth.TokenURL, "kafka-token-url", "", "`URL` of the OAuth endpoint that gives tokens for oauthbearer")
	flags.StringVar(&c.OAuth.CAFile, "kafka-token-ca", "", "PEM `file` of the authority that vouches for that endpoint (default: the system's)")
	flags.StringSliceVar(&c.OAuth.Scopes, "kafka-token-scope", nil, "`scopes` to ask that endpoint for")
	flags.StringSliceVar(&c.OAuth.Params, "kafka-token-param", nil, "further parameters for that endpoint, as `name=value`, such as audience=kafka")
	flags.StringVar(&c.OAuth.TokenFile, "kafka-token-file", "", "`file` that holds the token for oauthbearer, and is read again for each login")
	flags.StringSliceVar(&c.OAuth.Extensions, "kafka-token-extension", nil, "SASL extensions to send with the token, as `name=value`")
	flags.BoolVar(&c.AWSRole, "kafka-aws-role", false, "for aws-msk-iam, use the role of the machine or pod (default: AWS's variables, or its credentials file)")
	completeWith(command, "kafka-sasl", kafka.Mechanisms...)
	return func() kafka.Connection {
		c.Dir = a.workspace.Path()
		return c
	}
}
