package verify

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/rules"
)

// Bounds on the search for a payload that has moved.
const (
	searchBytes = 16 << 10 // on either side of where it should be
	searchLines = 32
	// After maxMisses payloads in a row were not found, the rest are not looked for at nearby lines.
	maxMisses = 8
	// maxRuns bounds the places that are noted for each window.
	maxRuns = 16
)

// diagnosis explains a pack that is not as sealed. An edit that changes a payload's length
// moves all later ones, so it looks for each, and names only those that really changed.
type diagnosis struct {
	*packCheck
	size int64 // the pack's actual size

	shift int64 // how far the last payload that was found had moved
	// last is the entry before the current one, if its payload was found.
	last     *format.Entry
	misses   int
	moved    int64
	reported bool
	// runs has the places where each window's records begin. The zero key is for other lines.
	runs map[record.Key][]int64
}

func (d *diagnosis) explain(ctx context.Context) error {
	for i, t := range d.tasks {
		if err := d.place(ctx, i, t.Entry); err != nil {
			return err
		}
	}
	if extra := d.size - d.bytes - d.shift; !d.filtered && d.last != nil && extra > 0 {
		if err := d.inserted(ctx, d.bytes+d.shift, extra, "after the last payload", d.last); err != nil {
			return err
		}
	}
	switch {
	case d.moved > 0:
		d.report.Add(finding.Newf(finding.Altered, d.log, "%s intact, but moved by an edit earlier in the pack", text.Count(d.moved, "payload")).In(d.name))
	case !d.reported:
		d.report.Add(finding.Newf(finding.Altered, d.log, "the pack has %d bytes, not %d, or changed while it was read", d.size, d.bytes).In(d.name))
	}
	return nil
}

func (d *diagnosis) place(ctx context.Context, i int, e *format.Entry) error {
	var shift int64
	found, err := true, error(nil)
	if _, flawed := d.flaws[e]; flawed {
		if shift, found, err = d.locate(ctx, e); err != nil {
			return err
		}
	}
	if !found {
		d.last, d.misses = nil, d.misses+1
		d.changed(e)
		return nil
	}
	if shift > d.shift && !d.filtered && (i == 0 || d.last != nil) {
		err = d.inserted(ctx, e.Payload.Offset+d.shift, shift-d.shift, "between payloads", d.last, e)
	}
	if shift != 0 {
		d.moved++
	}
	d.shift, d.last, d.misses = shift, e, 0
	return err
}

// locate looks for e's payload, and returns how far it is from its place.
func (d *diagnosis) locate(ctx context.Context, e *format.Entry) (shift int64, found bool, err error) {
	tried := map[int64]bool{0: true}
	try := func(shifts ...int64) {
		for _, s := range shifts {
			if !found && err == nil && !tried[s] && e.Payload.Offset+s >= 0 && end(e)+s <= d.size {
				var f rules.Flaw
				f, err = rules.Inspect(ctx, d.payloads, nil, moved(e, s))
				tried[s], shift, found = true, s, f.Kind == ""
			}
		}
	}
	try(d.shift, d.size-d.bytes)
	if !found && err == nil && d.size != d.bytes {
		var places []int64
		places, err = d.placesOf(ctx, e)
		for _, place := range places {
			try(place - e.Payload.Offset)
		}
	}
	if !found && err == nil && d.misses < maxMisses && e.Payload.Bytes <= runBytes {
		var nearby []int64
		nearby, err = d.lineStarts(ctx, e)
		try(nearby...)
	}
	return shift, found, err
}

// placesOf returns where records of e's window begin in the pack, however far that is from the
// payload's place. The first call reads the whole pack.
func (d *diagnosis) placesOf(ctx context.Context, e *format.Entry) (_ []int64, err error) {
	if d.runs == nil && d.profile != nil {
		d.runs = map[record.Key][]int64{{}: nil}
		for _, t := range d.tasks {
			if t.Window != nil {
				d.runs[t.Window.Key] = nil
			}
		}
		err = d.findRuns(ctx)
	}
	if e.Window == nil {
		return d.runs[record.Key{}], err
	}
	return d.runs[e.Window.Key], err
}

