package demo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/file"
)

// maxInputBytes bounds what the demo takes from files, since it shuffles in memory.
const maxInputBytes = 8 << 20

// generate makes up twelve hours of readings, one every ten minutes, for two stations.
func generate(random *rand.Rand) (lines [][]byte) {
	start := time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
	for step := range 12 * 6 {
		warmth := -math.Cos((float64(step)/6 - 3) * math.Pi / 12)
		for i, station := range []string{"berlin-tempelhof", "berlin-brandenburg"} {
			lines = append(lines, fmt.Appendf(nil, `{"station":%q,"time":%q,"temperature":%.1f,"humidity":%.0f,"source":"generated"}`,
				station, start.Add(time.Duration(step)*10*time.Minute).Format(time.RFC3339),
				18-0.7*float64(i)+6*warmth+0.3*random.NormFloat64(), 65-20*warmth+random.NormFloat64()))
		}
	}
	return lines
}

// readFiles returns the files' records as JSON, and reports whether they all fit in maxInputBytes.
func readFiles(ctx context.Context, files []*file.File) (lines [][]byte, whole bool, err error) {
	whole = true
	for _, file := range files {
		reader, err := file.Open(ctx, source.Position{})
		if err != nil {
			return nil, false, err
		}
		for room := maxInputBytes / len(files); err == nil; {
			var chunk *record.Chunk
			if chunk, err = reader.Read(ctx); err != nil {
				break
			}
			for _, m := range chunk.Messages {
				if room -= len(m.Value); room < 0 {
					whole, err = false, io.EOF
				} else if m.Origin == nil || m.Origin.Reject == "" {
					lines = append(lines, bytes.Clone(m.Value))
				}
			}
			chunk.Release()
		}
		reader.Close()
		if !errors.Is(err, io.EOF) {
			return nil, false, err
		}
	}
	return lines, whole, nil
}

// reading is a record and the window it belongs to.
type reading struct {
	line   []byte
	window record.Key
}

// assignWindows finds each line's window under the profile that the pipeline will detect.
// Lines that the pipeline would reject are left out.
func assignWindows(lines [][]byte, given profile.Settings) ([]reading, profile.Settings, error) {
	settings, err := detect.Settings(lines[:min(len(lines), detect.SampleSize)], given)
	if err != nil {
		return nil, settings, err
	}
	p, err := settings.Apply(profile.Default())
	if err != nil {
		return nil, settings, err
	}
	p.Salt = "" // These are the records as they are sent, which the pipeline then salts.
	canonicalizer, err := canon.New(p, nil)
	if err != nil {
		return nil, settings, err
	}
	var readings []reading
	for _, line := range lines {
		if canonical, f, reason := canonicalizer.Append(nil, line); reason == "" {
			readings = append(readings, reading{canonical, record.Key{Station: string(f.Station), Start: p.WindowStart(f.Time.Millis())}})
		}
	}
	if len(readings) == 0 {
		return nil, settings, fault.Usagef("the files hold no readings; leave them out for generated ones")
	}
	return readings, settings, nil
}

// delivery holds readings in the order in which an unreliable network might deliver them.
type delivery struct {
	readings   []reading
	duplicates int
	// late is the window of the last reading, which comes after all others.
	late record.Key
}

// disorder shuffles the readings that share a window start, and repeats a tenth of them. It moves
// one reading of the first window to the end, where it arrives late.
func disorder(readings []reading, random *rand.Rand) delivery {
	byStart := func(a, b reading) int { return cmp.Compare(a.window.Start, b.window.Start) }
	slices.SortStableFunc(readings, byStart)
	late, rest := readings[0], readings[1:]
	d := delivery{readings: slices.Clone(rest), duplicates: len(rest) / 10, late: late.window}
	for range d.duplicates {
		d.readings = append(d.readings, rest[random.IntN(len(rest))])
	}
	random.Shuffle(len(d.readings), func(i, j int) { d.readings[i], d.readings[j] = d.readings[j], d.readings[i] })
	slices.SortStableFunc(d.readings, byStart)
	d.readings = append(d.readings, late)
	return d
}

func (d delivery) ndjson() io.Reader {
	var text bytes.Buffer
	for _, r := range d.readings {
		text.Write(r.line)
		text.WriteByte('\n')
	}
	return &text
}
