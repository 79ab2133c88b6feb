package bundle

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Reader reads the structure of a bundle, and checks no proof or payload.
type Reader struct {
	Header Header

	file   io.ReaderAt
	size   int64
	offset int64 // of the next byte that the reader in returns
	in     *bufio.Reader
	lines  hash.Hash
}

// Part is the start of a log, or one of its windows or mappings.
type Part struct {
	Log *Log
	// Window is Checkpoint parsed. Its payload's Offset is a place in the file.
	Window     *format.Entry
	Checkpoint receipt.Leaf
	// Mapping is the leaf of what is said to be a mapping entry.
	Mapping *receipt.Leaf
}

// Open reads the header. A file that is not a bundle, or one that was saved again as text, gives an error
// of class fault.Usage, and a bundle of a later version one that wraps format.ErrVersion.
func Open(file io.ReaderAt, size int64) (*Reader, error) {
	r := &Reader{file: file, size: size, in: bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 64<<10), lines: sha256.New()}
	data, kind, err := r.readLine()
	if fault.ClassOf(err) == fault.Unfinished {
		return nil, err
	}
	if how := savedAsText(file, size); how != "" {
		return nil, fault.Usagef("the bundle was saved %s, so it cannot be checked; have the file sent unchanged, for example in a zip file", how)
	}
	var label struct {
		Version int `json:"version"`
	}
	if kind != kindHeader || json.Unmarshal(data, &label) != nil {
		return nil, fault.Usagef("this is not a bundle; give the file that %s", fault.Wording{
			Command: "`epochseal export --format bundle` wrote, or a receipt to `epochseal verify-receipt`", Library: "`epochseal export` wrote as a bundle",
		})
	}
	attested := label.Version == receipt.AttestedVersion
	if label.Version != format.Version && !attested {
		return nil, fault.Haltf("not checked: the bundle is of version %d: %w", label.Version, format.ErrVersion)
	}
	if err := decode(data, &r.Header); err != nil || profile.CheckName(r.Header.Pipeline) != nil || len(r.Header.Keys) > trust.MaxKeys || attested != (r.Header.Register != nil) {
		return nil, fault.Evidencef("altered: the bundle's header is malformed")
	}
	return r, nil
}

// Next returns the next part, and io.EOF after the last. A malformed bundle gives an error
// of class fault.Evidence.
func (r *Reader) Next() (Part, error) {
	start, sum := r.offset, hex.EncodeToString(r.lines.Sum(nil))
	data, kind, err := r.readLine()
	var part Part
	switch {
	case err != nil:
		return part, err
	case kind == kindLog:
		part.Log = new(Log)
		err = decode(data, part.Log)
	case kind == kindWindow:
		part, err = r.readWindow(data)
	case kind == kindMapping:
		var mapping mappingLine
		err, part.Mapping = decode(data, &mapping), &mapping.Entry
	case kind == kindEnd:
		var end endLine
		if err = decode(data, &end); err == nil && (end.SHA256 != sum || r.offset != r.size) {
			err = errors.New("the checksum does not match, or bytes follow it")
		}
		if err == nil {
			return part, io.EOF
		}
	default:
		err = errors.New("a log, a window, a mapping or the end should start here")
	}
	if err != nil {
		return Part{}, fault.Evidencef("byte %d of the bundle: %w", start, err)
	}
	return part, nil
}

func (r *Reader) readWindow(data []byte) (Part, error) {
	var window windowLine
	if err := decode(data, &window); err != nil {
		return Part{}, err
	}
	entry, err := format.ParseEntry([]byte(window.Checkpoint.Text))
	if err != nil || entry.Window == nil {
		return Part{}, errors.New("the checkpoint is malformed")
	}
	entry.Index, entry.Payload.Offset = window.Checkpoint.Index, r.offset
	r.skip(entry.Payload.Bytes)
	return Part{Window: &entry, Checkpoint: window.Checkpoint}, nil
}

func (r *Reader) skip(n int64) {
	r.offset = min(r.offset+n, r.size)
	if n <= int64(r.in.Buffered()) {
		_, _ = r.in.Discard(int(n)) // Discarding buffered bytes cannot fail.
	} else {
		r.in.Reset(io.NewSectionReader(r.file, r.offset, r.size-r.offset))
	}
}

// readLine returns the next line, and its kind if it has one.
func (r *Reader) readLine() (data []byte, kind string, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && len(data) <= maxLineBytes; {
		var piece []byte
		piece, err = r.in.ReadSlice('\n')
		data = append(data, piece...)
	}
	switch {
	case len(data) > maxLineBytes:
		return nil, "", fault.Evidencef("byte %d of the bundle: the line is too long", r.offset)
	case errors.Is(err, io.EOF):
		return nil, "", fault.Evidencef("the bundle ends early")
	case err != nil:
		return nil, "", fmt.Errorf("read the bundle: %w", err)
	}
	r.offset += int64(len(data))
	r.lines.Write(data)
	return data, kindOf(data), nil
}

func kindOf(data []byte) string {
	var labeled line[struct{}]
	_ = json.Unmarshal(data, &labeled) // What is not JSON has no kind, or fails to decode.
	return labeled.Kind
}

// decode reads a line, which must be in canonical form.
func decode[Body any](data []byte, body *Body) error {
	var l line[Body]
	canonical := jsontext.Value(bytes.Clone(data))
	if json.Unmarshal(data, &l, json.RejectUnknownMembers(true)) != nil || canonical.Canonicalize() != nil || !bytes.Equal(append(canonical, '\n'), data) {
		return errors.New("the line is malformed")
	}
	*body = l.Body
	return nil
}
