package web

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"time"
)

// streamTimeout limits the time to send a payload or an export.
const streamTimeout = 10 * time.Minute

// attach makes a browser save the response as a file. name is not escaped, so it must never come
// from user data such as a station.
func attach(w http.ResponseWriter, contentType, name string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}

// file returns the download of a JSON file.
func file(name string, content []byte) download {
	return func(w http.ResponseWriter, _ *http.Request) {
		attach(w, "application/json", name)
		_, _ = w.Write(content) // This fails only if the client has disconnected.
	}
}

// streamed returns the download of what write gives. An error before the first byte is answered like any other.
func streamed(contentType, name string, write func(context.Context, io.Writer) error) download {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), streamTimeout)
		defer cancel()
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(streamTimeout)) // If this fails, requestTimeout still applies.
		attach(w, contentType, name)
		sent := &watchedWriter{Writer: w}
		out := bufio.NewWriterSize(sent, 64<<10)
		err := write(ctx, out)
		if err == nil {
			err = out.Flush()
		}
		switch {
		case err == nil:
		case sent.begun:
			// Abort the connection, so that the client cannot mistake a failed read for a short file.
			panic(http.ErrAbortHandler)
		default:
			w.Header().Del("Content-Disposition")
			writeError(w, err)
		}
	}
}

type watchedWriter struct {
	io.Writer
	begun bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}
