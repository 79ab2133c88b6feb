package text

import (
	"io"
	"unicode/utf8"
)

// SafeWriter applies SafeLines to a stream.
type SafeWriter struct {
	To io.Writer
	// partial holds an incomplete UTF-8 sequence until the next write completes it.
	partial []byte
}

func (w *SafeWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	whole := len(w.partial)
	for i := max(0, whole-utf8.UTFMax+1); i < whole; i++ {
		if !utf8.FullRune(w.partial[i:]) {
			whole = i
		}
	}
	_, err := io.WriteString(w.To, SafeLines(string(w.partial[:whole])))
	w.partial = append(w.partial[:0], w.partial[whole:]...)
	return len(p), err
}

// Close writes any incomplete UTF-8 sequence that remains.
func (w *SafeWriter) Close() error {
	_, err := io.WriteString(w.To, SafeLines(string(w.partial)))
	return err
}
