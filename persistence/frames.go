package persistence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	seekable "github.com/SaveTheRbtz/zstd-seekable-format-go/pkg"
	"github.com/klauspost/compress/zstd"

	"github.com/epochseal/epochseal/internal/base/disk"
)

// A compressed object is in zstd's seekable format: frames that can each be read alone, and then a table of them.
const (
	frameMagic = "\x28\xb5\x2f\xfd"
	frameBytes = 512 << 10
	// A segment's first frame is short, since its header is often read alone.
	headerFrameBytes = 4 << 10
	// An object that is larger than spoolAbove is compressed into a temporary file.
	spoolAbove = 64 << 20

	// The table has tableBytes, and entryBytes for each frame. It ends in the number of frames, and five more bytes.
	tableBytes, entryBytes, footerBytes = 17, 12, 9
	// usualFrames is how many entries the first read of a table takes.
	usualFrames = 256
	maxFrames   = 1 << 20
)

// Both constructors fail only for options that are out of range.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithWindowSize(frameBytes))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(frameBytes))
		return d
	})
)

// writeFrames compresses size bytes of content, and gives the result to write.
func writeFrames(content io.Reader, size int64, shortStart bool, write func(io.Reader, int64) error) error {
	if size <= spoolAbove {
		var buffer bytes.Buffer
		if err := compress(&buffer, content, size, shortStart); err != nil {
			return err
		}
		return write(&buffer, int64(buffer.Len()))
	}
	spool, err := disk.Scratch("")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := compress(spool, content, size, shortStart); err != nil {
		return err
	}
	stored, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return write(io.NewSectionReader(spool, 0, stored), stored)
}

func compress(to io.Writer, content io.Reader, size int64, shortStart bool) error {
	w, err := seekable.NewWriter(to, encoder())
	if err != nil {
		return err
	}
	buffer := make([]byte, min(size, frameBytes))
	for left := size; left > 0; {
		frame := buffer[:min(left, frameBytes)]
		if left == size && shortStart {
			frame = frame[:min(left, headerFrameBytes)]
		}
		if _, err := io.ReadFull(content, frame); err != nil {
			return fmt.Errorf("read the content to compress: %w", err)
		}
		if _, err := w.Write(frame); err != nil {
			return err
		}
		left -= int64(len(frame))
	}
	if _, err := io.ReadFull(content, buffer[:1]); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("the content to compress does not end where it should"), err)
	}
	return w.Close()
}

// storedRange reads stored bytes of one object.
type storedRange func(offset, length int64) (io.ReadCloser, error)

// frames is the table of a compressed object.
type frames struct{ *seekable.SeekTable }

func (f *frames) size() int64 { return int64(f.Size()) }

// readFrames reads the table at the end of an object of the given size. It returns nil if that is damaged. The
// object is then read as it is stored, and so fails the checks of its content like any other that was altered.
func readFrames(size int64, stored storedRange) (*frames, error) {
	last := func(length int64) ([]byte, error) {
		body, err := stored(max(size-length, 0), length)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return io.ReadAll(body)
	}
	end, err := last(tableBytes + usualFrames*entryBytes)
	if err != nil || len(end) < tableBytes {
		return nil, err
	}
	count := int64(binary.LittleEndian.Uint32(end[len(end)-footerBytes:]))
	length := tableBytes + count*entryBytes
	if count > maxFrames || length > size {
		return nil, nil
	}
	if count > usualFrames {
		if end, err = last(length); err != nil {
			return nil, err
		}
	}
	if table, damaged := seekable.NewSeekTable(end[max(int64(len(end))-length, 0):]); damaged == nil && fills(table, size-length) {
		return &frames{table}, nil
	}
	return nil, nil
}

// fills reports whether frames of allowed sizes take exactly the bytes before their table.
func fills(table *seekable.SeekTable, bytes int64) bool {
	for id := range table.NumFrames() {
		frame, _ := table.EntryByID(id)
		if frame.DecompressedSize == 0 || frame.DecompressedSize > frameBytes || frame.CompressedSize > 2*frameBytes {
			return false
		}
		bytes -= int64(frame.CompressedSize)
	}
	return bytes == 0
}

// open reads a range of the content, with one request for the frames that hold it.
func (f *frames) open(stored storedRange, offset, length int64) (io.ReadCloser, error) {
	length = min(length, f.size()-offset)
	if length <= 0 {
		return stored(0, 0)
	}
	first, _ := f.EntryByDecompressedOffset(uint64(offset))
	last, _ := f.EntryByDecompressedOffset(uint64(offset + length - 1))
	body, err := stored(int64(first.CompressedOffset), int64(last.CompressedOffset-first.CompressedOffset)+int64(last.CompressedSize))
	if err != nil {
		return nil, err
	}
	return readCloser{io.LimitReader(&frameReader{frames: f, body: body, next: first.ID, skip: offset - int64(first.DecompressedOffset)}, length), body}, nil
}

// frameReader decompresses one frame after another.
type frameReader struct {
	*frames
	body          io.Reader
	next, skip    int64
	stored, plain []byte
	unread        []byte // of plain
}

func (r *frameReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		frame, _ := r.EntryByID(r.next)
		r.stored = slices.Grow(r.stored[:0], int(frame.CompressedSize))[:frame.CompressedSize]
		if _, err := io.ReadFull(r.body, r.stored); errors.Is(err, io.EOF) {
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
		var damaged error
		// A damaged frame reads as zeros. That fails the hashes of what it held, and leaves the other frames readable.
		if r.plain, damaged = decoder().DecodeAll(r.stored, r.plain[:0]); damaged != nil || len(r.plain) != int(frame.DecompressedSize) {
			r.plain = make([]byte, frame.DecompressedSize)
		}
		r.unread, r.next, r.skip = r.plain[r.skip:], r.next+1, 0
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
