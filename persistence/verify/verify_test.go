package verify_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/persistence/verify"
)

func TestErrorsHaveOneClassAndNameNoFlag(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1"), archives.Reading("a", 1, "2")).Commit().Anchor()
	log.Seal(archives.Reading("b", 600, "3")).Commit()
	keys, ledger := []string{site.Signer.Public + "\n"}, filepath.Join(site.Dir, "ledger")
	for name, c := range map[string]struct {
		options verify.Options
		want    error
		records int64
	}{
		"all":                 {verify.Options{PublicKeys: keys, Ledger: ledger}, nil, 3},
		"one station":         {verify.Options{PublicKeys: keys, Ledger: ledger, RequireAnchored: true, Station: "a"}, nil, 2},
		"from a time on":      {verify.Options{PublicKeys: keys, From: archives.Start.Add(2 * time.Hour)}, nil, 1},
		"up to a time":        {verify.Options{PublicKeys: keys, To: archives.Start.Add(2 * time.Hour)}, nil, 2},
		"not all anchored":    {verify.Options{PublicKeys: keys, Ledger: ledger, RequireAnchored: true}, verify.ErrEvidence, 3},
		"another key":         {verify.Options{PublicKeys: []string{archives.Key(2).Public}}, verify.ErrEvidence, 3},
		"no key":              {verify.Options{}, verify.ErrUsage, 0},
		"anchored, no ledger": {verify.Options{PublicKeys: keys, RequireAnchored: true}, verify.ErrUsage, 0},
		"an empty period":     {verify.Options{PublicKeys: keys, From: archives.Start, To: archives.Start}, verify.ErrUsage, 0},
		"an unknown station":  {verify.Options{PublicKeys: keys, Station: "z"}, verify.ErrUsage, 0},
		"another pipeline":    {verify.Options{PublicKeys: keys, Pipeline: "other"}, verify.ErrUsage, 0},
		"a malformed name":    {verify.Options{PublicKeys: keys, Pipeline: "../x"}, verify.ErrUsage, 0},
		"a file as ledger":    {verify.Options{PublicKeys: keys, Ledger: filepath.Join(ledger, "epochseal.ledger")}, verify.ErrUsage, 0},
		"a missing ledger":    {verify.Options{PublicKeys: keys, Ledger: ledger + "-typo"}, verify.ErrUnfinished, 0},
	} {
		report, err := verify.Archive(t.Context(), site.Catalog.Archive, c.options)
		for _, class := range []error{verify.ErrEvidence, verify.ErrUsage, verify.ErrUnfinished} {
			if errors.Is(err, class) != errors.Is(c.want, class) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		}
		if report.Records != c.records || (report.Outcome == messages.Passed) != (c.want == nil) {
			t.Errorf("%s: %+v", name, report)
		}
		if text := fmt.Sprint(err, report.Findings); strings.Contains(text, " --") || strings.HasPrefix(text, "--") {
			t.Errorf("%s names a flag: %s", name, text)
		}
	}
}

func TestAnUnknownEntryIsNoPass(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1"))
	log.Add(format.Entry{Raw: []byte(`{"kind":"later"}`), Kind: "later"}, nil)
	log.Commit()
	report, err := verify.Archive(t.Context(), site.Catalog.Archive, verify.Options{PublicKeys: []string{site.Signer.Public}})
	if report.Outcome != messages.Unchecked || !errors.Is(err, verify.ErrUnfinished) {
		t.Errorf("got %+v, %v", report, err)
	}
}
