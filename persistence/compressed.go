package persistence

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// store keeps objects byte for byte, in a folder or a bucket. Its exported methods are those of Rewriter.
type store interface {
	Create(ctx context.Context, name string, content io.Reader, size int64) error
	List(ctx context.Context, folder, after string) ([]string, error)
	Delete(ctx context.Context, name string) error
	// open is Archive.Open, and also says which version of the object it reads.
	open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, version, error)
	replace(ctx context.Context, name, tag string, content io.Reader, size int64) error
	// RaceCreates fails if two simultaneous requests can create the same object in folder.
	RaceCreates(ctx context.Context, folder string) error
	// DropUnfinished deletes what interrupted writes have left under folder. A write that is under way may fail.
	DropUnfinished(ctx context.Context, folder string) error
}

// version is one state of a stored object.
type version struct {
	tag  string
	size int64
}

// layout says how a version of an object is stored. Frames is nil unless it is compressed.
type layout struct {
	version
	frames *frames
}

const (
	cachedLayouts = 1024
	// maxRereads bounds how often a read starts over because its object was replaced.
	maxRereads = 4
)

// archive is a store in which packs and segments may be compressed. A compressed object keeps its name,
// since the name of a segment is what writers race for.
type archive struct {
	store
	layouts  *lru.Cache[string, layout]
	compress bool
}

func newArchive(s store) *archive {
	layouts, _ := lru.New[string, layout](cachedLayouts) // Fails only for a size below 1.
	return &archive{store: s, layouts: layouts}
}

// compressible reports whether the name is that of a pack, or of a segment of a partition's log.
func compressible(name string) bool {
	_, inPipeline, _ := strings.Cut(name, "/")
	return strings.HasPrefix(inPipeline, "packs/") || strings.HasPrefix(inPipeline, "logs/") && isSegment(name)
}

func isSegment(name string) bool { return strings.HasSuffix(name, ".segment") }

func (a *archive) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	return encode(name, content, size, a.compress, func(content io.Reader, size int64) error { return a.store.Create(ctx, name, content, size) })
}

func (a *archive) Replace(ctx context.Context, name string, content io.Reader, as Object) error {
	return encode(name, content, as.Size, as.Compressed, func(content io.Reader, size int64) error { return a.replace(ctx, name, as.Version, content, size) })
}

func encode(name string, content io.Reader, size int64, compress bool, write func(io.Reader, int64) error) error {
	if compress && compressible(name) && size > 0 {
		return writeFrames(content, size, isSegment(name), write)
	}
	return write(content, size)
}

func (a *archive) Size(ctx context.Context, name string) (int64, error) {
	object, err := a.Stat(ctx, name)
	return object.Size, err
}

func (a *archive) Stat(ctx context.Context, name string) (Object, error) {
	l, err := reread(func() (layout, error) { return a.learn(ctx, name) })
	object := Object{Size: l.size, Stored: l.size, Compressed: l.frames != nil, Version: l.tag}
	if object.Compressed {
		object.Size = l.frames.size()
	}
	return object, err
}

func reread[T any](read func() (T, error)) (result T, err error) {
	for range maxRereads {
		if result, err = read(); !errors.Is(err, ErrChanged) {
			break
		}
	}
	return result, err
}

// learn returns the present layout of an object.
func (a *archive) learn(ctx context.Context, name string) (layout, error) {
	body, l, err := a.openStart(ctx, name, int64(len(frameMagic)))
	if err != nil {
		return l, err
	}
	return l, body.Close()
}

// openStart opens the first stored bytes of an object, which tell its layout.
func (a *archive) openStart(ctx context.Context, name string, length int64) (io.ReadCloser, layout, error) {
	body, v, err := a.open(ctx, name, 0, length)
	if err != nil || !compressible(name) {
		return body, layout{version: v}, err
	}
	if known, _ := a.layouts.Get(name); known.version == v {
		return body, known, nil
	}
	l, buffered := layout{version: v}, bufio.NewReaderSize(body, len(frameMagic))
	start, err := buffered.Peek(len(frameMagic))
	if string(start) == frameMagic {
		l.frames, err = readFrames(v.size, func(offset, length int64) (io.ReadCloser, error) { return a.openVersion(ctx, name, v, offset, length) })
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	if err != nil {
		return nil, l, errors.Join(fmt.Errorf("read %s: %w", name, err), body.Close())
	}
	a.layouts.Add(name, l)
	return readCloser{buffered, body}, l, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// openVersion reads stored bytes of exactly one version of an object.
func (a *archive) openVersion(ctx context.Context, name string, want version, offset, length int64) (io.ReadCloser, error) {
	body, v, err := a.open(ctx, name, offset, length)
	if err == nil && v != want {
		a.layouts.Remove(name)
		return nil, errors.Join(fmt.Errorf("%s: %w", name, ErrChanged), body.Close())
	}
	return body, err
}

func (a *archive) Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if !compressible(name) {
		body, _, err := a.open(ctx, name, offset, length)
		return body, err
	}
	if length < 0 || length > math.MaxInt64-offset {
		length = math.MaxInt64 - offset
	}
	return reread(func() (io.ReadCloser, error) { return a.openContent(ctx, name, offset, length) })
}

func (a *archive) openContent(ctx context.Context, name string, offset, length int64) (body io.ReadCloser, err error) {
	l, known := a.layouts.Get(name)
	switch {
	case known:
	case offset == 0 && length >= int64(len(frameMagic)):
		// Most reads begin at the start, and so take one request for an object that is not compressed.
		if body, l, err = a.openStart(ctx, name, length); err != nil || l.frames == nil {
			return body, err
		}
		err = body.Close()
	default:
		l, err = a.learn(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	stored := func(offset, length int64) (io.ReadCloser, error) {
		return a.openVersion(ctx, name, l.version, offset, length)
	}
	if l.frames == nil {
		return stored(offset, length)
	}
	return l.frames.open(stored, offset, length)
}
