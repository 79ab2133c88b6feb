package file

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

// sampledRecords is how many records are tried of a file that is not tried whole.
const sampledRecords = 10_000

// Try reads f as Sniff proposed, and returns the evidence. It completes p with what the file knows.
// Unless whole is set, it ends after sampledRecords records, and says so in a notice.
func (f *File) Try(ctx context.Context, p detect.Proposal, whole bool, progress func(done, total int64)) (*detect.Trial, error) {
	r := &f.Reading
	if !r.AsMessages() {
		p.Rewritable, p.TimeParts, p.TimeFormat, p.SpareName = true, r.TimeParts, r.TimeFormat, f.spareName()
		p.Stripped, p.Zone, p.StationWith, p.Declared = r.unitFields(), r.Timezone, r.StationWith, f.markers
		p.ZoneAssumed = f.zoneAssumed
		// An existing pipeline accepts any NDJSON and keeps the rejects, as it would from a topic.
		p.KeepsRejects = p.KeepsRejects || p.Fixed && r.Form == NDJSON && len(r.TimeParts) == 0
	}
	if r.Form == Table {
		p.FirstColumn = r.columnPath(0)
	}
	trial := detect.NewTrial(p)
	try, err := f.recordsOf(r, trial.Add)
	if err != nil {
		return nil, err
	}
	watch, found, err := f.unsurveyed.watchNights()
	if err != nil {
		return nil, err
	}
	partlyTried := fmt.Sprintf("Only its first %s were checked for a wrong reading; --dry-run checks all.", text.Count(sampledRecords, "record"))
	f.Notices = slices.DeleteFunc(f.Notices, func(notice string) bool { return notice == partlyTried })
	frames := 0
	err = f.walk(ctx, r, func(from frame) error {
		if frames++; frames > sampledRecords && !whole {
			f.Notices = append(f.Notices, partlyTried)
			return errEnough
		}
		if frames%maxChunkRecords == 0 {
			progress(f.Progress())
		}
		watch(from)
		if trial.Wants(from.text) {
			try(from)
		}
		return nil
	})
	trial.Found = found()
	return trial, f.named(err)
}

// CompareWith looks for flags that the import before f had, by its stored reading, and that are easily
// forgotten. Another zone gets only a warning, since a station's files may well differ in that.
func (f *File) CompareWith(stored jsontext.Value, trial *detect.Trial) {
	earlier, err := parseReading(stored)
	if err != nil { // There is none, or it is for verify to report.
		return
	}
	warning := fmt.Sprintf("Warning: the pipeline's last file was read in %s; give that as --timezone if it holds for this one too.", earlier.Timezone)
	if f.zoneAssumed && earlier.Timezone != "" && earlier.Timezone != trial.Profile.Timezone && !slices.Contains(f.Notices, warning) {
		f.Notices = append(f.Notices, warning)
	}
	if with := earlier.StationWith; trial.Rewritable && len(trial.StationWith) == 0 && slices.ContainsFunc(with, trial.Has) {
		way := doubt.Set(fmt.Sprintf("add %q to the name of each station", with), "station-with", with...)
		f.Doubts = append(f.Doubts, doubt.New(doubt.Series, []doubt.Way{way}, "the pipeline's last file had %q added to each station, and this one would not", with))
	}
}

// spareName returns the name of the sheet, or that of the file without its folder and extensions, to serve as a station.
func (f *File) spareName() string {
	name := path.Base(f.Name[strings.LastIndexByte(f.Name, ':')+1:])
	for ext := path.Ext(name); ext != "" && (slices.Contains(dataExtensions, strings.ToLower(ext)) || ext == ".avro"); ext = path.Ext(name) {
		name = strings.TrimSuffix(name, ext)
	}
	name = cmp.Or(f.sheet(), name)
	name = strings.TrimSpace(strings.ToValidUTF8(name[:min(len(name), record.MaxStationBytes)], ""))
	if name == "" || f.blob.spool != nil && !f.found {
		return "station-1"
	}
	return name
}

// Redetect replaces the reading that Use applied with a detected one, for an auditor to compare. It
// keeps what only an operator can say, and uses nothing that the reading's version lacks.
func (f *File) Redetect(ctx context.Context, options Options) error {
	stored := f.Reading
	options.Station, options.Given.Timezone = stored.Station, stored.Timezone
	options.QuantityField, options.ValueField, options.StationWith = stored.QuantityField, stored.ValueField, stored.StationWith
	options.firstVersion, options.WholeRows = stored.Version == 1, stored.Version == 1
	return f.Sniff(ctx, options)
}
