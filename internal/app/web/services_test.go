package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// TestTheBrowserOnRealServices starts SeaweedFS and Apache Kafka for the tests in browser/services, which control them over HTTP.
func TestTheBrowserOnRealServices(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_WEB_SERVICES") == "" {
		t.Skip("run make test-web-services")
	}
	store := s3test.Start(t)
	s3test.Writer.Become(t)
	objects := testenv.Must(minio.New(store, &minio.Options{Creds: credentials.NewStaticV4(string(s3test.Writer), s3test.Writer.Secret(), ""), Region: "us-east-1"}))
	location := s3test.Location(store, "page")
	bucket := testenv.Must(url.Parse(location)).Host
	broker, err := kafkatest.StartApache(t.Context(), t.TempDir(), kafkatest.Options{})
	expect.NoError(t, err)
	defer broker.Kill()
	admin := kadm.NewClient(testenv.Must(kgo.NewClient(kgo.SeedBrokers(broker.Plain))))
	testenv.Must(admin.CreateTopic(t.Context(), 1, 1, nil, "weather"))
	admin.Close()

	mux := http.NewServeMux()
	mux.HandleFunc("POST /s3/location", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, location) })
	mux.HandleFunc("POST /s3/delete", func(_ http.ResponseWriter, r *http.Request) {
		if err := objects.RemoveObject(t.Context(), bucket, "page/"+r.FormValue("name"), minio.RemoveObjectOptions{}); err != nil {
			t.Error(err)
		}
	})
	mux.HandleFunc("POST /kafka/address", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, broker.Plain) })
	mux.HandleFunc("POST /kafka/kill", func(http.ResponseWriter, *http.Request) { broker.Kill() })
	mux.HandleFunc("POST /kafka/start", func(http.ResponseWriter, *http.Request) {
		if err := broker.Start(t.Context()); err != nil {
			t.Error(err)
		}
	})
	control := httptest.NewServer(mux)
	defer control.Close()

	t.Setenv("SERVICES_URL", control.URL)
	if output, err := exec.CommandContext(t.Context(), "npm", "run", "--silent", "test-services").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
