package persistence

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestANamedPipeIsNoObject(t *testing.T) {
	root := t.TempDir()
	a := newArchive(&folderArchive{root: root})
	if err := syscall.Mkfifo(filepath.Join(root, "pipe"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, openErr := a.Open(t.Context(), "pipe", 0, 1)
	_, sizeErr := a.Size(t.Context(), "pipe")
	names, listErr := a.List(t.Context(), "pipe", "")
	if !errors.Is(openErr, fs.ErrNotExist) || !errors.Is(sizeErr, fs.ErrNotExist) || listErr != nil || len(names) > 0 {
		t.Errorf("open: %v; size: %v; list: %q, %v", openErr, sizeErr, names, listErr)
	}
}

func TestAReaderSyncsTheFolderOfAnObjectThatIsStillStaged(t *testing.T) {
	root := t.TempDir()
	a, original := newArchive(&folderArchive{root: root}), syncFolder
	var synced []string
	syncFolder = func(dir string) error {
		synced = append(synced, dir)
		return original(dir)
	}
	defer func() { syncFolder = original }()
	expect.NoError(t, a.Create(t.Context(), "log/0", strings.NewReader("x"), 1))
	testenv.Must(a.Open(t.Context(), "log/0", 0, 1)).Close()
	expect.Equal(t, "synced after a finished create", synced, nil)

	expect.NoError(t, os.Link(filepath.Join(root, "log/0"), filepath.Join(root, stagingFolder, ".new-1")))
	testenv.Must(a.Open(t.Context(), "log/0", 0, 1)).Close()
	expect.Equal(t, "synced", synced, []string{filepath.Join(root, "log")})
}
