package metrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

type target struct {
	Expr   string `json:"expr"`
	Legend string `json:"legendFormat"`
}

func dashboardTargets(t *testing.T) (targets []target) {
	var dashboard struct {
		Panels []struct {
			Type    string   `json:"type"`
			Title   string   `json:"title"`
			Targets []target `json:"targets"`
		} `json:"panels"`
	}
	expect.NoError(t, json.Unmarshal(testenv.Must(os.ReadFile("../../../docs/dashboard.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		targets = append(targets, panel.Targets...)
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
	}
	if len(targets) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return targets
}

var (
	selector    = regexp.MustCompile(`(\w+)\{job=~"\$job"(?:, (\w+="[^"]*"))?\}`)
	grouping    = regexp.MustCompile(`by \(([^)]*)\)`)
	legendLabel = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

func TestTheDashboardUsesOnlyMetricsAndLabelsThatExist(t *testing.T) {
	scraped := scrapeAll() + "up 1\n" // Prometheus adds this metric, and the label instance.
	for _, q := range dashboardTargets(t) {
		selected := selector.FindAllStringSubmatch(q.Expr, -1)
		if len(selected) != 1 || strings.Contains(selector.ReplaceAllString(q.Expr, ""), prefix) {
			t.Fatalf("%s: this test knows only queries of one metric, with the job and at most one more label", q.Expr)
		}
		samples := strings.Join(regexp.MustCompile(`(?m)^`+selected[0][1]+`[ {].*`).FindAllString(scraped, -1), "\n")
		if samples == "" || !strings.Contains(samples, selected[0][2]) {
			t.Errorf("%s: there is no such series", q.Expr)
		}
		var kept []string
		for _, labels := range grouping.FindAllStringSubmatch(q.Expr, -1) {
			kept = append(kept, strings.Split(labels[1], ", ")...)
		}
		for _, label := range kept {
			if label != "instance" && !regexp.MustCompile(`[{,]`+label+`="`).MatchString(samples) {
				t.Errorf("%s: the metric has no label %s", q.Expr, label)
			}
		}
		for _, label := range legendLabel.FindAllStringSubmatch(q.Legend, -1) {
			if !slices.Contains(kept, label[1]) {
				t.Errorf("%s: the legend needs the label %s", q.Expr, label[1])
			}
		}
	}
}

// startPrometheus scrapes a process that has every metric, and returns the URL for queries. It does not start unless the alerts parse.
func startPrometheus(t *testing.T) (queries string, _ *testproc.Process) {
	process := httptest.NewServer(withEveryMetric().Handler())
	t.Cleanup(process.Close)
	dir, address := t.TempDir(), "127.0.0.1:"+testproc.FreePort(t)
	config := fmt.Sprintf("rule_files: [%q]\nscrape_configs: [{job_name: epochseal, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]\n",
		testenv.Must(filepath.Abs("../../../docs/alerts.yml")), process.Listener.Addr())
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	command := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	command.Dir = dir
	kafkatest.DieWithParent(command)
	return "http://" + address + "/api/v1/query?query=", testproc.Start(t, command, filepath.Join(dir, "prometheus.log"))
}

func TestPrometheusAnswersEachQueryOfTheDashboard(t *testing.T) {
	testenv.Analysis(t)
	queries, prometheus := startPrometheus(t)
	// These do what Grafana does, and keep the series that a panel hides for being 0.
	variables := strings.NewReplacer("$job", "epochseal", "$__rate_interval", "1m", " > 0", " >= 0")
	for _, q := range dashboardTargets(t) {
		testproc.Eventually(t, q.Expr, func(ctx context.Context) error {
			expect.NoError(t, prometheus.Running())
			response, err := http.DefaultClient.Do(testenv.Must(http.NewRequestWithContext(ctx, http.MethodGet, queries+url.QueryEscape(variables.Replace(q.Expr)), nil)))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			var answer struct {
				Error string `json:"error"`
				Data  struct {
					Result []any `json:"result"`
				} `json:"data"`
			}
			err = json.UnmarshalRead(response.Body, &answer)
			if response.StatusCode == http.StatusBadRequest {
				t.Fatalf("%s: %s", q.Expr, answer.Error)
			}
			if err == nil && len(answer.Data.Result) == 0 {
				err = errors.New("it has no series")
			}
			return err
		})
	}
}
