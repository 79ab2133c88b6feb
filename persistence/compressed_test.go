package persistence_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/persistence"
)

const (
	packName, segmentName = "p/packs/00/00.ndjson", "p/logs/t/0/000000000000.segment"
	frameBytes            = 512 << 10
)

// readings returns generated lines that fill a little over two frames.
func readings() string {
	var lines strings.Builder
	for n := 0; lines.Len() < 2*frameBytes+100; n++ {
		fmt.Fprintf(&lines, `{"station":"fridge-%d","temperature":%d,"note":"%s"}`+"\n", n%7, n%13, strings.Repeat("n", 200))
	}
	return lines.String()
}

func replacesAndDeletes(t *testing.T, opened persistence.Archive) {
	a, ctx := opened.(persistence.Rewriter), t.Context()
	mustCreate(t, a, packName, "first")
	first := testenv.Must(a.Stat(ctx, packName))
	expect.NoError(t, a.Replace(ctx, packName, strings.NewReader("other"), first))
	if err := a.Replace(ctx, packName, strings.NewReader("stale"), first); !errors.Is(err, persistence.ErrChanged) {
		t.Errorf("replacing a version that is gone: %v", err)
	}
	expect.Equal(t, "content", readText(t, a, packName, 2, -1), "her")
	empty := testenv.Must(a.Stat(ctx, packName))
	empty.Size = 0
	expect.NoError(t, a.Replace(ctx, packName, strings.NewReader(""), empty))
	expect.Equal(t, "content", readText(t, a, packName, 1, 3)+readText(t, a, packName, 0, -1), "")
	expect.NoError(t, errors.Join(a.Delete(ctx, packName), a.Delete(ctx, packName)))
	if _, err := a.Size(ctx, packName); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Delete: %v", err)
	}
}

func compresses(t *testing.T, plain persistence.Archive) {
	a, content, random := testenv.Must(persistence.Compressing(plain)).(persistence.Rewriter), readings(), rand.New(rand.NewPCG(1, 2))
	for name, want := range map[string]bool{packName: true, segmentName: true, "p/register/000000000000.segment": false} {
		mustCreate(t, a, name, content)
		object := testenv.Must(a.Stat(t.Context(), name))
		expect.Equal(t, name, []any{object.Size, object.Compressed, object.Stored < object.Size/10}, []any{int64(len(content)), want, want})
		for _, offset := range []int{0, 4095, frameBytes - 1, frameBytes, random.IntN(len(content)), len(content) - 1, len(content), len(content) + 1} {
			for _, length := range []int{0, 2, random.IntN(len(content))} {
				if readText(t, plain, name, int64(offset), int64(length)) != content[min(offset, len(content)):min(offset+length, len(content))] {
					t.Errorf("%d bytes of %s from %d differ", length, name, offset)
				}
			}
		}
	}
	for _, size := range []int64{3, 5} {
		if err := a.Create(t.Context(), "p/packs/wrong", strings.NewReader("1234"), size); err == nil {
			t.Errorf("4 bytes were stored as %d", size)
		}
	}
}

func TestAReaderFollowsAnObjectThatAnotherProcessRewrites(t *testing.T) {
	dir, content := t.TempDir(), readings()
	reader, writer := openArchive(t, dir), openArchive(t, dir).(persistence.Rewriter)
	mustCreate(t, writer, packName, content)
	for _, compressed := range []bool{true, true, false} {
		expect.Equal(t, "before", readText(t, reader, packName, frameBytes, 50), content[frameBytes:][:50])
		object := testenv.Must(writer.Stat(t.Context(), packName))
		object.Compressed, content = compressed, content[1000:]+content[:1000]
		expect.NoError(t, writer.Replace(t.Context(), packName, strings.NewReader(content), object))
		expect.Equal(t, "after", readText(t, reader, packName, frameBytes, 50), content[frameBytes:][:50])
	}
}

func TestACompressedPackIsPlainZstdAndEachFrameStandsAlone(t *testing.T) {
	dir, content := t.TempDir(), readings()
	mustCreate(t, testenv.Must(persistence.Compressing(openArchive(t, dir))), packName, content)
	path := filepath.Join(dir, packName)
	stored := testenv.Must(os.ReadFile(path))
	decoder := testenv.Must(zstd.NewReader(nil))
	defer decoder.Close()
	if string(testenv.Must(decoder.DecodeAll(stored, nil))) != content {
		t.Error("zstd reads other bytes")
	}

	damaged := bytes.Clone(stored)
	damaged[100] ^= 1
	expect.NoError(t, os.WriteFile(path, damaged, 0o644))
	if readText(t, openArchive(t, dir), packName, 0, -1) != strings.Repeat("\x00", frameBytes)+content[frameBytes:] {
		t.Error("damage to the first frame does not read as zeros there, and as the content elsewhere")
	}
	for name, broken := range map[string][]byte{"cut short": stored[:len(stored)-1], "with a hidden frame": append(bytes.Clone(stored), stored...)} {
		expect.NoError(t, os.WriteFile(path, broken, 0o644))
		if readText(t, openArchive(t, dir), packName, 0, -1) != string(broken) {
			t.Errorf("a pack %s is not read as it is stored", name)
		}
	}
}
