package keyfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 64 << 10

// errKeyAsPath stands in for the system's error, which would quote the key.
var errKeyAsPath = errors.New("a private key was given in place of a file's name; store it in a file, and name that")

// ReadText returns the text of a small file, without a byte order mark and the space around it.
// A file of more than 64 KiB is an error.
func ReadText(path string) (string, error) {
	data, err := readBounded(path, maxFileBytes)
	if err == nil {
		// Editors and PowerShell save text behind a byte order mark, as UTF-8 or UTF-16.
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return strings.TrimSpace(string(data)), err
}

func readBounded(path string, limit int) ([]byte, error) {
	if holdsSecret(path) {
		return nil, errKeyAsPath
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d KiB, and so cannot be the right file", path, limit>>10)
	}
	return data, nil
}

// HoldsKey reports whether path is a file with a private or a public key in it.
func HoldsKey(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, _ := ReadText(path) // What cannot be read is no key.
	first, _, _ := strings.Cut(text, "\n")
	return holdsSecret(text) || isPEM(text) || parseLine(strings.TrimSpace(first)).key != nil
}
