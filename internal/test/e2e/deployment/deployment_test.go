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
		"image=":                         "set image",
		"settings.nats=":                 "set settings.nats",
		"settings.archive=/data/archive": "must be an s3:// URL",
		"settings.ledger=/data/ledger":   "must be MultiChain's",
		"settings.memory=2GiB":           "set memoryMiB",
		"settings.signing-key=vault:a/b": "set either",
		"secrets.signingKey=":            "set either",
		"secrets.clusterTLS=":            "set secrets.clusterTLS",
	} {
		if printed, err := helm(t, render, change).CombinedOutput(); err == nil || !strings.Contains(string(printed), advice) {
			t.Errorf("with %s, Helm ended with %v and did not say %q:\n%s", change, err, advice, printed)
		}
	}
}

func TestImage(t *testing.T) {
	needTools(t)
	c := buildContainer(t)
	t.Run("runs the demo, and not as root", func(t *testing.T) {
		expect.Equal(t, "the image's user", c.setting(t, ".OCIv1.Config.User"), "65532:65532")
		if printed := output(t, c.run(t, nil, "demo")); !strings.Contains(printed, "altered: station") {
			t.Errorf("the demo did not catch its lie:\n%s", printed)
		}
		key := testenv.Must(os.Stat(output(t, c.buildah("mount", c.name)) + "/data/keys/signer.key"))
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
