package persistence

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/dgraph-io/badger/v4"
)

// A snapshot may be far larger than a Badger transaction, so it is written in pieces. There are two
// slots. The pieces go into the unused one, and one write of the manifest then switches to it.
const pieceBytes = 512 << 10

type manifest struct {
	slot   byte
	pieces uint32
}

func (m manifest) pieceKey(n uint32) []byte { return binary.BigEndian.AppendUint32([]byte{m.slot}, n) }

func (s *badgerState) manifest(scope string) (m manifest, exists bool, err error) {
	values, err := s.get(scope, manifestKey, nil)
	if err != nil || len(values[0]) != 5 {
		return m, false, err
	}
	return manifest{values[0][0], binary.BigEndian.Uint32(values[0][1:])}, true, nil
}

func (s *badgerState) SaveSnapshot(scope string, write func(io.Writer) error) error {
	old, _, err := s.manifest(scope)
	if err != nil {
		return err
	}
	pieces := &pieceWriter{state: s, scope: scope, manifest: manifest{slot: 1 - old.slot}}
	buffered := bufio.NewWriterSize(pieces, pieceBytes)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return s.write(1+int(old.pieces), func(txn *badger.Txn, i int) error {
		if i == 0 {
			return txn.Set(storedKey(scope, manifestKey, nil), pieces.pieceKey(pieces.pieces))
		}
		return txn.Delete(storedKey(scope, pieceKey, old.pieceKey(uint32(i-1))))
	})
}

type pieceWriter struct {
	state *badgerState
	scope string
	manifest
}

func (w *pieceWriter) Write(p []byte) (written int, err error) {
	for written < len(p) {
		piece := p[written:min(len(p), written+pieceBytes)]
		key := storedKey(w.scope, pieceKey, w.pieceKey(w.pieces))
		if err := w.state.write(1, func(txn *badger.Txn, _ int) error { return txn.Set(key, piece) }); err != nil {
			return written, err
		}
		w.pieces++
		written += len(piece)
	}
	return written, nil
}

func (s *badgerState) LoadSnapshot(scope string, read func(io.Reader) error) error {
	m, exists, err := s.manifest(scope)
	if err != nil {
		return err
	}
	if !exists {
		return fmt.Errorf("snapshot of %s: %w", scope, fs.ErrNotExist)
	}
	return read(&pieceReader{state: s, scope: scope, manifest: m})
}

type pieceReader struct {
	state *badgerState
	scope string
	manifest
	next uint32
	rest []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.next == r.pieces {
			return 0, io.EOF
		}
		values, err := r.state.get(r.scope, pieceKey, r.pieceKey(r.next))
		if err != nil {
			return 0, err
		}
		if values[0] == nil {
			return 0, errors.New("a piece of the snapshot is missing")
		}
		r.rest = values[0]
		r.next++
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
