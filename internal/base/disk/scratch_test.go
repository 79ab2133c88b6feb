package disk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/disk"
)

func TestScratchLeavesNoNameInItsFolder(t *testing.T) {
	usual, given := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", usual)
	for folder, want := range map[string]string{"": usual, given: given} {
		f, err := disk.Scratch(folder)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		if left, err := os.ReadDir(want); filepath.Dir(f.Name()) != want || len(left) > 0 || err != nil {
			t.Errorf("Scratch(%q) made %s, and left %v in %s: %v", folder, f.Name(), left, want, err)
		}
	}
}

func TestScratchBlamesTMPDIROnlyIfItWasUsed(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", absent)
	for folder, want := range map[string]bool{"": true, absent: false} {
		if _, err := disk.Scratch(folder); err == nil || strings.Contains(err.Error(), "set TMPDIR") != want {
			t.Errorf("Scratch(%q): %v", folder, err)
		}
	}
}
