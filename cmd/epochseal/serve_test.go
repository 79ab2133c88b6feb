package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

const testToken = "open-sesame"

// get requests a path from the server of a command.
func get(ctx context.Context, address, path string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Authorization", "Bearer "+testToken)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

// awaitHTTP waits until the answer for a path contains every phrase, and returns that answer.
func awaitHTTP(t *testing.T, address, path string, phrases ...string) (body string) {
	t.Helper()
	testproc.Eventually(t, path+" has "+strings.Join(phrases, ", "), func(ctx context.Context) (err error) {
		var status int
		if status, body, err = get(ctx, address, path); err != nil {
			return err
		}
		for _, phrase := range phrases {
			if status != http.StatusOK || !strings.Contains(body, phrase) {
				return fmt.Errorf("status %d without %s: %.3000s", status, phrase, body)
			}
		}
		return nil
	})
	return body
}

func TestRunAuditAndServeReportOverHTTP(t *testing.T) {
	t.Setenv("EPOCHSEAL_HTTP_TOKEN", testToken)
	c := newCLI(t)
	c.exit(2, "serve", "--http", ":0").says("nothing is sealed")
	c.exit(2, "run", "--http", "8080").says("a host and a port")
	var stops []func(int) result
	start := func(args ...string) string {
		address := "127.0.0.1:" + testproc.FreePort(t)
		stops = append(stops, c.background(append(args, "--http", address, "--log-level", "debug")...))
		awaitHTTP(t, address, "/readyz", "ok")
		return address
	}

	run := start("run", "--kafka-listen", kafka.AnyPort, "--nats-listen", kafka.AnyPort)
	awaitHTTP(t, run, "/api/v1/status", `"loaded":true`, `"open":0`)
	c.ok("produce", c.file("readings.csv", generatedTable))
	metrics := awaitHTTP(t, run, "/metrics", "epochseal_records_read_total 3\n", "epochseal_windows_sealed_total 1\n",
		"epochseal_seal_latency_seconds_sum ", "epochseal_anchor_backlog_entries 0\n", "epochseal_lag_offsets{")
	if strings.Contains(metrics, "epochseal_seal_latency_seconds_sum 0\n") {
		t.Error("no latency was measured")
	}
	awaitHTTP(t, run, "/api/v1/windows?station=north", `"states":["anchored"]`, `"windowEnd":"2024-01-01T04:00:00Z","revision":0,"records":1}`)

	awaitHTTP(t, start("audit"), "/metrics", `epochseal_verdicts_total{outcome="passed",scope="window"} 1`)
	awaitHTTP(t, start("serve"), "/metrics", "epochseal_archive_windows 1\n", "epochseal_ledger_up 1\n")

	stops[2](0).says("is at http://127.0.0.1:", "no independent trust")
	for _, stop := range []func(int) result{stops[2], stops[1], stops[0]} {
		if r := stop(0); strings.Contains(r.stdout+r.stderr, testToken) {
			t.Errorf("the token is in the output: %s%s", r.stdout, r.stderr)
		}
	}
}
