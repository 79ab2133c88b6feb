// Package memstore has an archive and a state in memory, for tests that run thousands of times.
package memstore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

// Archive is a persistence.Archive. The zero value is empty.
type Archive struct{ objects sync.Map }

// Create implements persistence.Archive.
func (a *Archive) Create(_ context.Context, name string, content io.Reader, size int64) error {
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if int64(len(data)) != size {
		return fmt.Errorf("%s: got %d bytes of %d", name, len(data), size)
	}
	if _, taken := a.objects.LoadOrStore(name, data); taken {
		return fmt.Errorf("%s: %w", name, fs.ErrExist)
	}
	return nil
}

// Bytes returns the stored bytes without copying them, so that a test can damage it.
func (a *Archive) Bytes(name string) ([]byte, error) {
	if data, ok := a.objects.Load(name); ok {
		return data.([]byte), nil
	}
	return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// Remove deletes an object, which persistence.Archive does not allow.
func (a *Archive) Remove(name string) { a.objects.Delete(name) }

// Open implements persistence.Archive.
func (a *Archive) Open(_ context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	data, err := a.Bytes(name)
	if err != nil {
		return nil, err
	}
	if length < 0 {
		length = int64(len(data))
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(data), offset, length)), nil
}

// Size implements persistence.Archive.
func (a *Archive) Size(_ context.Context, name string) (int64, error) {
	data, err := a.Bytes(name)
	return int64(len(data)), err
}

// List implements persistence.Archive.
func (a *Archive) List(_ context.Context, folder, after string) ([]string, error) {
	if folder != "" {
		folder += "/"
	}
	var names []string
	for name := range a.objects.Range {
		rest, inside := strings.CutPrefix(name.(string), folder)
		if base, _, _ := strings.Cut(rest, "/"); inside && base > after {
			names = append(names, base)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
