// Package s3test runs SeaweedFS on loopback, as the real S3 server of slow tests.
package s3test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

const bucket = "evidence"

// User is an identity on the server.
type User string

// The server's users.
const (
	Writer User = "writer"
	Reader User = "reader"
)

// Secret returns the user's secret key. The access key is the user's name.
func (u User) Secret() string { return "secret-of-the-" + string(u) }

// Env returns the variables that give a process this user's credentials.
func (u User) Env() []string {
	return []string{"AWS_ACCESS_KEY_ID=" + string(u), "AWS_SECRET_ACCESS_KEY=" + u.Secret(), "AWS_SESSION_TOKEN="}
}

// Become sets the variables of Env in the test's own process.
func (u User) Become(t testing.TB) {
	for _, setting := range u.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// Location returns the URL of an archive on the server at address.
func Location(address, prefix string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=http://%s", bucket, prefix, address)
}

// Start runs the program weed from PATH until the test ends, and returns the address of its S3 service.
func Start(t testing.TB) (address string) {
	t.Helper()
	weed, err := exec.LookPath("weed")
	if err != nil {
		t.Fatalf("%v; install SeaweedFS, for example from conda-forge", err)
	}
	dir := t.TempDir()
	users := fmt.Sprintf(`{"identities":[
		{"name":%[1]q,"credentials":[{"accessKey":%[1]q,"secretKey":%[2]q}],"actions":["Admin","Read","List","Write"]},
		{"name":%[3]q,"credentials":[{"accessKey":%[3]q,"secretKey":%[4]q}],"actions":["Read","List"]}]}`,
		Writer, Writer.Secret(), Reader, Reader.Secret())
	if err := os.WriteFile(filepath.Join(dir, "users.json"), []byte(users), 0o600); err != nil {
		t.Fatal(err)
	}
	port := testproc.FreePort(t)
	command := exec.Command(weed, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.raftHashicorp", "-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=100MiB",
		"-filer.localSocket=filer.sock", "-s3", "-s3.config=users.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.port="+port)
	for _, service := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		command.Args = append(command.Args, "-"+service+"="+testproc.FreePort(t))
	}
	command.Dir, command.Env = dir, []string{"HOME=" + dir}
	kafkatest.DieWithParent(command)
	process := testproc.Start(t, command, filepath.Join(dir, "weed.log"))

	address = "127.0.0.1:" + port
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(string(Writer), Writer.Secret(), ""), Region: "us-east-1", MaxRetries: 1})
	if err != nil {
		t.Fatal(err)
	}
	testproc.Eventually(t, "SeaweedFS stores an object", func(ctx context.Context) error {
		if err := process.Running(); err != nil {
			t.Fatal(err)
		}
		_ = client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{}) // If this fails, so does PutObject.
		_, err := client.PutObject(ctx, bucket, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{})
		return err
	})
	return address
}
