package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/detect"
	"github.com/epochseal/epochseal/internal/source/timeformat"
)

// headBytes is how much of a text is searched for its form and header.
const headBytes = 512 << 10

var errNoRecords = fault.Usagef("it holds no records")

// sniffer builds a Reading step by step.
type sniffer struct {
	file     *File
	options  Options
	reading  Reading
	metadata metadata

	times   timeformat.Evidence
	first   example // the first time in the file
	oldDWD  example // times from years in which DWD's zone was not always UTC
	joined  []byte
	facts   []string
	notices []string
}

// Sniff detects how to read f. It scans the whole file, so that anything unreadable or ambiguous is
// found before sealing starts. Only plain NDJSON is judged by its first records, because a later
// line that differs simply becomes a reject.
func (f *File) Sniff(ctx context.Context, options Options) error {
	defaults := profile.Default()
	s := sniffer{file: f, options: options}
	if f.convert = nil; !options.AsMessages() {
		s.reading = Reading{StationField: defaults.StationField, TimeField: defaults.TimeField}
	}
	for _, step := range []func(context.Context) error{s.sniffEncoding, s.sniffForm, s.sniffFields} {
		if err := step(ctx); err != nil {
			return f.named(err)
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
	return err
}

func (s *sniffer) detected(format string, args ...any) {
	s.facts = append(s.facts, fmt.Sprintf(format, args...))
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
	if s.options.Encoding != "" && !bytes.HasPrefix(head, byteOrderMark) {
		if s.reading.Encoding, err = encodingName(s.options.Encoding); err != nil {
			return err
		}
	}
	if err := checkIsText(head, s.reading.Encoding); err != nil {
		return err
	}
	all := s.file.blob.encodingStats
	if content.compression != "" { // This pass also checks that the whole file decompresses.
		all = encodingStats{}
		all.add(head)
		for page := make([]byte, pageBytes); err == nil; err = cmp.Or(err, context.Cause(ctx)) {
			var n int
			n, err = content.Read(page)
			all.add(page[:n])
		}
		if err != io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
			return err
		}
		s.file.size.Store(content.count)
	}
	s.reading.Encoding = cmp.Or(s.reading.Encoding, all.encoding())
	return nil
}

// readHead returns the start of the text, and whether that is all of it. It leaves out a byte order
// mark, and makes the reading start after it.
func (s *sniffer) readHead() (head []byte, complete bool, _ error) {
	text, content, err := s.file.openText(s.reading.Encoding)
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
	if s.reading.Form = formOfDecoder[s.options.Decode]; s.reading.Form != "" {
		if s.options.Decode == "line-protocol" {
			s.reading.Comment = "#"
		}
		return nil
	}
	if isJSON, err := s.sniffJSON(ctx, head); isJSON || err != nil {
		return err
	}
	if bytes.HasPrefix(start, []byte("<")) {
		return fault.Usagef("it is HTML or XML, not CSV or JSON; a failed download often leaves such a page")
	}
	if slices.Contains([]string{".ndjson", ".jsonl"}, strings.ToLower(path.Ext(s.file.Name))) && s.options.Separator == "" {
		s.reading.Form = NDJSON
		return nil
	}
	if isTable, err := s.sniffTable(head, complete); isTable || err != nil {
		return err
	}
	return fault.Usagef("it is neither JSON nor a table with a header; it begins %.60q. Name a table's columns with --columns, or its separator with --separator; convert fixed-width formats such as NOAA's ISD to CSV",
		start[:lineEnd(start)])
}

func (s *sniffer) sniffFields(ctx context.Context) error {
	sample, err := s.file.sample(ctx, &s.reading)
	if err != nil {
		return err
	}
	if len(sample.Values)+len(sample.Rejects) == 0 {
		return errNoRecords
	}
	fields := detect.Survey(sample.Values)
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
	parts, timeErr := s.chooseTime(fields)
	if err := errors.Join(s.chooseStation(fields), timeErr); err != nil {
		return fmt.Errorf("%w\nFields seen: %s", err, cmp.Or(fields.String(), "none"))
	}
	if len(parts) == 0 {
		return nil
	}
	if err := s.sniffTimes(ctx, parts); err != nil || s.reading.Form != Table {
		return err
	}
	// A file can be imported only once. If a flag would make its times readable, fail now instead
	// of sealing all its rows as rejects.
	sample, err = s.file.sample(ctx, &s.reading)
	if err == nil && len(sample.Values) == 0 && slices.ContainsFunc(sample.Rejects, func(r record.Reject) bool { return r.Reason == record.BadTime }) {
		return fault.Usagef("its times, such as %q (line %d), are not in the format %q; say how they are spelled with --time-format, or where they are with --time-field\nFields seen: %s",
			s.first.text, s.first.line, s.reading.TimeFormat, fields)
	}
	return err
}
