package window

import "io"

// InOrder reports whether b has records, and each is later than the one before it. They are then a payload as they stand.
func (b *Buffer) InOrder() bool { return b.records > 0 && !b.unordered }

// SealInOrder is the fast path of Seal for a first revision whose buffer is InOrder. It copies
// nothing: the payload that it returns takes over the buffer's memory, and b is left empty.
func (r *Rules) SealInOrder(b *Buffer) (Summary, io.Reader, error) {
	w := r.acquire()
	defer r.release(w)
	unhashed := 0
	for c := b.head; c != nil; c = c.next {
		// Hashing first fetches the lines from memory in sequence, which is faster than jumping from value to value.
		w.sha.Write(c.data[:c.lines])
		for end := len(c.data); end > c.slots; {
			t, line, spans := c.read(end)
			text := line[:len(line)-1]
			if err := w.findValues(text, spans); err != nil {
				return Summary{}, nil, err
			}
			w.count(t, text, w.checker.Values)
			end -= slotBytes(spans)
		}
		if unhashed += c.lines; unhashed >= blockBytes/2 || c.next == nil {
			w.hashLeaves()
			unhashed = 0
		}
	}
	w.summary.Payload.Bytes = b.bytes
	payload := &chunkReader{chunk: b.head}
	*b = Buffer{}
	return w.finish(), payload, nil
}

// chunkReader reads the lines of a list of chunks, and releases each chunk once it is read.
type chunkReader struct {
	chunk *chunk
	read  int
}

func (r *chunkReader) unread() []byte { return r.chunk.data[r.read:r.chunk.lines] }

func (r *chunkReader) advance(n int) {
	if r.read += n; r.read == r.chunk.lines {
		r.chunk, r.read = r.chunk.release(), 0
	}
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if r.chunk == nil {
		return 0, io.EOF
	}
	n := copy(p, r.unread())
	r.advance(n)
	return n, nil
}

// WriteTo spares io.Copy a copy.
func (r *chunkReader) WriteTo(w io.Writer) (written int64, err error) {
	for r.chunk != nil && err == nil {
		var n int
		n, err = w.Write(r.unread())
		written += int64(n)
		r.advance(n)
	}
	return written, err
}
