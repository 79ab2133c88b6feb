package export_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/export"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// fridge has a late record that shows an excursion, a window in two parts, and a correction. The ledger has
// only heads, so that no item of a checkpoint gives away what an archive hides.
func fridge(t *testing.T, signer byte, excursion string) (*archives.Site, *archives.Log, *archives.Register) {
	site := archives.New(t)
	site.Signer = archives.Key(signer)
	first := site.Log(0).Seal(archives.Reading("a", 0, "4"), archives.Reading("a", 5, "85")).Seal(archives.Reading("b", 0, "5")).Commit()
	second := site.Log(1).Seal(archives.Reading("a", 7, "4.5")).Commit()
	first.Seal(archives.Reading("a", 10, excursion)).Commit().Seal(archives.Reading("b", 300, "6")).Commit()
	site.Publish(ledger.HeadItem(first.Last().Head), ledger.HeadItem(second.Last().Head))
	r := site.Register().Start(nil).Summarize(archives.States(first, second)).Correct(register.Correction{}, archives.Reading("a", 5, "85")).Anchor(first)
	return site, first, r
}

func rewrite(t *testing.T, site *archives.Site, object, old, with string) {
	text := string(testenv.Must(os.ReadFile(site.Path(object))))
	if !strings.Contains(text, old) {
		t.Fatalf("%s lacks %q", object, old)
	}
	expect.NoError(t, os.Remove(site.Path(object)))
	expect.NoError(t, os.WriteFile(site.Path(object), []byte(strings.Replace(text, old, with, 1)), 0o600))
}

// lies each return an archive that is not the one that the ledger of fridge vouches for.
var lies = map[string]func(*testing.T) *archives.Site{
	"an edited payload": func(t *testing.T) *archives.Site {
		site, log, _ := fridge(t, 1, "11")
		rewrite(t, site, log.Segments[1].Pack, `"temperature":11`, `"temperature":-1`)
		return site
	},
	"a lost pack": func(t *testing.T) *archives.Site {
		site, log, _ := fridge(t, 1, "11")
		expect.NoError(t, os.Remove(site.Path(log.Segments[1].Pack)))
		return site
	},
	"a dropped segment": func(t *testing.T) *archives.Site {
		site, log, _ := fridge(t, 1, "11")
		expect.NoError(t, os.Remove(site.Path(log.ID.SegmentName(1))))
		return site
	},
	"a log that ends before the later revision": func(t *testing.T) *archives.Site {
		site, log, _ := fridge(t, 1, "11")
		expect.NoError(t, os.Remove(site.Path(log.ID.SegmentName(1))))
		expect.NoError(t, os.Remove(site.Path(log.ID.SegmentName(2))))
		return site
	},
	"a header that hides the later revision from a search": func(t *testing.T) *archives.Site {
		site, log, _ := fridge(t, 1, "11")
		hidden := *log.Segments[1]
		hidden.Span = log.Segments[2].Span
		rewrite(t, site, log.ID.SegmentName(1), string(log.Segments[1].Encode()), string(hidden.Encode()))
		return site
	},
	"a dropped partition": func(t *testing.T) *archives.Site {
		site, log, _ := fridge(t, 1, "11")
		log.ID.Partition = 1
		expect.NoError(t, os.RemoveAll(site.Path(log.ID.Folder())))
		return site
	},
	"history sealed again by the operator": func(t *testing.T) *archives.Site {
		site, _, _ := fridge(t, 1, "7")
		return site
	},
	"history sealed again by a stranger": func(t *testing.T) *archives.Site {
		site, _, _ := fridge(t, 2, "7")
		return site
	},
	"the same entries under a stranger's heads": func(t *testing.T) *archives.Site {
		site, _, _ := fridge(t, 2, "11")
		return site
	},
	"a hidden correction": func(t *testing.T) *archives.Site {
		site, _, r := fridge(t, 1, "11")
		expect.NoError(t, os.Remove(site.Path(register.SegmentName(archives.Pipeline, r.Last().Index()))))
		return site
	},
	"a hidden register": func(t *testing.T) *archives.Site {
		site, _, r := fridge(t, 1, "11")
		for _, s := range r.Segments {
			expect.NoError(t, os.Remove(site.Path(register.SegmentName(archives.Pipeline, s.Index()))))
		}
		return site
	},
	"a correction with another reason": func(t *testing.T) *archives.Site {
		site, _, r := fridge(t, 1, "11")
		rewrite(t, site, register.SegmentName(archives.Pipeline, r.Last().Index()), "outside", "in situ")
		return site
	},
	"a correction that a stranger signed": func(t *testing.T) *archives.Site {
		site, _, r := fridge(t, 1, "11")
		site.Signer = archives.Key(2)
		r.Correct(register.Correction{}, archives.Reading("a", 10, "11"))
		return site
	},
	"an expiry that a stranger signed": func(t *testing.T) *archives.Site {
		site, _, r := fridge(t, 1, "11")
		site.Signer = archives.Key(2)
		r.Remove(register.Removal{Before: hour(2)}, register.Removed{})
		return site
	},
	"a later revision that is erased with no entry in the register": func(t *testing.T) *archives.Site {
		site, log, _ := fridge(t, 1, "11")
		log.Stub(3)
		return site
	},
	unsignedProfile: func(t *testing.T) *archives.Site {
		site, _, _ := fridge(t, 1, "11")
		rewrite(t, site, format.ProfileName(archives.Pipeline), `"missing":[]`, `"missing":["11"]`)
		return site
	},
}

// unsignedProfile is the one lie that need not fail an export, which does not go by that file.
const unsignedProfile = "a profile.json in which the excursion is a missing value"

