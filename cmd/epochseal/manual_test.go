package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// TestMain lets the test binary stand in for the command when it is called by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "epochseal" {
		main()
	}
	os.Exit(m.Run())
}

var codeBlock = regexp.MustCompile("(?s)```(sh|text)\n(.*?)```")

// follow runs the blocks of commands in some pages, in one shell and an empty folder. A block of text that comes
// after one must be an excerpt of its output, in which … stands for anything.
func follow(t *testing.T, pages string) {
	const separator = "--- next block ---"
	var script string
	var excerpts []string
	for _, block := range codeBlock.FindAllStringSubmatch(pages, -1) {
		if block[1] == "sh" {
			script, excerpts = script+block[2]+"echo '"+separator+"'\n", append(excerpts, "")
		} else {
			excerpts[len(excerpts)-1] += block[2]
		}
	}
	bin := t.TempDir()
	expect.NoError(t, os.Symlink(testenv.Must(os.Executable()), filepath.Join(bin, "epochseal")))
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0")
	output, err := shell.CombinedOutput()
	if err != nil || strings.Join(excerpts, "") == "" {
		t.Fatalf("the commands failed, or the pages show none of their output: %v\n%s", err, output)
	}
	for i, printed := range strings.Split(string(output), separator)[:len(excerpts)] {
		var lines string
		for line := range strings.Lines(excerpts[i]) {
			lines += `(?s:.*)^` + strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		}
		if !regexp.MustCompile("(?m)" + lines).MatchString(printed) {
			t.Errorf("the manual shows\n%s\nbut the commands print\n%s", excerpts[i], printed)
		}
	}
}

func TestTheReadmesCommandsWork(t *testing.T) {
	t.Parallel()
	// The first screen builds the project and runs these tests.
	_, rest, _ := strings.Cut(contentOf(t, "../../README.md"), "\n## ")
	follow(t, rest)
}

func TestTheTutorialsWork(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tutorial := func(name string) string { return contentOf(t, "../../docs/tutorial-"+name+".md") }
	follow(t, tutorial("operator")+tutorial("auditor"))
	follow(t, tutorial("recipient"))
}

var (
	link         = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

func hasHeading(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(page, -1), func(title []string) bool {
		return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
	})
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	t.Parallel()
	const readme = "../../README.md"
	pages := testenv.Must(filepath.Glob("../../docs/*.md"))
	for _, page := range pages {
		if !strings.Contains(contentOf(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, found := range link.FindAllStringSubmatch(contentOf(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(found[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if found[2] != "" && !hasHeading(contentOf(t, target), found[2]) {
				t.Errorf("%s: %s has no heading for #%s", page, target, found[2])
			}
		}
	}
}
