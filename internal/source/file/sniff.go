package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/avro"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// headBytes is how much of a text is searched for its form and header.
const headBytes = 512 << 10

var (
	errNoRecords   = fault.Usagef("it holds no records")
	errDescription = fault.Usagef("it seems to be a description, not readings")
)

// sniffer builds a Reading step by step.
type sniffer struct {
	file     *File
	options  Options
	reading  Reading
	metadata metadata

	times       timeformat.Evidence
	first       doubt.Example // the first time in the file
	oldDWD      doubt.Example // times from years in which DWD's zone was not always UTC
	nights      nights
	joined      []byte
	lastTime    []byte
	units       []headRow // the rows between the header and the records
	titles      []headRow // the rows above the header
	zoneField   *detect.Field
	zoneValues  map[string]bool
	zoneAssumed bool // nothing gives the zone of times that need one

	doubts  doubt.List
	facts   []string
	notices []string
}

// Sniff detects how to read f. It scans the whole file, so that anything unreadable or ambiguous is
// found before sealing starts. Only plain NDJSON is judged by its first records, because a later
// line that differs simply becomes a reject.
func (f *File) Sniff(ctx context.Context, options Options) error {
	defaults := profile.Default()
	s := sniffer{file: f, options: options}
	f.convert, f.unsurveyed = nil, nil
	if !options.AsMessages() {
		s.reading = Reading{StationField: defaults.StationField, TimeField: defaults.TimeField}
	}
	if options.StationByFile {
		s.options.Station = f.spareName()
	}
	if s.reading.Sheet = f.sheet(); s.reading.Sheet != "" { // That is how a sheet's text is written.
		s.options.Encoding, s.options.Separator, s.options.Decimal = utf8Name, ",", cmp.Or(options.Decimal, "point")
		if options.Encoding != "" || options.Separator != "" {
			s.noticef("--encoding and --separator do nothing to a workbook.")
		}
	}
	for _, step := range []func(context.Context) error{s.sniffEncoding, s.sniffForm, s.sniffFields} {
		if err := step(ctx); errors.Is(err, errDescription) || errors.Is(err, errNoRecords) {
			return f.named(err)
		} else if err != nil {
			return f.named(doubt.Cause(s.doubts, err))
		}
	}
	if f.Touched() {
		return f.named(errChanged)
	}
	stored, err := s.reading.marshal()
	if err == nil {
		err = f.Use(stored)
	}
	f.Detected, f.Notices, f.convert = append(f.Detected, s.facts...), s.notices, options.Convert
	f.Doubts, f.markers, f.zoneAssumed = s.doubts, s.metadata.markers, s.zoneAssumed
	return err
}

func (s *sniffer) detected(format string, args ...any) {
	s.facts = append(s.facts, fmt.Sprintf(format, args...))
}

func (s *sniffer) doubtf(sign doubt.Sign, ways []doubt.Way, evidence string, args ...any) {
	s.doubts = append(s.doubts, doubt.New(sign, ways, evidence, args...))
}

func (s *sniffer) noticef(format string, args ...any) {
	const maxNotices = 20
	if len(s.notices) < maxNotices {
		s.notices = append(s.notices, fmt.Sprintf(format, args...))
	}
}

func (s *sniffer) sniffEncoding(ctx context.Context) error {
	content, err := s.file.unpack()
	if err != nil {
		return err
	}
	defer content.Close()
	head, err := io.ReadAll(io.LimitReader(content, 4096))
	if err != nil {
		return err
	}
	s.reading.Compression, s.reading.Encoding = content.compression, encodingOfHead(head)
	if avro.IsContainer(head) || s.options.Decode == "avro" {
		return s.sniffAvro(ctx)
	}
	if s.options.Encoding != "" && !bytes.HasPrefix(head, byteOrderMark) {
		if s.reading.Encoding, err = encodingName(s.options.Encoding); err != nil {
			return err
		}
	}
	if err := checkIsText(head, s.reading.Encoding); err != nil {
		return err
	}
	all := s.file.blob.encodingStats
	if content.compression != "" {
		all, err = s.readThrough(ctx)
	}
	s.reading.Encoding = cmp.Or(s.reading.Encoding, all.encoding())
	return err
}

// readHead returns the start of the text, and whether that is all of it. It leaves out a byte order
// mark, and makes the reading start after it.
func (s *sniffer) readHead() (head []byte, complete bool, _ error) {
	text, content, err := s.file.openText(&s.reading)
	if err != nil {
		return nil, false, err
	}
	defer content.Close()
	head, err = io.ReadAll(io.LimitReader(text, headBytes))
	if err != nil {
		return nil, false, err
	}
	complete = len(head) < headBytes
	if bytes.HasPrefix(head, byteOrderMark) {
		head, s.reading.Start = head[len(byteOrderMark):], int64(len(byteOrderMark))
	}
	return head, complete, nil
}

