package main

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/testkit"
)

// tour uses every command, route and subject on one pipeline, and notes the features that it sees.
type tour struct {
	*cli
	features
}

func TestReleasedOutputsRemain(t *testing.T) {
	t.Parallel()
	tr := tour{newCLI(t), features{}}
	files := tr.sealFiles()
	tr.runService()
	tr.readArchive(files)
	tr.readDamagedArchive()

	// Some members of the status appear only in a cluster or during a failure.
	var full status.Status
	fill(reflect.ValueOf(&full).Elem())
	tr.addJSON("status", string(jsonLine(full)))
	tr.requireReleased(t, "outputs.txt")
}

// fill gives every field within v a value that JSON does not omit.
func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	}
}

// addJSON adds the members of each object in output. Objects of different kinds are kept apart.
func (tr tour) addJSON(source, output string) {
	tr.t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		var object map[string]any
		expect.NoError(tr.t, decoder.Decode(&object))
		prefix := "json " + source
		if kind, ok := object["kind"]; ok {
			prefix += fmt.Sprintf(" (%s)", kind)
		}
		tr.addMembers(prefix+" ", object)
	}
}

func (f features) addMembers(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		f.addf("%s object", strings.TrimSpace(path))
		for name, member := range value {
			f.addMembers(path+"."+name, member)
		}
	case []any:
		f.addf("%s array", path)
		for _, element := range value {
			f.addMembers(path+"[]", element)
		}
	case string:
		f.addf("%s string", path)
	case float64:
		f.addf("%s number", path)
	case bool:
		f.addf("%s boolean", path)
	}
}

// json runs a command with --json, requires its exit status, and adds the members of its output.
func (tr tour) json(want int, args ...string) string {
	tr.t.Helper()
	stdout := tr.exit(want, append(args, "--json")...).stdout
	tr.addJSON(args[0], stdout)
	return stdout
}

// sealFiles seals an amendment, a conflict, a reject, and a station that is also in generatedTable.
func (tr tour) sealFiles() (files []string) {
	files = []string{
		tr.file("first.csv", "station;time;temperature\ngarden;2024-01-01 00:10;1,5\nnorth;2024-01-01 00:30;2,5\ngarden;never;3,5\n"),
		tr.file("late.json", `{"readings":[{"station":"garden","time":"2024-01-01T00:10:00Z","temperature":4}],"count":1}`),
	}
	tr.json(0, "version")
	tr.json(0, "keygen")
	tr.json(0, "seal", "--dry-run", "--station", "roof", "--timezone", "+01:00", tr.file("parts.csv.gz", gzipped("date,time,temperature\n2024-01-01,00:10,1\n")))
	tr.json(0, "seal", files[0])
	tr.json(0, "seal", files[1])
	tr.json(0, "anchor")
	return files
}

// start runs a command with --http until stop is called, and returns the address of its server.
func (tr tour) start(args ...string) (address string, stop func()) {
	address = "127.0.0.1:" + testproc.FreePort(tr.t)
	end := tr.background(append(args, "--json", "--http", address)...)
	awaitHTTP(tr.t, address, "/healthz", "ok")
	return address, func() { tr.addJSON(args[0], end(0).stdout) }
}

func (tr tour) runService() {
	tr.json(0, "produce", tr.file("readings.csv", generatedTable))
	tr.json(0, "run", "--until-end", "--instance", "garden")
	tr.json(0, "produce", tr.file("open.csv", "station,time,temperature\nnorth,2024-01-01T04:10:00Z,1\n"))

	natsAddress := "127.0.0.1:" + testproc.FreePort(tr.t)
	run, stopRun := tr.start("run", "--instance", "garden", "--kafka-listen", "127.0.0.1:0", "--nats-listen", natsAddress)
	awaitHTTP(tr.t, run, "/api/v1/status", `"loaded":true`, `"open":1`, `"read":true`)
	tr.addRoutes("run", run)
	tr.addMetrics("run", run, "epochseal_records_read_total 1\n", "epochseal_anchor_blocked")
	tr.awaitStatus("Read 1 record")
	tr.json(0, "status")

	tr.json(0, "audit", "--until-end")
	tr.addNATS(natsAddress)
	audit, stopAudit := tr.start("audit")
	tr.addMetrics("audit", audit)
	stopAudit()
	stopRun()
}

func (tr tour) readArchive(files []string) {
	tr.json(0, "status")
	tr.json(0, "windows", "--all")
	tr.json(0, "windows")
	tr.json(0, "cat", "--rejects")
	tr.json(0, append([]string{"verify", "--source"}, files...)...)
	tr.json(0, append([]string{"replay"}, files...)...)
	tr.json(0, "export", "--output", filepath.Join(tr.t.TempDir(), "windows.csv"))
	receipt := tr.json(0, "prove", "--station", "garden", "--at", "2024-01-01T00:10Z")
	tr.json(0, "verify-receipt", tr.file("receipt.json", receipt), "--ledger", filepath.Join(tr.dir, "ledger"))
	tr.json(1, "verify-receipt", tr.file("forged.json", strings.Replace(receipt, "garden", "meadow", 1)))
	tour{newCLI(tr.t), tr.features}.json(0, "demo")

	serve, stop := tr.start("serve")
	awaitHTTP(tr.t, serve, "/api/v1/status", `"loaded":true`, `"read":true`)
	tr.addRoutes("serve", serve)
	tr.addMetrics("serve", serve)
	stop()
}

// readDamagedArchive shows the members that only failures have.
func (tr tour) readDamagedArchive() {
	chain, url := simulatedNode(tr.t, "first")
	tr.json(0, onNode(url, "anchor")...)
	ledger := []string{"--ledger", url, "--ledger-user", "rpc", "--ledger-password", nodePassword}
	pipeline := filepath.Join(tr.dir, "archive", "weather")
	expect.NoError(tr.t, os.RemoveAll(filepath.Join(pipeline, "packs")))
	tr.json(1, append([]string{"verify"}, ledger...)...)
	tr.json(1, append([]string{"audit", "--until-end", "--audit-group", "second"}, ledger...)...)

	segment := filepath.Join(pipeline, "logs", "files", "0", "000000000001.segment")
	expect.NoError(tr.t, os.Remove(segment))
	expect.NoError(tr.t, os.WriteFile(segment, []byte("damaged"), 0o644))
	serve, stop := tr.start(append([]string{"serve"}, ledger...)...)
	tr.addJSON("/api/v1/status", awaitHTTP(tr.t, serve, "/api/v1/status", `"name":"first"`, `,"problem":`))
	chain.SetFault(testkit.NodeDown)
	expect.NoError(tr.t, os.RemoveAll(filepath.Join(pipeline, "logs")))
	expect.NoError(tr.t, os.Symlink("logs", filepath.Join(pipeline, "logs"))) // A link to itself cannot be listed.
	testproc.Eventually(tr.t, "serve reports both problems", func(ctx context.Context) error {
		_, body, err := get(ctx, serve, "/api/v1/status")
		expect.NoError(tr.t, err)
		tr.addJSON("/api/v1/status", body)
		if !tr.features["json /api/v1/status .problem string"] || !tr.features["json /api/v1/status .ledger.problem string"] {
			return fmt.Errorf("the status is %s", body)
		}
		return nil
	})
	stop()
}

func gzipped(text string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text)) // A strings.Builder never fails.
	writer.Close()
	return packed.String()
}
