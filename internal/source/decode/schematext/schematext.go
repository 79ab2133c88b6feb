// Package schematext holds what Avro, Protobuf and the registry share about the text of a schema:
// its bounds, and how it is read from a file.
package schematext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/epochseal/epochseal/internal/format"
)

const (
	// MaxReferences bounds the references of a schema, direct or not.
	MaxReferences = 256
	// MaxNameBytes bounds a name. Parsers copy a namespace into each name within it.
	MaxNameBytes = 512
)

// ErrTooLarge says that a schema is over format.MaxSchemaBytes.
var ErrTooLarge = errors.New("the schema is over 1 MiB with its references; remove comments or unused types")

// CheckSize returns an error if s is over format.MaxSchemaBytes or MaxReferences.
func CheckSize(s format.Schema) error {
	if len(s.References) > MaxReferences {
		return fmt.Errorf("the schema has over %d references; merge some of them", MaxReferences)
	}
	size := len(s.Text) + len(s.Message)
	for _, reference := range s.References {
		size += len(reference.Name) + len(reference.Text)
	}
	if size > format.MaxSchemaBytes {
		return ErrTooLarge
	}
	return nil
}

// ReadFile returns a file's text as UTF-8 with "\n" for line ends and no byte order mark, so that
// the same schema is the same text whichever editor saved it.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), format.MaxSchemaBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > format.MaxSchemaBytes:
		return "", fmt.Errorf("%s: %w", path, ErrTooLarge)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return "", fmt.Errorf("%s is not UTF-8 text; give the schema's source, saved as UTF-8", path)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}
