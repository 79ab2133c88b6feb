package persistence

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/epochseal/epochseal/internal/base/fault"
)

func TestS3LocationTakesTheURLBeforeTheEnvironment(t *testing.T) {
	variables := map[string]string{"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_DEFAULT_REGION": "north"}
	for _, c := range []struct {
		url  string
		env  map[string]string
		want s3Location
	}{
		{"s3://bucket", nil, s3Location{bucket: "bucket", host: "s3.amazonaws.com", secure: true}},
		{"s3://bucket/a/b/", variables, s3Location{bucket: "bucket", prefix: "a/b/", host: "127.0.0.1:1", region: "north"}},
		{"s3://bucket?endpoint=https://127.0.0.1:2/&region=south&path-style=false", variables,
			s3Location{bucket: "bucket", host: "127.0.0.1:2", secure: true, region: "south", lookup: minio.BucketLookupDNS}},
		{"s3://bucket?endpoint=http://127.0.0.1:2&path-style=true&credentials=role", nil,
			s3Location{bucket: "bucket", host: "127.0.0.1:2", region: fallbackRegion, lookup: minio.BucketLookupPath, role: true}},
	} {
		if got, err := parseS3Location(c.url, func(name string) string { return c.env[name] }); got != c.want || err != nil {
			t.Errorf("%s: %+v, %v", c.url, got, err)
		}
	}
}

func TestBadArchiveURLsAreRefusedWithoutRepeatingThem(t *testing.T) {
	for _, location := range []string{
		"s3://key:hush@bucket", "s3://key:hu/hush@bucket", "s3://bucket?secret=hush", "s3://bucket?credentials=hush",
		"s3://bucket?endpoint=http://key:hush%40127.0.0.1", "s3://bucket?endpoint=hush", "s3://bucket?path-style=hush",
		"s3://bucket?hush;", "s3://hush:9000/bucket", "s3:///hush", "s3://bucket/../hush", "s3://bucket/%hush", "ftp://key:hush@127.0.0.1",
	} {
		if _, err := OpenArchive(t.Context(), location); fault.ClassOf(err) != fault.Usage || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", location, err)
		}
	}
}

func TestS3CredentialsComeFromVariablesThenTheFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	t.Setenv("AWS_CONFIG_FILE", file+".absent")
	expect := func(want string) {
		t.Helper()
		got := "refused"
		if creds, err := (s3Location{}).credentials(); err == nil {
			value, _ := creds.GetWithContext(nil)
			got = value.AccessKeyID
		}
		if got != want {
			t.Errorf("access key %q, want %q", got, want)
		}
	}
	expect("")
	if err := os.WriteFile(file, []byte("[default]\naws_access_key_id=filed\naws_secret_access_key=s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect("filed")
	t.Setenv("AWS_PROFILE", "absent")
	expect("refused")
	t.Setenv("AWS_ACCESS_KEY_ID", "variable")
	expect("refused")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	expect("variable")
}
