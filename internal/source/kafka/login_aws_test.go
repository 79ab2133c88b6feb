package kafka_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// signedBy checks a login as the documentation of Signature Version 4 describes a presigned URL.
func signedBy(login []byte, key, secret, session string) bool {
	var sent map[string]string
	if json.Unmarshal(login, &sent) != nil || len(sent["x-amz-date"]) < 8 {
		return false
	}
	scope := sent["x-amz-date"][:8] + "/eu-west-1/kafka-cluster/aws4_request"
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Algorithm": {"AWS4-HMAC-SHA256"}, "X-Amz-Credential": {key + "/" + scope},
		"X-Amz-Date": {sent["x-amz-date"]}, "X-Amz-Expires": {sent["x-amz-expires"]}, "X-Amz-SignedHeaders": {"host"}}
	if session != "" {
		query.Set("X-Amz-Security-Token", session)
	}
	request := sha256.Sum256(fmt.Appendf(nil, "GET\n/\n%s\nhost:127.0.0.1\n\nhost\n%x", query.Encode(), sha256.Sum256(nil)))
	signature := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", sent["x-amz-date"], scope, request)) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	return sent["x-amz-signature"] == hex.EncodeToString(signature)
}

// This test has only static credentials. None asks for a role, which would reach a metadata service.
func TestAWSLoginsAreSigned(t *testing.T) {
	fake := testenv.Must(kafkatest.StartLoginFake(broker.Certificates, "AWS_MSK_IAM", func(login []byte) bool {
		return signedBy(login, "GENERATED", "generated-secret", "generated-session") || signedBy(login, "FROMFILE", "file-secret", "")
	}))
	t.Cleanup(fake.Close)
	file := filepath.Join(t.TempDir(), "credentials")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "GENERATED", "AWS_SECRET_ACCESS_KEY": "generated-secret", "AWS_SESSION_TOKEN": "generated-session", "AWS_REGION": "eu-west-1",
		"AWS_ACCESS_KEY": "", "AWS_SECRET_KEY": "", "AWS_PROFILE": "", "AWS_DEFAULT_REGION": "", "AWS_SHARED_CREDENTIALS_FILE": file,
		"AWS_CONFIG_FILE": file + ".config",
	} {
		t.Setenv(name, value)
	}
	connection := kafka.Connection{Brokers: fake.ListenAddrs(), CAFile: broker.CAFile, SASL: "AWS_MSK_IAM"}
	refused := func(c kafka.Connection, says string) {
		t.Helper()
		_, err := kafka.Connect(t.Context(), c, nil)
		expect.Fault(t, err, fault.Usage, says)
	}

	client := connect(t, connection)
	topic := ownTopic(t, client, 1)
	send(t, client, topic, "a")
	expect.Equal(t, "records", readAll(t, client, topic), []string{"0:a"})

	refused(kafka.Connection{Brokers: connection.Brokers, SASL: "aws-msk-iam"}, "--kafka-ca") // So TLS is implied.
	refused(kafka.Connection{Brokers: connection.Brokers, SASL: "aws-msk-iam", User: "sealer"}, "takes no --kafka-user")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "another")
	refused(connection, "kafka-cluster:Connect")
	t.Setenv("AWS_REGION", "")
	refused(connection, "set AWS_REGION")

	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	refused(connection, "give credentials in AWS_ACCESS_KEY_ID")
	expect.NoError(t, os.WriteFile(file, []byte("[default]\naws_access_key_id=FROMFILE\naws_secret_access_key=file-secret\n"), 0o600))
	connect(t, connection)
}
