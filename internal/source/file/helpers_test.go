package file

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func tryOpen(t testing.TB, content string, options Options) (*File, error) {
	set, err := Open(t.Context(), Arguments{Paths: []string{write(t, "data", content)}}, options)
	if err != nil {
		return nil, err
	}
	return set.Files[0], nil
}

func open(t testing.TB, content string, options Options) *File {
	t.Helper()
	f, err := tryOpen(t, content, options)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func eachChunk(t testing.TB, f *File, from int64, visit func(*record.Chunk)) error {
	r, err := f.Open(t.Context(), source.Position{Offset: from})
	if err != nil {
		return err
	}
	defer r.Close()
	for {
		chunk, err := r.Read(t.Context())
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		visit(chunk)
		chunk.Release()
	}
}

// canonical returns what sealing makes of f, under the profile of options or the one detected.
func canonical(t testing.TB, f *File, options Options) (records string, rejects []record.Reject) {
	t.Helper()
	p := options.Profile
	if p == nil {
		given := profile.Settings{StationField: f.Reading.StationField, TimeField: f.Reading.TimeField, EpochUnit: options.Given.EpochUnit}
		settings, err := detect.Settings(testenv.Must(f.Sample(t.Context())).Values, given)
		if err != nil {
			t.Fatal(err)
		}
		p = new(testenv.Must(settings.Apply(profile.Default())))
	}
	requireFit(t, f, *p)
	decoder := testenv.Must(canon.NewDecoder(*p, nil))
	var all strings.Builder
	var batch record.Batch
	err := eachChunk(t, f, 0, func(chunk *record.Chunk) {
		decoder.Decode(chunk, 0, &batch)
		all.Write(batch.Data)
		rejects = append(rejects, batch.Rejects...)
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String(), rejects
}

// requireFit requires that an auditor accepts the reading that was detected for f.
func requireFit(t testing.TB, f *File, p profile.Profile) {
	t.Helper()
	detected := f.Detected
	misreading := testenv.Must(f.CheckReading(t.Context(), &p))
	f.Detected = detected
	if misreading != nil {
		t.Fatalf("the reading %s does not fit: %s", f.stored, misreading.Cause)
	}
}

func requireUsage(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if fault.ClassOf(err) != fault.Usage {
		t.Fatalf("got %v, want a usage error", err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
}

func encoded(e encoding.Encoding, text string) string {
	return testenv.Must(e.NewEncoder().String(text))
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	testenv.Must(w.Write([]byte(content)))
	testenv.Must(0, w.Close())
	return out.String()
}

func zstded(content string) string {
	return string(testenv.Must(zstd.NewWriter(nil)).EncodeAll([]byte(content), nil))
}

// zipped takes names and contents in turn.
func zipped(members ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		testenv.Must(testenv.Must(w.Create(members[i])).Write([]byte(members[i+1])))
	}
	testenv.Must(0, w.Close())
	return out.String()
}