func (s *sniffer) sniffForm(ctx context.Context) error {
	head, complete, err := s.readHead()
	if err != nil {
		return err
	}
	start := bytes.TrimSpace(head)
	if len(start) == 0 && complete {
		return errNoRecords
	}
	if s.reading.Form == Avro {
		return nil
	}
	if s.reading.Form = formOfDecoder[s.options.Decode]; s.reading.Form != "" {
		if s.options.Decode == "line-protocol" {
			s.reading.Comment = "#"
		}
		return nil
	}
	if isJSON, err := s.sniffJSON(ctx, head); isJSON || err != nil {
		if s.options.HeaderLine != 0 {
			s.noticef("--header-line does nothing to JSON.")
		}
		return err
	}
	if bytes.HasPrefix(start, []byte("<")) {
		return fault.Usagef("it is HTML or XML, not CSV or JSON; a failed download often leaves such a page")
	}
	if slices.Contains([]string{".ndjson", ".jsonl"}, strings.ToLower(path.Ext(s.file.Name))) && s.options.Separator == "" {
		s.reading.Form = NDJSON
		return nil
	}
	isTable, err := s.sniffTable(head, complete)
	switch {
	case s.file.found && complete && (!isTable || err != nil) && isProse(head):
		return errDescription
	case isTable || err != nil:
		return err
	case s.options.HeaderLine != 0:
		return fault.Usagef("--header-line %d: that line has no names of columns; check --separator", s.options.HeaderLine)
	}
	return doubt.Refuse(s.columnWays(head, complete), "it is neither JSON nor a table with a header; it begins %.60q. Name a table's columns with --columns, or its separator with --separator; convert fixed-width formats such as NOAA's ISD to CSV",
		start[:lineEnd(start)])
}

var timeOfDay = regexp.MustCompile(`\d:\d\d`)

// isProse reports whether text has few digits, and hardly any times.
func isProse(text []byte) bool {
	var letters, digits int
	for _, r := range string(text) {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	const manyTimes = 4
	return digits*3 < letters && len(timeOfDay.FindAllIndex(text, manyTimes)) < manyTimes
}

// firstRecords returns a sample that is not empty.
func (s *sniffer) firstRecords(ctx context.Context) (Sample, error) {
	sample, err := s.file.sample(ctx, &s.reading)
	if err == nil && len(sample.Values) == 0 && len(s.reading.Columns) > 2 && s.reading.Separator != " " && !s.options.WholeRows {
		s.reading.MinCells = 2 // All the first rows may be short.
		sample, err = s.file.sample(ctx, &s.reading)
	}
	if err == nil && len(sample.Values)+len(sample.Rejects) == 0 {
		err = errNoRecords
	}
	return sample, err
}

func (s *sniffer) sniffFields(ctx context.Context) error {
	sample, err := s.firstRecords(ctx)
	if err != nil {
		return err
	}
	fields := detect.Survey(sample.Values)
	describes := !s.reading.AsMessages() && len(sample.Values) > 0 && fields.Describes(len(sample.Values)+len(sample.Rejects), s.namesTime(fields))
	if describes && s.file.found {
		return errDescription
	}
	if s.reading.Form == Table && len(sample.Values) == 0 {
		first := sample.Rejects[0]
		return fault.Usagef("none of its first rows can be read; line %d: %s. Check --separator, --columns and --encoding", first.Line, first.Reason.Explain())
	}
	if s.reading.AsMessages() {
		if s.reading.Form == Table {
			return s.surveyTable(ctx)
		}
		return nil
	}
	parts, err := s.chooseFields(ctx, fields)
	if err != nil && describes && len(sample.Values) > 1 && fields.Time() == nil {
		err = fmt.Errorf("it may be the description of a station, not its readings: %w", err)
	}
	if err != nil {
		return fmt.Errorf("%w\nFields seen: %s", err, cmp.Or(fields.String(), "none"))
	}
	if len(parts) == 0 {
		return nil
	}
	if err = s.sniffTimes(ctx, parts, fields); err != nil && !parts[0].HoldsTimes() {
		return doubt.Offer(fields.PatternWays(), err)
	} else if err != nil || len(s.reading.TimeParts) == 0 {
		return err
	}
	return s.checkTimesAreRead(ctx, fields)
}

// checkTimesAreRead returns an error if the reading rejects all the first records for their times. A file
// can be imported only once, and a flag may make them readable.
func (s *sniffer) checkTimesAreRead(ctx context.Context, fields *detect.Fields) error {
	sample, err := s.file.sample(ctx, &s.reading)
	if err == nil && len(sample.Values) == 0 && slices.ContainsFunc(sample.Rejects, func(r record.Reject) bool { return r.Reason == record.BadTime }) {
		ways := fields.PatternWays()
		if s.options.TimeFormat != "" {
			ways = append(ways, doubt.Set("let the format be detected", "time-format"))
		}
		return doubt.Refuse(ways, "its times, such as %s, are not in the format %q; say how they are spelled with --time-format, or where they are with --time-field\nFields seen: %s",
			s.first, s.reading.TimeFormat, fields)
	}
	return err
}
