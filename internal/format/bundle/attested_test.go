package bundle_test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/bundle"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/messages/proof"
)

const goldenAttested = "testdata/attested.bundle"

// checkKept checks a bundle for someone who pins the first key and has kept the heads of these segments.
func checkKept(file []byte, kept ...*register.Segment) error {
	var required messages.Requirements
	for _, s := range kept {
		required.Heads = append(required.Heads, s.Head.Note)
	}
	return checkInLibrary(file, proof.Trust{PublicKeys: []string{archives.Key(1).Public}, Require: required})
}

// checkInLibrary returns the library's error, with the findings in its message.
func checkInLibrary(file []byte, trust proof.Trust) error {
	report, err := proof.Bundle(bytes.NewReader(file), int64(len(file)), trust)
	if err != nil {
		return fmt.Errorf("%w: %v", err, report.Findings)
	}
	return nil
}

func refused(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

func attest(t *testing.T, site *archives.Site, s prove.Selection, kept *register.Segment) prove.Selection {
	s.Found = testenv.Must(s.Find(t.Context(), site.Catalog))
	t.Cleanup(s.Found.Close)
	testenv.Must(s.Attest(t.Context(), site.Catalog.Register(), []register.Head{kept.Head.Head}))
	return s
}

func TestGoldenAttested(t *testing.T) {
	site := archives.New(t)
	first := site.Log(0).Seal(reading("b", 0, "7")).Commit()
	r := site.Register().Start(nil).Summarize(archives.States(first))
	kept := r.Last()
	first.Seal(reading("a", 0, "1.5")).Commit()
	second := site.Log(1).Seal(reading("a", 120, "2.5")).Commit()
	r.Summarize(archives.States(first, second))
	s := attest(t, site, only("a"), kept)
	// The pipeline runs on while the bundle is made.
	first.Seal(reading("a", 240, "3")).Commit()
	r.Summarize(archives.States(first, second))
	file := testenv.Must(export(t, site, s, false))
	testenv.Golden(t, goldenAttested, file)
	expect.NoError(t, checkKept(file, kept))
	expect.Equal(t, "windows", testenv.Must(check(t, file, pinned())).Summary().Windows, 2)
}

func TestEachLogNeedsItsLinks(t *testing.T) {
	lines := slices.Collect(strings.Lines(string(testenv.Must(os.ReadFile(goldenAttested)))))
	// The header, and for each of two logs its line, a window and one record. The second log has no hash in its links.
	l, links := lines[:7], regexp.MustCompile(`"links":\[\[\],\[\],\[\]\],`)
	expect.NoError(t, checkKept(mended(l)))
	for put, want := range map[string]string{
		``:                       "if, and only if, the bundle is attested",
		`"links":[[],[]],`:       "one link for each step",
		`"links":[[],[],[],[]],`: "one link for each step",
		`"links":[[],null,[]],`:  "the line is malformed",
		`"links":null,`:          "the line is malformed",
	} {
		refused(t, checkKept(mended(slices.Concat(l[:4], []string{links.ReplaceAllString(l[4], put)}, l[5:]))), want)
	}
}

func TestALogThatWasSealedAgainFailsUnderAKeptHead(t *testing.T) {
	original := archives.New(t).Log(0).Seal(reading("a", 0, "19.5")).Commit()
	site := archives.New(t)
	resealed := site.Log(0).Seal(reading("a", 0, "4.5")).Commit()
	// This is the best link that the operator has: the one from its new log's head of the original's size.
	older := resealed.Last().Head.Head
	resealed.Seal(reading("b", 0, "7")).Commit()
	r := site.Register().Start(nil).Summarize(archives.States(original)).Summarize(archives.States(resealed))
	kept := r.Segments[1]

	s := only("a")
	s.Attested = &prove.Attested{Excerpt: &attestation.Excerpt{Summary: 3}, Logs: r.Last().Logs}
	var err error
	s.Attested.Excerpt.Steps, _, err = site.Catalog.Register().Excerpt(t.Context(), 2, 3)
	expect.NoError(t, err)
	_, err = export(t, site, s, false)
	expect.Fault(t, err, fault.Evidence, "does not lead to its signed head")

	prover := testenv.Must(prove.NewProver(t.Context(), site.Catalog.Log(resealed.ID)))
	head := prover.Newest
	window := testenv.Must(site.Catalog.Find(t.Context(), archive.At("a", archives.Start), false))[0]
	forge := func(links attestation.Links, sizes ...int64) []byte {
		steps, _, err := site.Catalog.Register().Excerpt(t.Context(), sizes...)
		expect.NoError(t, err)
		var file bytes.Buffer
		w := bundle.NewWriter(&file)
		w.Header(archives.Pipeline, nil, &attestation.Excerpt{Steps: steps, Summary: 3})
		w.Log(bundle.Log{Head: head.Note, Profile: testenv.Must(prover.Leaf(&prover.Profile, head.Head)), Links: links})
		w.Window(testenv.Must(prover.Leaf(&window.Entry, head.Head)))
		testenv.Must(w.WriteString(reading("a", 0, "4.5") + "\n"))
		expect.NoError(t, w.Close())
		return file.Bytes()
	}
	// Without the kept head's step the bundle is sound, so only the kept head tells the lie.
	without := forge(attestation.Links{nil, nil}, 3)
	expect.NoError(t, checkKept(without))
	refused(t, checkKept(without, kept), "does not show that its register has the kept head")
	for _, link := range []format.Path{nil, testenv.Must(prover.Extension(older, head.Head))} {
		refused(t, checkKept(forge(attestation.Links{nil, link, nil}, 2, 3), kept), "not consistent with the one in entry 1 of the register")
	}
}
