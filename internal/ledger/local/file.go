package local

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
)

// file is an open local ledger. Whole frames never change, so reading needs no lock.
type file struct {
	*os.File
	id     string
	size   int64
	buffer []byte
}

func openFile(path string, flag int) (*file, error) {
	opened, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0) // A named pipe must not block it.
	if err != nil {
		return nil, err
	}
	f := &file{File: opened}
	preamble, err := f.read(0, preambleBytes)
	id, known := strings.CutPrefix(string(preamble), localMagic)
	if f.id = strings.TrimSpace(id); err == nil && (!known || len(f.id) != 2*idBytes) {
		err = fault.Haltf("%s is not a local ledger of version 1; check %s, or upgrade epochseal", path, fault.Wording{Command: "--ledger", Library: "the ledger's location"})
	}
	if err == nil {
		f.size, err = f.Seek(0, io.SeekEnd)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// read returns up to length bytes, which are valid until the next read.
func (f *file) read(offset, length int64) ([]byte, error) {
	f.buffer = slices.Grow(f.buffer[:0], int(length))
	n, err := f.ReadAt(f.buffer[:length], offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return f.buffer[:n], err
}

// explain turns errFrame into an error for the user.
func (f *file) explain(offset int64, err error) error {
	if errors.Is(err, errFrame) {
		return fault.Evidencef("the local ledger %s is damaged near byte %d; restore it from a backup, or move it away and run epochseal anchor", f.Name(), offset)
	}
	return err
}

func (f *file) headerAt(offset int64) (header, error) {
	if offset < preambleBytes || offset >= f.size {
		return header{}, errFrame
	}
	b, err := f.read(offset, headerBytes)
	h, ok := parseHeader(b, offset)
	if err == nil && (!ok || h.end() > f.size) {
		err = errFrame
	}
	return h, err
}

// headerBefore returns the header of the frame that ends at end.
func (f *file) headerBefore(end int64) (header, error) {
	b, err := f.read(end-trailerBytes, trailerBytes)
	if err != nil {
		return header{}, err
	}
	if len(b) < trailerBytes {
		return header{}, errFrame
	}
	h, err := f.headerAt(int64(order.Uint64(b)))
	if err == nil && h.end() != end {
		err = errFrame
	}
	return h, err
}

// tail is where the whole frames end, and how many there are.
type tail struct{ end, count int64 }

// findTail returns where the whole frames end. It leaves out a last frame that is torn or still being
// written.
func (f *file) findTail() (tail, error) {
	last, err := f.headerBefore(f.size)
	if errors.Is(err, errFrame) {
		last, err = f.lastHeader()
	}
	if err != nil || last.Number == 0 {
		return tail{end: preambleBytes}, err
	}
	// A power cut can store the end of a frame but not its middle.
	if err = f.checkFrame(&last); errors.Is(err, errFrame) {
		return tail{last.Offset, last.Number - 1}, nil
	}
	return tail{last.end(), last.Number}, err
}

// lastHeader searches backward for the last frame that is there at full length. A torn
// write is no longer than a frame, so anything else at the file's end is damage.
func (f *file) lastHeader() (header, error) {
	const step = 1 << 20
	floor := max(preambleBytes, f.size-2*maxFrameBytes)
	for end := f.size; end > floor; end -= step {
		start := max(floor, end-step)
		b, err := f.read(start, end-start+headerBytes)
		if err != nil {
			return header{}, err
		}
		for at := len(b); ; {
			if at = bytes.LastIndex(b[:at], []byte(frameMagic)); at < 0 {
				break
			}
			if h, ok := parseHeader(b[at:], start+int64(at)); ok && h.end() <= f.size {
				return h, nil
			}
		}
	}
	if floor > preambleBytes {
		return header{}, f.explain(floor, errFrame)
	}
	return header{}, nil
}

func (f *file) checkFrame(h *header) error {
	b, err := f.read(h.index(), h.end()-h.index())
	if err != nil {
		return err
	}
	if int64(len(b)) != h.end()-h.index() || checksum(b[:h.IndexBytes]) != h.IndexSum || order.Uint64(b[len(b)-trailerBytes:]) != uint64(h.Offset) {
		return errFrame
	}
	for b = b[h.IndexBytes : len(b)-trailerBytes]; len(b) > 0 && err == nil; {
		_, b, err = cutItem(b)
	}
	return err
}

// itemsOf returns a frame's items under key, or all if key is empty.
func (f *file) itemsOf(h *header, key string) ([]ledger.Filed, error) {
	if key == "" {
		return f.itemsAt(h, 0, int64(h.ItemBytes))
	}
	index, err := f.read(h.index(), int64(h.IndexBytes))
	if err != nil {
		return nil, err
	}
	if checksum(index) != h.IndexSum {
		return nil, errFrame
	}
	var offsets []int64
	for hash := checksum([]byte(key)); len(index) >= indexEntryBytes; index = index[indexEntryBytes:] {
		if order.Uint32(index) == hash {
			offsets = append(offsets, int64(order.Uint32(index[4:])))
		}
	}
	var found []ledger.Filed
	for _, offset := range slices.Compact(offsets) {
		items, err := f.itemAt(h, offset)
		if err != nil {
			return nil, err
		}
		found = append(found, items...)
	}
	return slices.DeleteFunc(found, func(item ledger.Filed) bool { return !slices.Contains(item.Keys, key) }), nil
}

func (f *file) itemAt(h *header, offset int64) ([]ledger.Filed, error) {
	b, err := f.read(h.items()+offset, 4)
	if err != nil {
		return nil, err
	}
	if len(b) < 4 {
		return nil, errFrame
	}
	return f.itemsAt(h, offset, min(itemPrefixBytes+int64(order.Uint32(b)), int64(h.ItemBytes)))
}

func (f *file) itemsAt(h *header, offset, length int64) ([]ledger.Filed, error) {
	b, err := f.read(h.items()+offset, length)
	if err != nil {
		return nil, fmt.Errorf("read the local ledger: %w", err)
	}
	const usualItemBytes = 1 << 10
	item, items := h.filed(), make([]ledger.Filed, 0, 1+len(b)/usualItemBytes)
	for len(b) > 0 {
		var body []byte
		if body, b, err = cutItem(b); err != nil {
			return nil, err
		}
		if item.Item, err = parseItem(body); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
