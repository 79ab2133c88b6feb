package deployment

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/testkit"
)

const chart = checkout + "/docs/deployment/chart"

func needTools(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_DEPLOYMENT") == "" {
		t.Skip("needs Buildah, Helm and SeaweedFS; run `make test-deployment`")
	}
}

// documented returns the first block of code in this language from the page's section on the chart.
func documented(language string) string {
	_, text, _ := strings.Cut(string(testenv.Must(os.ReadFile(checkout+"/docs/deployment.md"))), "## The chart")
	_, text, _ = strings.Cut(text, "```"+language+"\n")
	text, _, _ = strings.Cut(text, "```")
	return text
}

// documentedDemo returns the arguments with which the page runs the demo in the image.
func documentedDemo() []string {
	page := testenv.Must(os.ReadFile(checkout + "/docs/deployment.md"))
	return strings.Fields(string(regexp.MustCompile(`docker run --rm epochseal (demo.*)`).FindSubmatch(page)[1]))
}

// helm runs Helm on the documented values, with some of them set otherwise.
func helm(t *testing.T, args []string, changes ...string) *exec.Cmd {
	command := exec.Command("helm", append(args, chart, "--values", "-")...)
	command.Stdin = strings.NewReader(documented("yaml"))
	command.Env = []string{"HOME=" + t.TempDir()}
	for _, change := range changes {
		command.Args = append(command.Args, "--set", change)
	}
	return command
}

var render = []string{"template", "fridges"}

func TestChartPassesLintAndRefusesWhatCannotWork(t *testing.T) {
	needTools(t)
	output(t, helm(t, []string{"lint", "--strict"}))
	output(t, helm(t, render, "secrets.signingKey=", "settings.signing-key=vault:transit/sealer"))
	for change, advice := range map[string]string{
		"image=":                                  "set image",
		"settings.nats=":                          "set settings.nats",
		"settings.archive=/data/archive":          "must be an s3:// URL",
		"settings.ledger=/data/ledger":            "must be MultiChain's",
		"settings.memory=2GiB":                    "set memoryMiB",
		"settings.signing-key=vault:a/b":          "set either",
		"secrets.signingKey=":                     "set either",
		"secrets.clusterTLS=":                     "set secrets.clusterTLS",
		"settings.pipeline=":                      "set settings.pipeline",
		"settings.kafka-password=sesame":          "as EPOCHSEAL_KAFKA_PASSWORD",
		"settings.AWS_SECRET_ACCESS_KEY=sesame":   "is not the name of a flag",
		"settings.http-token=sesame":              "as EPOCHSEAL_HTTP_TOKEN",
		"settings.ledger=http://rpc:sesame@chain": "credentials in settings.ledger",
		"settings.nats=u:sesame@nats:4222":        "credentials in settings.nats",
		"settings.tsa={https://u:sesame@tsa}":     "credentials in settings.tsa",
		"settings.dir=/tmp":                       "leave out settings.dir",
		"settings.http=:80":                       "leave out settings.http",
		"settings.dry-run=true":                   "leave out settings.dry-run",
		"memoryMiB=2Gi":                           "memoryMiB",
		"replicaCount=2":                          "replicaCount",
		"secrets.enviroment=x":                    "enviroment", //nolint:misspell // The typo is what is refused.
	} {
		refuses(t, helm(t, render, change), advice)
	}
	for _, release := range []string{"123", "a.b", "7fridges"} {
		refuses(t, helm(t, []string{"template", release}), "begin the release's name with a letter")
	}
}

func refuses(t *testing.T, helm *exec.Cmd, advice string) {
	t.Helper()
	if printed, err := helm.CombinedOutput(); err == nil || !strings.Contains(string(printed), advice) || strings.Contains(string(printed), "sesame") {
		t.Errorf("%v ended with %v, and did not say %q or showed a secret:\n%s", helm.Args, err, advice, printed)
	}
}

func TestChartKeepsTextAsTextAndWarnsOfSafeguardsThatAreOff(t *testing.T) {
	needTools(t)
	printed := output(t, helm(t, []string{"install", "true", "--dry-run=client"},
		"podAnnotations.scrape=true", "podAnnotations.path=/metrics", "settings.replace-key=true", "settings.http-host=seal.example.org"))
	for _, want := range []string{`"scrape": "true"`, `"path": "/metrics"`, "WARNING: settings.replace-key", "--http-host=true,", ",seal.example.org"} {
		expect.Equal(t, "it has "+want, strings.Contains(printed, want), true)
	}
	expect.Equal(t, "a name is a boolean", regexp.MustCompile(`name: true[\n}]`).MatchString(printed), false)
}

