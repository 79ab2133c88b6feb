package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/testkit"
)

// TestMain lets the test binary stand in for the command when it is called by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "epochseal" {
		main()
	}
	os.Exit(m.Run())
}

func TestTheReadmesCommandsWork(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	// Skip the first block, which builds the project and runs these tests.
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(readme, -1)[1:]
	var script string
	for _, block := range blocks {
		script += string(block[1])
	}
	dir := t.TempDir()
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(dir, "epochseal"))
	}
	if err != nil {
		t.Fatal(err)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-exc", strings.ReplaceAll(script, "localhost:9092", testkit.NewKafka(t, "weather").Brokers()[0]))
	shell.Dir, shell.Env = dir, append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0")
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	result{t: t, stdout: string(output)}.says("14.2 / 15.05 / 15.9", "read 6 records", "PASSED: The temperature of station garden stayed between 10 and 20")
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(string(content), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
