package proof_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/messages/proof"
)

var pinned = proof.Trust{PublicKeys: []string{publicKey}}

func checkReceipt(data []byte, trust proof.Trust) error {
	proven, err := proof.Receipt(data, trust)
	if (err == nil) != (proven.Record != nil) {
		return errors.New("the result contradicts the error")
	}
	return err
}

func checkBundle(data []byte, trust proof.Trust) error {
	report, err := proof.Bundle(bytes.NewReader(data), int64(len(data)), trust)
	if (err == nil) != (report.Outcome == messages.Passed) {
		return errors.New("the report contradicts the error")
	}
	return err
}

func TestErrorsHaveOneClassAndNameNoFlag(t *testing.T) {
	for path, check := range map[string]func([]byte, proof.Trust) error{"testdata/receipt.json": checkReceipt, "testdata/windows.bundle": checkBundle} {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		newer := regexp.MustCompile(`"version": ?1`).ReplaceAll(data, []byte(`"version":3`))
		for name, c := range map[string]struct{ got, want error }{
			"as it is":        {check(data, pinned), nil},
			"altered":         {check(bytes.ReplaceAll(data, []byte("2024-01-01T"), []byte("2024-01-02T")), pinned), proof.ErrEvidence},
			"another key":     {check(data, proof.Trust{PublicKeys: []string{archives.Key(2).Public}}), proof.ErrEvidence},
			"no key":          {check(data, proof.Trust{}), proof.ErrUsage},
			"another file":    {check([]byte("{}\n"), pinned), proof.ErrUsage},
			"a newer version": {check(newer, pinned), proof.ErrUnfinished},
		} {
			for _, class := range []error{proof.ErrEvidence, proof.ErrUsage, proof.ErrUnfinished} {
				if errors.Is(c.got, class) != errors.Is(c.want, class) || (c.got == nil) != (c.want == nil) || strings.Contains(fmt.Sprint(c.got), "--") {
					t.Errorf("%s, %s: got %v, want %v", path, name, c.got, c.want)
				}
			}
		}
	}
}

func TestLinksNoServerOrStore(t *testing.T) {
	modules, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"github.com/dustin/go-humanize", "github.com/epochseal/epochseal", "github.com/go-json-experiment/json",
		"github.com/klauspost/cpuid/v2", "github.com/transparency-dev/merkle", "golang.org/x/mod", "golang.org/x/sync", "golang.org/x/sys",
		"golang.org/x/text", "golang.org/x/crypto", "filippo.io/mldsa", "github.com/digitorus/pkcs7", "github.com/digitorus/timestamp",
		"github.com/transparency-dev/formats",
	}
	if len(modules) == 0 {
		t.Fatal("go list printed nothing")
	}
	for module := range strings.FieldsSeq(string(modules)) {
		if !slices.Contains(want, module) {
			t.Fatalf("package proof links %s", module)
		}
	}
}
