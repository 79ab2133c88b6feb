package schematext

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
)

func TestReadFileAsPeopleSaveIt(t *testing.T) {
	for name, c := range map[string]struct{ saved, want, problem string }{
		"plain":             {saved: "ä\nb", want: "ä\nb"},
		"mark and CRLF":     {saved: "\ufeffä\r\nb", want: "ä\nb"},
		"UTF-16":            {saved: "\xff\xfe\xe4\x00\r\x00\n\x00b\x00", want: "ä\nb"},
		"Latin-1":           {saved: "\xe4\nb", problem: "saved as UTF-8"},
		"UTF-16 of no mark": {saved: "a\x00b\x00", problem: "saved as UTF-8"},
		"too large":         {saved: strings.Repeat(" ", format.MaxSchemaBytes+1), problem: "over 1 MiB"},
	} {
		path := filepath.Join(t.TempDir(), "schema")
		if err := os.WriteFile(path, []byte(c.saved), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := ReadFile(path)
		if got != c.want || (err != nil) != (c.problem != "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s: got %.20q, %v", name, got, err)
		}
	}
}