func TestImage(t *testing.T) {
	needTools(t)
	c := buildContainer(t)
	t.Run("runs the demo, and not as root", func(t *testing.T) {
		expect.Equal(t, "the image's user", c.setting(t, ".OCIv1.Config.User"), "65532:65532")
		if printed := output(t, c.run(t, nil, documentedDemo()...)); !strings.Contains(printed, "altered: station") {
			t.Errorf("the demo did not catch its lie:\n%s", printed)
		}
		root := output(t, c.buildah("mount", c.name))
		expect.Equal(t, "files in the data folder", len(testenv.Must(os.ReadDir(root+"/data"))), 0)
		key := testenv.Must(os.Stat(root + "/tmp/demo/keys/signer.key"))
		expect.Equal(t, "the key's owner", key.Sys().(*syscall.Stat_t).Uid, 65532)
	})
	t.Run("runs a node as the chart says", func(t *testing.T) { runNode(t, c) })
}

// documentedSecrets makes the files of the page's secrets with the page's commands.
func documentedSecrets(t *testing.T, c container) map[string]map[string]string {
	script, _, _ := strings.Cut(documented("sh"), "kubectl")
	shell := exec.Command("bash", "-e", "-c", script)
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + filepath.Dir(c.binary) + ":" + os.Getenv("PATH")}
	output(t, shell)
	read := func(name string) string { return string(testenv.Must(os.ReadFile(filepath.Join(shell.Dir, name)))) }
	return map[string]map[string]string{
		"fridges-key": {"signer.key": read("signer.key")},
		"fridges-tls": {"ca.crt": read("ca.crt"), "tls.crt": read("tls.crt"), "tls.key": read("tls.key")},
		"fridges-environment": {
			"AWS_ACCESS_KEY_ID": string(s3test.Writer), "AWS_SECRET_ACCESS_KEY": s3test.Writer.Secret(),
			"EPOCHSEAL_LEDGER_PASSWORD": "generated", "EPOCHSEAL_HTTP_TOKEN": "generated",
			// The chart's settings must win over these, or nothing reaches the chain.
			"EPOCHSEAL_ARCHIVE": "/data/a", "EPOCHSEAL_LEDGER": "/data/l", "EPOCHSEAL_DIR": "/etc",
		},
	}
}

func runNode(t *testing.T, c container) {
	kafka := testkit.NewKafka(t, "fridges")
	for hour := range 3 {
		kafka.Produce("fridges", "fridge-7", fmt.Sprintf(`{"station":"fridge-7","time":"2024-01-01T%02d:00:00Z","temperature":4.5}`, hour))
	}
	chain := testkit.NewMultiChain(testkit.MultiChainOptions{User: "rpc", Password: "generated"})
	ledger := httptest.NewServer(chain)
	defer ledger.Close()
	node, options := firstPod(t, output(t, helm(t, render,
		"listen=127.0.0.1", "ports.http="+testproc.FreePort(t), "ports.cluster="+testproc.FreePort(t),
		"settings.brokers={"+kafka.Brokers()[0]+"}", "settings.nats="+natstest.Start(t).Address,
		"settings.archive="+s3test.Location(s3test.Start(t), "chart"), "settings.ledger="+ledger.URL,
		"settings.kafka-tls=null", "settings.kafka-sasl=null", "settings.kafka-user=null", "settings.nats-replicas=1", "settings.http-host={seal.example.org}",
	)), documentedSecrets(t, c))

	process := testproc.Start(t, c.run(t, options, node.Args...), filepath.Join(t.TempDir(), "node.log"))
	defer func() {
		process.Signal(syscall.SIGTERM) // Buildah then kills the node, which it could not if it were killed itself.
		_, _ = process.Wait()
	}()
	for _, p := range []probe{node.Startup, node.Liveness, node.Readiness} {
		testproc.Eventually(t, p.Get.Path+" answers", func(ctx context.Context) error {
			if err := process.Running(); err != nil {
				t.Fatal(err)
			}
			response, err := http.DefaultClient.Do(testenv.Must(http.NewRequestWithContext(ctx, http.MethodGet, node.url(p), nil)))
			if err == nil && (response.Body.Close() != nil || response.StatusCode != http.StatusOK) {
				return errors.New(response.Status)
			}
			return err
		})
	}
	for host, want := range map[string]int{
		"fridges.default.svc": http.StatusOK, "fridges-0.fridges-nodes.default.svc": http.StatusOK, "seal.example.org": http.StatusOK,
		"other.example.org": http.StatusMisdirectedRequest,
	} {
		request := testenv.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, node.url(node.Liveness), nil))
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		expect.NoError(t, err)
		expect.NoError(t, response.Body.Close())
		expect.Equal(t, "the answer under the name "+host, response.StatusCode, want)
	}
	testproc.Eventually(t, "the node anchors a window", func(context.Context) error {
		if len(chain.Stats().Publishes) == 0 {
			return errors.New("the chain has no transaction")
		}
		return nil
	})
	// This is what `kubectl exec` would run.
	testproc.Eventually(t, "status names the node", func(context.Context) error {
		if printed := output(t, c.run(t, options, "status")); !strings.Contains(printed, "fridges-0") {
			return errors.New(printed)
		}
		return nil
	})
}