func bundle(ctx context.Context, out io.Writer, s export.Selection) (written export.Written, err error) {
	chosen := prove.Selection{Found: s.Checked.Windows, Checked: &prove.Checked{Heads: s.Checked.Heads, Keys: s.Checked.Keys}}
	written.Windows, err = prove.Bundle(ctx, out, s.Catalog, chosen, s.Heads)
	return written, err
}

var everyFormat = map[string]export.Writer{"csv": export.CSV, "prov": export.Prov, "ndjson": export.NDJSON, "parquet": export.Parquet, "bundle": bundle}

// turncoat answers so many requests from one archive, and the rest from another.
type turncoat struct {
	archive.Store
	then archive.Store
	left atomic.Int64
}

func turning(first archive.Store, requests int64, then archive.Store) *turncoat {
	s := &turncoat{Store: first, then: then}
	s.left.Store(requests)
	return s
}

func (s *turncoat) next() archive.Store {
	if s.left.Add(-1) < 0 {
		return s.then
	}
	return s.Store
}

func (s *turncoat) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	return s.next().Open(ctx, name, offset, length)
}

func (s *turncoat) Size(ctx context.Context, name string) (int64, error) {
	return s.next().Size(ctx, name)
}

func (s *turncoat) List(ctx context.Context, folder, after string) ([]string, error) {
	return s.next().List(ctx, folder, after)
}

// verified exports from store as the command does with --key, under the key and the ledger of honest.
// If name is no format, it only checks.
func verified(t *testing.T, honest *archives.Site, store archive.Store, name string, filter archive.Filter) (string, error) {
	c, order := archive.Catalog{Archive: store, Pipeline: archives.Pipeline}, archive.ByStation
	if name == "bundle" {
		order = archive.ByLog
	}
	report, checked, err := verify.Collect(t.Context(), verify.Options{Catalog: c, Ledger: honest.Ledger, Keys: []string{archives.Key(1).Public}, Pinned: true, Filter: filter}, order)
	if checked == nil {
		return "", cmp.Or(report.Err(), err)
	}
	defer checked.Windows.Close()
	if everyFormat[name] == nil {
		return "", nil
	}
	var out bytes.Buffer
	write := func(out io.Writer) error {
		_, err := everyFormat[name](t.Context(), out, export.Selection{Catalog: c, Filter: filter, Heads: checked.Anchors, Checked: checked})
		return err
	}
	if err = export.Withhold(&out, write, func(*io.SectionReader) error { return nil }); err != nil && out.Len() > 0 {
		t.Errorf("%d bytes went out before: %v", out.Len(), err)
	}
	return out.String(), err
}

var filters = []archive.Filter{{}, archive.At("a", archives.Start)}

func TestAVerifiedExportOfAnHonestArchiveIsThePlainOne(t *testing.T) {
	site, _, _ := fridge(t, 1, "11")
	heads := testenv.Must(ledger.ReadHeads(t.Context(), site.Ledger, archives.Pipeline, site.Keys()))
	for name, write := range everyFormat {
		for _, filter := range filters {
			var plain bytes.Buffer
			if name == "bundle" {
				testenv.Must(prove.Bundle(t.Context(), &plain, site.Catalog, prove.Selection{Filter: filter}, heads))
			} else {
				testenv.Must(write(t.Context(), &plain, export.Selection{Catalog: site.Catalog, Filter: filter, Heads: heads}))
			}
			same(t, testenv.Must(verified(t, site, site.Catalog.Archive, name, filter)), plain.String())
		}
	}
}

func TestAVerifiedExportRefusesEveryLie(t *testing.T) {
	testenv.Slow(t)
	honest, _, _ := fridge(t, 1, "11")
	for lie, tell := range lies {
		store := tell(t).Catalog.Archive
		for _, filter := range filters {
			if _, err := verified(t, honest, store, "ndjson", filter); lie != unsignedProfile && fault.ClassOf(err) != fault.Evidence {
				t.Errorf("%s, station %q: got %v", lie, filter.Station, err)
			}
		}
	}
}

// The archive turns into a lie, or out of one, after each number of requests. The export must fail, or be the honest one.
func TestAnArchiveThatChangesMeanwhileGetsNoLieIntoAnExport(t *testing.T) {
	testenv.Analysis(t)
	honest, _, _ := fridge(t, 1, "11")
	truth, filter := honest.Catalog.Archive, filters[1]
	counted := turning(truth, 0, truth)
	testenv.Must(verified(t, honest, counted, "nothing", filter))
	checking := -counted.left.Load()
	for lie, tell := range lies {
		falsehood := tell(t).Catalog.Archive
		for name := range everyFormat {
			counted = turning(truth, 0, truth)
			want := testenv.Must(verified(t, honest, counted, name, filter))
			for requests := range -counted.left.Load() {
				if requests < checking && name != "csv" {
					continue // The check is the same for all formats.
				}
				for _, store := range []*turncoat{turning(truth, requests, falsehood), turning(falsehood, requests, truth)} {
					if got, err := verified(t, honest, store, name, filter); err == nil && withoutKeys(got) != withoutKeys(want) {
						t.Fatalf("%s after %d requests: %s has\n%q\nin place of\n%q", lie, requests, name, got, want)
					}
				}
			}
		}
	}
}

// withoutKeys leaves the honest key out of a bundle, and the checksum that covers it, since the archive need not list it.
func withoutKeys(exported string) string {
	exported, _, _ = strings.Cut(exported, `{"kind":"end"`)
	return strings.Replace(exported, `"keys":["`+archives.Key(1).Public+`"]`, `"keys":[]`, 1)
}
