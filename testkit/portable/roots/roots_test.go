// Package roots checks that the product's rules give the same roots as an independent program.
// It links no broker, store or actor, so make test-portable can quickly build it for other processors.
package roots

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit/internal/rig"
	"github.com/epochseal/epochseal/testkit/internal/workload"
)

// These windows are in 2052, when the seconds since 1970 no longer fit an int32.
var spec = workload.Spec{Stations: 2, Windows: 2, PerWindow: 2100, First: 125_000}

func requireGolden(t *testing.T, roots rig.Roots) {
	t.Helper()
	testenv.Golden(t, "testdata/roots.txt", []byte(strings.Join(roots, "\n")+"\n"))
}

func TestRulesGiveTheGoldenRoots(t *testing.T) {
	p := profile.Default()
	canonicalizer, rules := testenv.Must(canon.New(p, nil)), testenv.Must(window.NewRules(p))
	windows := map[record.Key]*window.Buffer{}
	for _, raw := range spec.Records() {
		line, fields, reason := canonicalizer.Append(nil, raw)
		if len(line) == 0 {
			t.Fatalf("%v: %s", reason, raw)
		}
		key := record.Key{Station: string(fields.Station), Start: p.WindowStart(fields.Time.Millis())}
		if windows[key] == nil {
			windows[key] = new(window.Buffer)
		}
		windows[key].AddLine(fields.Time, append(line, '\n'))
	}
	var roots rig.Roots
	for key, buffer := range windows {
		summary := testenv.Must(rules.Seal(buffer, nil, io.Discard))
		roots = append(roots, fmt.Sprintf("%s %s %x", key.Station, key.Start, summary.Content.Root[:]))
	}
	slices.Sort(roots)
	requireGolden(t, roots)
}

func TestPlainPeerGivesTheGoldenRoots(t *testing.T) {
	testenv.Slow(t)
	r := testenv.Must(rig.New(t.Context(), "unused")) // Naming a product keeps New from building it.
	defer r.Close()
	file := r.Path("generated.ndjson")
	if err := spec.WriteFile(file); err != nil {
		t.Fatal(err)
	}
	roots, _, err := r.Plain(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	requireGolden(t, roots)
}
