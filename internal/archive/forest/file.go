package forest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
)

// A file of nodes is a header and a body of records. Its name is the hash of its header, which has the hash of each
// page of the body, and the names of all that the records point to. So one name vouches for a whole forest.
const (
	fileMagic      = "epochseal nodes 1\n"
	prefixBytes    = len(fileMagic) + 4
	pageBytes      = 32 << 10
	maxHeaderBytes = 64 << 20
	maxRecordBytes = 256 << 20

	cachedPages   = 1024
	cachedHeaders = 1024
)

// name is that of a file of nodes or a pack, or the id of a log.
type name = format.HexHash

// ref points to a record. Its file is zero for the one that is being built, and all of it is zero for none.
type ref struct {
	file           name
	offset, length int64
}

// builder collects the records of a new file.
type builder struct {
	body    []byte
	names   []byte
	numbers map[name]int64 // from 1
}

func appendInt(dst []byte, n int64) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func (b *builder) appendName(dst []byte, n name) []byte {
	if n != (name{}) && b.numbers[n] == 0 {
		b.numbers[n], b.names = int64(len(b.numbers)+1), append(b.names, n[:]...)
	}
	return appendInt(dst, b.numbers[n])
}

func (b *builder) appendRef(dst []byte, r ref) []byte {
	return appendInt(appendInt(b.appendName(dst, r.file), r.offset), r.length)
}

// add takes the body with one more record appended, and returns where that is.
func (b *builder) add(grown []byte) ref {
	r := ref{offset: int64(len(b.body)), length: int64(len(grown) - len(b.body))}
	b.body = grown
	return r
}

// header returns what goes before the body.
func (b *builder) header(root ref) []byte {
	fields := b.appendRef(nil, root)
	fields = slices.Concat(appendInt(nil, int64(len(b.numbers))), b.names, fields)
	for page := range slices.Chunk(b.body, pageBytes) {
		sum := sha256.Sum256(page)
		fields = append(fields, sum[:]...)
	}
	return append(binary.BigEndian.AppendUint32([]byte(fileMagic), uint32(len(fields))), fields...)
}

// file is a stored file's header.
type file struct {
	name      name
	names     []byte
	root      ref
	pageSums  []byte
	bodyStart int64
}

// decoder reads a record. Once something is out of range, it sets broken and returns zeros.
type decoder struct {
	file   *file
	data   []byte
	broken bool
}

func (d *decoder) int() int64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 || n > format.MaxNumber {
		d.data, d.broken = nil, true
		return 0
	}
	d.data = d.data[size:]
	return int64(n)
}

func (d *decoder) bytes(n int64) []byte {
	if n > int64(len(d.data)) {
		d.data, d.broken = nil, true
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) hash() (h format.Hash) {
	copy(h[:], d.bytes(sha256.Size))
	return h
}

func (d *decoder) name() name {
	end := d.int() * sha256.Size
	if d.broken = d.broken || end > int64(len(d.file.names)); d.broken || end == 0 {
		return d.file.name
	}
	return name(d.file.names[end-sha256.Size : end])
}

func (d *decoder) ref() ref {
	if r := (ref{d.name(), d.int(), d.int()}); r.length > 0 {
		return r
	}
	return ref{}
}

// Files is the part of an archive's store that files of nodes need.
type Files interface {
	Create(ctx context.Context, name string, content io.Reader, size int64) error
	Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error)
}

// ErrDamaged means that a file of nodes is lost or altered. The index can be computed anew without it.
var ErrDamaged = errors.New("a file of the index is missing or damaged")

// files reads and writes the files of one pipeline. It checks all that it reads against the name that led to it.
type files struct {
	store   Files
	folder  string
	headers *lru.Cache[name, *file]
	pages   *lru.Cache[ref, []byte] // by file and offset
}

func newFiles(store Files, folder string) *files {
	// These fail only for a size below 1.
	headers, _ := lru.New[name, *file](cachedHeaders)
	pages, _ := lru.New[ref, []byte](cachedPages)
	return &files{store, folder, headers, pages}
}

func (s *files) path(n name) string {
	return fmt.Sprintf("%s/%x/%x.nodes", s.folder, n[:1], n[:])
}

func (s *files) damaged(n name) error {
	return fault.Evidencef("%w: %s%s", ErrDamaged, s.path(n), fault.CommandOnly("; `epochseal index --rebuild` computes it anew"))
}

func (s *files) create(ctx context.Context, b *builder, root ref) (name, error) {
	header := b.header(root)
	n := name(sha256.Sum256(header))
	err := s.store.Create(ctx, s.path(n), io.MultiReader(bytes.NewReader(header), bytes.NewReader(b.body)), int64(len(header)+len(b.body)))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return n, fmt.Errorf("store %s: %w", s.path(n), err)
	}
	return n, nil
}

func (s *files) readRange(ctx context.Context, n name, offset, length int64) ([]byte, error) {
	data, err := archive.ReadRange(ctx, s.store, s.path(n), offset, make([]byte, length))
	if errors.Is(err, fs.ErrNotExist) {
		err = s.damaged(n)
	}
	return data, err
}

func (s *files) open(ctx context.Context, n name) (*file, error) {
	if f, cached := s.headers.Get(n); cached {
		return f, nil
	}
	header, err := s.readRange(ctx, n, 0, int64(prefixBytes))
	if err == nil && len(header) == prefixBytes {
		header, err = s.readRange(ctx, n, 0, int64(prefixBytes)+min(int64(binary.BigEndian.Uint32(header[len(fileMagic):])), maxHeaderBytes))
	}
	if err != nil {
		return nil, err
	}
	if sha256.Sum256(header) != n || !bytes.HasPrefix(header, []byte(fileMagic)) || len(header) < prefixBytes {
		return nil, s.damaged(n)
	}
	f := &file{name: n, bodyStart: int64(len(header))}
	d := decoder{file: f, data: header[prefixBytes:]}
	f.names = d.bytes(d.int() * sha256.Size)
	f.root = d.ref()
	if f.pageSums = d.data; d.broken {
		return nil, s.damaged(n)
	}
	s.headers.Add(n, f)
	return f, nil
}

// read returns a decoder of the record at r.
func (s *files) read(ctx context.Context, r ref) (decoder, error) {
	f, err := s.open(ctx, r.file)
	d := decoder{file: f}
	for at, end := r.offset, r.offset+min(r.length, maxRecordBytes); err == nil && at < end; at += pageBytes - at%pageBytes {
		var page []byte
		page, err = s.page(ctx, f, at/pageBytes)
		part := page[min(at%pageBytes, int64(len(page))):]
		if part = part[:min(end-at, int64(len(part)))]; d.data == nil {
			d.data = slices.Clip(part)
		} else {
			d.data = append(d.data, part...)
		}
	}
	return d, err
}

func (s *files) page(ctx context.Context, f *file, number int64) ([]byte, error) {
	id := ref{file: f.name, offset: number}
	if page, cached := s.pages.Get(id); cached {
		return page, nil
	}
	page, err := s.readRange(ctx, f.name, f.bodyStart+number*pageBytes, pageBytes)
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(page); !bytes.HasPrefix(f.pageSums[min(number*sha256.Size, int64(len(f.pageSums))):], sum[:]) {
		return nil, s.damaged(f.name)
	}
	s.pages.Add(id, page)
	return page, nil
}
