// Package workload generates the weather records that benchmarks run on. They are about 150
// bytes long, their keys are not sorted, and half of their times have a UTC offset.
package workload

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Window is the length of a window, which is the product's default.
const Window = 2 * time.Hour

const seed = 0x65706f6368

var (
	epoch = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	zones = []*time.Location{time.FixedZone("", 3600), time.FixedZone("", 7200), time.FixedZone("", -18000), time.FixedZone("", 19800)}
)

// Spec describes a stream in which all stations report at the same, evenly spaced times.
// A record depends only on its station and time, and so not on the order of the stream.
type Spec struct {
	Stations  int
	Windows   int // per station
	PerWindow int
	// First is the number of the first window.
	First       int
	NewestFirst bool
}

// Count returns the number of records.
func (s Spec) Count() int { return s.Stations * s.Windows * s.PerWindow }

func (s Spec) String() string {
	comma := func(n int) string { return humanize.Comma(int64(n)) }
	return fmt.Sprintf("%s × %s × %s", comma(s.Stations), comma(s.Windows), comma(s.PerWindow))
}

// Station returns the name of the station with this number.
func Station(number int) string { return string(appendStation(nil, number)) }

func appendStation(dst []byte, number int) []byte {
	return strconv.AppendInt(append(dst, "ws-"...), int64(10000+number), 10)
}

// Start returns the start of the window with this number.
func Start(number int) time.Time { return epoch.Add(time.Duration(number) * Window) }

// Records yields each record's station number and text. The next record overwrites the text.
func (s Spec) Records() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var text []byte
		ticks := s.Windows * s.PerWindow
		for tick := range ticks {
			if s.NewestFirst {
				tick = ticks - 1 - tick
			}
			at := s.timeOf(tick)
			for station := range s.Stations {
				if text = appendRecord(text[:0], station, at); !yield(station, text) {
					return
				}
			}
		}
	}
}

// timeOf returns the time of each station's record number tick. It uses whole seconds if a window
// has enough of them, and otherwise microseconds.
func (s Spec) timeOf(tick int) time.Time {
	unit := time.Second
	if s.PerWindow > int(Window/unit) {
		unit = time.Microsecond
	}
	units := int64(Window/unit) * int64(tick%s.PerWindow) / int64(s.PerWindow)
	return Start(s.First + tick/s.PerWindow).Add(time.Duration(units) * unit)
}

func appendRecord(dst []byte, station int, at time.Time) []byte {
	random := rand.NewPCG(seed+uint64(station)<<32, uint64(at.UnixMicro()))
	below := func(n uint64) int64 { return int64(random.Uint64() % n) }
	if below(2) == 0 {
		at = at.In(zones[station%len(zones)])
	}
	dst = at.AppendFormat(append(dst, `{"time":"`...), time.RFC3339Nano)
	dst = appendStation(append(dst, `","station":"`...), station)
	dst = appendTenths(append(dst, `","temperature":`...), below(500)-150)
	dst = strconv.AppendInt(append(dst, `,"humidity":`...), 20+below(81), 10)
	dst = appendTenths(append(dst, `,"pressure":`...), 9700+below(700))
	dst = appendTenths(append(dst, `,"windSpeed":`...), below(250))
	dst = strconv.AppendInt(append(dst, `,"direction":`...), below(360), 10)
	return append(dst, `,"state":"ok"}`...)
}

// appendTenths always writes one decimal, as data loggers do. So 12.0 is not in canonical form.
func appendTenths(dst []byte, tenths int64) []byte {
	if tenths < 0 {
		dst, tenths = append(dst, '-'), -tenths
	}
	return append(strconv.AppendInt(dst, tenths/10, 10), '.', byte('0'+tenths%10))
}

// WriteFile writes the records as NDJSON. It syncs the file, so that the writes do not slow a
// later measurement.
func (s Spec) WriteFile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	for _, text := range s.Records() {
		_, _ = out.Write(append(text, '\n')) // Flush reports a failure.
	}
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}
