// Package awslogin finds the AWS credentials that the user has provided.
package awslogin

import (
	"os"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Advice tells the user where Find looks.
const Advice = "give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in the shared credentials file"

// Find returns the credentials in the environment or else in the shared credentials file, or nil if
// there are none. With role it returns those of the machine's or pod's role instead. Only these
// ask a metadata service, and only once they are used.
func Find(role bool) (*credentials.Credentials, error) {
	if role {
		return credentials.NewIAM(""), nil
	}
	environment := credentials.NewEnvAWS()
	if value, err := environment.GetWithContext(nil); err == nil && value.AccessKeyID != "" && value.SecretAccessKey != "" {
		return environment, nil
	} else if value.AccessKeyID != "" || value.SecretAccessKey != "" {
		return nil, fault.Usagef("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	file := credentials.NewFileAWSCredentials("", "")
	if value, err := file.GetWithContext(nil); err == nil && value.AccessKeyID != "" {
		return file, nil
	}
	if profile := os.Getenv("AWS_PROFILE"); profile != "" {
		// The cause is left out, since a parser's error may quote a line of the file.
		return nil, fault.Usagef("the AWS profile %q gives no credentials; check the shared credentials file, or unset AWS_PROFILE", profile)
	}
	return nil, nil
}
