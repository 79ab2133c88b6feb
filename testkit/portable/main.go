// Command portable prints the station, start and root of each window in a file, through the
// product's own rules. Without brokers, stores and actors it is quick to build for other
// processors, on which its tests run it.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: portable FILE")
	}
	if err := printRoots(os.Args[1], profile.Default()); err != nil {
		log.Fatal(err)
	}
}

func printRoots(file string, p profile.Profile) error {
	records, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	canonicalizer, err := canon.New(p)
	if err != nil {
		return err
	}
	rules, err := window.NewRules(p)
	if err != nil {
		return err
	}
	windows := map[record.Key]*window.Buffer{}
	for raw := range bytes.Lines(records) {
		line, fields, reason := canonicalizer.Append(nil, bytes.TrimSpace(raw))
		if len(line) == 0 {
			return fmt.Errorf("%v: %s", reason, raw)
		}
		key := record.Key{Station: string(fields.Station), Start: p.WindowStart(fields.Time.Millis())}
		if windows[key] == nil {
			windows[key] = new(window.Buffer)
		}
		windows[key].AddLine(fields.Time, append(line, '\n'))
	}
	for key, buffer := range windows {
		summary, err := rules.Seal(buffer, nil, io.Discard)
		if err != nil {
			return err
		}
		fmt.Printf("%s %s %x\n", key.Station, key.Start, summary.Content.Root[:])
	}
	return nil
}
