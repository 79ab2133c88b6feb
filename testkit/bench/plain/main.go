// Command plain is the peer that seal and verify are measured against: what a Go programmer
// would write first, from the usual libraries, on one thread. It prints the station, start
// and root of each window in a file of generated records, and stores nothing.
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/gowebpki/jcs"
	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"
)

const windowLength = 2 * time.Hour

type reading struct {
	Time        time.Time `json:"time"`
	Station     string    `json:"station"`
	Temperature float64   `json:"temperature"`
	Humidity    float64   `json:"humidity"`
	Pressure    float64   `json:"pressure"`
	WindSpeed   float64   `json:"windSpeed"`
	Direction   float64   `json:"direction"`
	State       string    `json:"state"`
}

type leaf struct {
	time time.Time
	text []byte
}

type window struct {
	station string
	start   time.Time
	leaves  []leaf
}

func main() {
	runtime.GOMAXPROCS(1)
	if len(os.Args) != 2 {
		log.Fatal("usage: plain FILE")
	}
	file, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	out := bufio.NewWriter(os.Stdout)
	if err := cmp.Or(printRoots(file, out), out.Flush()); err != nil {
		log.Fatal(err)
	}
}

// printRoots closes a window at its station's first record in another window. No generated record is late.
func printRoots(in io.Reader, out io.Writer) error {
	open := map[string]*window{}
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		station, l, err := canonicalize(lines.Bytes())
		if err != nil {
			return err
		}
		w, start := open[station], l.time.Truncate(windowLength)
		if w != nil && !w.start.Equal(start) {
			if err := w.print(out); err != nil {
				return err
			}
			w = nil
		}
		if w == nil {
			w = &window{station: station, start: start}
			open[station] = w
		}
		w.leaves = append(w.leaves, l)
	}
	for _, w := range open {
		if err := w.print(out); err != nil {
			return err
		}
	}
	return lines.Err()
}

func canonicalize(line []byte) (station string, l leaf, err error) {
	var r reading
	if err := json.Unmarshal(line, &r); err != nil {
		return "", leaf{}, err
	}
	r.Time = r.Time.UTC()
	text, err := json.Marshal(r)
	if err != nil {
		return "", leaf{}, err
	}
	text, err = jcs.Transform(text)
	return r.Station, leaf{r.Time, text}, err
}

func (w *window) print(out io.Writer) error {
	slices.SortFunc(w.leaves, func(a, b leaf) int { return cmp.Or(a.time.Compare(b.time), bytes.Compare(a.text, b.text)) })
	factory := compact.RangeFactory{Hash: rfc6962.DefaultHasher.HashChildren}
	tree := factory.NewEmptyRange(0)
	for _, l := range slices.CompactFunc(w.leaves, func(a, b leaf) bool { return bytes.Equal(a.text, b.text) }) {
		if err := tree.Append(rfc6962.DefaultHasher.HashLeaf(l.text), nil); err != nil {
			return err
		}
	}
	root, err := tree.GetRootHash(nil)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s %s %x\n", w.station, w.start.Format(time.RFC3339), root)
	return err
}
