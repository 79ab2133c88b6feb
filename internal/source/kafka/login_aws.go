package kafka

import (
	"context"
	"errors"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/epochseal/epochseal/internal/base/awslogin"
	"github.com/epochseal/epochseal/internal/base/fault"
)

// awsMechanism signs each login with the AWS credentials that are current by then.
func (c *Connection) awsMechanism() (sasl.Mechanism, error) {
	if c.namesAccount() {
		return nil, fault.Usagef("--kafka-sasl %s takes no --kafka-user or --kafka-password-file; %s", awsMSKIAM, awslogin.Advice)
	}
	found, err := awslogin.Find(c.AWSRole)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fault.Usagef("--kafka-sasl %s: %s, or use the machine's or pod's role with --kafka-aws-role", awsMSKIAM, awslogin.Advice)
	}
	role := c.AWSRole
	return regionChecked{aws.ManagedStreamingIAM(func(ctx context.Context) (aws.Auth, error) {
		ctx, cancel := context.WithTimeout(ctx, credentialTimeout)
		defer cancel()
		value, err := found.GetWithContext(&credentials.CredContext{Context: ctx})
		switch {
		case err != nil && role:
			return aws.Auth{}, credentialsAway("--kafka-aws-role: the role gives no credentials: %v; check that this machine or pod has one", err)
		case err != nil:
			// The cause is left out, since a parser's error may quote a line of the file.
			return aws.Auth{}, badCredentials("the shared credentials file of AWS can no longer be read; restore it")
		}
		return aws.Auth{AccessKey: value.AccessKeyID, SecretKey: value.SecretAccessKey, SessionToken: value.SessionToken, UserAgent: "epochseal"}, nil
	})}, nil
}

// regionChecked names the fix when a broker's name does not tell its region. Apart from a lack of
// credentials, nothing else keeps the mechanism from beginning a login.
type regionChecked struct{ sasl.Mechanism }

func (m regionChecked) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	session, first, err := m.Mechanism.Authenticate(ctx, address)
	if _, explained := errors.AsType[*credentialError](err); err != nil && !explained {
		err = badCredentials("--kafka-sasl %s: %v; set AWS_REGION", awsMSKIAM, err)
	}
	return session, first, err
}
