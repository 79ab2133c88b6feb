package archive

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"iter"
	"math"
	"os"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/format"
)

// run is a temporary file of revisions in order. One of level n+1 was merged from many of level n.
type run struct {
	file  *os.File
	level int
}

// spilled is a revision in a run: its entry's text, and what does not follow from that.
type spilled struct {
	Raw                                    []byte
	Log                                    format.LogID
	PayloadPath                            string
	Segment, Index, PayloadOffset, Removal int64
}

const runBufferBytes = 32 << 10

func writeRun(windows iter.Seq2[Window, error], level int) (_ *run, err error) {
	file, err := disk.Scratch("")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	out := bufio.NewWriterSize(file, runBufferBytes)
	encoder := gob.NewEncoder(out)
	for w, err := range windows {
		if err == nil {
			err = disk.ScratchFailed(encoder.Encode(&spilled{w.Raw, w.Log, w.Payload.Path, w.Segment, w.Index, w.Payload.Offset, w.Payload.Removal}))
		}
		if err != nil {
			return nil, err
		}
	}
	return &run{file, level}, disk.ScratchFailed(out.Flush())
}

// read starts at the run's first revision.
func (r *run) read() nextWindow {
	decoder := gob.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(r.file, 0, math.MaxInt64), runBufferBytes))
	return func() (*Window, error) {
		var s spilled
		if err := decoder.Decode(&s); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, disk.ScratchFailed(err)
		}
		entry, err := format.ParseEntry(s.Raw)
		if err != nil {
			return nil, disk.ScratchFailed(err)
		}
		entry.Index, entry.Payload.Path, entry.Payload.Offset, entry.Payload.Removal = s.Index, s.PayloadPath, s.PayloadOffset, s.Removal
		return &Window{Entry: entry, Log: s.Log, Segment: s.Segment}, nil
	}
}

func closeRuns(runs []*run) {
	for _, r := range runs {
		r.file.Close()
	}
}
