package verify

import (
	"bytes"
	"cmp"
	"context"
	"regexp"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/rules"
)

// maxStationText is the length of the longest station in JSON, with every byte escaped.
const maxStationText = len(`""`) + len(`\u0000`)*record.MaxStationBytes

var (
	stationMember = regexp.MustCompile(`"station":("(?:[^"\\]|\\.)+")`)
	startMember   = regexp.MustCompile(`"windowStart":"([0-9T:.Z-]{20,30})"`)
)

// salvage names the windows of a damaged segment whose entries are malformed or do not fit their
// payloads. The run has already failed, so it is safe to go by unsigned bytes.
func (w *walker) salvage(ctx context.Context, data []byte) error {
	header, _ := format.ParseHeader(data) // Without a header the pack is not known.
	log := &rules.Log{ID: w.id, Report: func(finding.Finding) {}, Windows: w.rules.Windows}
	pack, offset, index := header.Pack, int64(0), cmp.Or(header.First, w.size)
	last := index + format.MaxSegmentEntries
	_, body, _ := bytes.Cut(data, []byte("\n"))
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(line, []byte(`{"sha256":`)) || index > last {
			break
		}
		e, err := format.ParseEntry(bytes.TrimSuffix(line, []byte("\n")))
		e.Index, e.Payload.Path, e.Payload.Offset = index, pack, offset
		index, offset = index+1, offset+e.Payload.Bytes
		switch {
		case err != nil:
			pack = "" // Without this payload's length, the offsets of later ones are unknown.
			w.nameMalformed(line, e.Index)
		case e.Profile != nil:
			log.Check(&e)
		case e.Window != nil:
			w.salvaged = append(w.salvaged, fingerprint.Of(string(e.Raw)))
			if pack == "" {
				continue
			}
			// The pack's name comes from the damaged header, so a failure to read the pack is no
			// error.
			f, err := rules.Inspect(ctx, w.payloads, rules.Task{Entry: &e}.Rules(log.Windows), &e)
			if f.Kind == finding.Invalid || f.Kind == finding.Altered {
				w.report.Add(finding.Newf(finding.Altered, w.id, "the checkpoint, in a damaged segment, does not fit its payload").At(&e))
			}
			if err != nil || f.Kind == finding.Altered || f.Kind == finding.Missing {
				pack = ""
			}
		}
	}
	return ctx.Err()
}

func (w *walker) nameMalformed(line []byte, index int64) {
	f := finding.Newf(finding.Altered, w.id, "the checkpoint is malformed")
	station, start := stationMember.FindSubmatch(line), startMember.FindSubmatch(line)
	if station != nil && len(station[1]) <= maxStationText && start != nil && json.Unmarshal(station[1], &f.Station) == nil {
		f.Index, f.WindowStart = &index, string(start[1])
		w.report.Add(f)
	}
}