func (d *diagnosis) findRuns(ctx context.Context) error {
	records, err := canon.NewChecker(d.profile.Profile)
	if err != nil {
		return err
	}
	content, err := d.Catalog.Archive.Open(ctx, d.name, 0, d.size)
	if err != nil {
		return err
	}
	defer content.Close()
	lines := bufio.NewReaderSize(content, record.MaxBytes+1)
	var last record.Key
	for offset := int64(0); ctx.Err() == nil; {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		var key record.Key
		if fields, err := records.Check(line[:len(line)-1]); err == nil {
			key = record.Key{Station: string(fields.Station), Start: d.profile.Profile.WindowStart(fields.Time.Millis())}
		}
		if places, wanted := d.runs[key]; wanted && (offset == 0 || key != last) && len(places) < maxRuns {
			d.runs[key] = append(places, offset)
		}
		offset, last = offset+int64(len(line)), key
	}
	return ctx.Err()
}

func moved(e *format.Entry, shift int64) *format.Entry {
	copied := *e
	copied.Payload.Offset += shift
	return &copied
}

// lineStarts returns the shifts that would put e's payload at the start of a nearby line.
func (d *diagnosis) lineStarts(ctx context.Context, e *format.Entry) ([]int64, error) {
	start := max(0, e.Payload.Offset+d.shift-searchBytes)
	data, err := d.read(ctx, start, 2*searchBytes)
	var shifts []int64
	for i, b := range data {
		if b == '\n' {
			shifts = append(shifts, start+int64(i)+1-e.Payload.Offset)
		}
	}
	distance := func(s int64) int64 { return max(s-d.shift, d.shift-s) }
	slices.SortStableFunc(shifts, func(a, b int64) int { return cmp.Compare(distance(a), distance(b)) })
	return shifts[:min(len(shifts), searchLines)], err
}

func (d *diagnosis) read(ctx context.Context, offset, length int64) ([]byte, error) {
	r, err := d.payloads.Open(ctx, format.Payload{Path: d.name, Offset: offset, Bytes: length})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// changed reports a payload that is nowhere in the pack.
func (d *diagnosis) changed(e *format.Entry) {
	f := d.flaws[e]
	// If the pack's length has changed, the flaw that was found at the payload's old place is
	// misleading.
	switch {
	case e.Payload.Offset+d.shift >= d.size:
		f = rules.Flaw{Kind: finding.Missing, Cause: "the pack ends before the payload"}
	case d.size != d.bytes:
		f = rules.Flaw{Kind: finding.Altered, Cause: fmt.Sprintf("%s, and its pack has %d bytes, not %d", rules.NotAsSealed, d.size, d.bytes)}
	case d.shift != 0:
		f = rules.Flaw{Kind: finding.Altered, Cause: rules.NotAsSealed}
	}
	d.report.Add(f.Finding(d.log, e))
	d.reported = true
}

// inserted reports bytes that belong to no payload. If they are records of a neighboring
// window, it names that window.
func (d *diagnosis) inserted(ctx context.Context, offset, length int64, where string, neighbors ...*format.Entry) error {
	data, err := d.read(ctx, offset, min(length, runBytes))
	f := finding.Newf(finding.Altered, d.log, "%s added %s, at byte %d of the pack", text.Count(length, "byte"), where, offset).In(d.name)
	for _, e := range neighbors {
		if e == nil || e.Window == nil || d.rules == nil {
			continue
		}
		if _, err := d.rules.CheckBytes(e.Window.Key, data); err == nil {
			f = f.At(e)
			f.Detail = fmt.Sprintf("%s of its records added beside the payload, at byte %d of the pack", text.Count(length, "byte"), offset)
			break
		}
	}
	d.report.Add(f)
	d.reported = true
	return err
}
