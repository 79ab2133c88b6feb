package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// maxRevisionsCompared bounds the earlier revisions that are read to tell when a record came.
const maxRevisionsCompared = 32

// eachRecord calls visit with the records of the union of parts, which must be intact.
func (r payloadReader) eachRecord(ctx context.Context, parts []listing.Revision, visit func(window.Line)) error {
	rules, err := r.rules()
	if err != nil {
		return err
	}
	content, err := r.openUnion(ctx, parts)
	if err != nil {
		return err
	}
	defer content.Close()
	for line, err := range rules.Lines(content) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		visit(line)
	}
	return nil
}

type conflictsAnswer struct {
	Pairs []conflictPair `json:"pairs"`
	Total int64          `json:"total"`
}

// conflictPair is two records of one instant that disagree.
type conflictPair struct {
	Time   time.Time `json:"time"`
	Fields []string  `json:"fields"`
	// If Ordered is set, the second record came after the first. Otherwise the archive does not tell.
	Records [2]*arrival `json:"records"`
	Ordered bool        `json:"ordered"`
}

// arrival is a record, and the earliest revision that is known to have it.
type arrival struct {
	Text     string `json:"text"`
	Log      string `json:"log"`
	Revision int64  `json:"revision"`
}

func (p *Page) conflicts(ctx context.Context, args *params) (any, error) {
	offset, limit := args.paging()
	parts, err := p.choose(args)
	if err != nil {
		return nil, err
	}
	payloads := p.newPayloadReader()
	rules, err := payloads.rules()
	if err != nil {
		return nil, err
	}
	var answer conflictsAnswer
	finder, arrivals, size := rules.NewConflictFinder(), map[string]*arrival{}, 0
	arrivalOf := func(text []byte) *arrival {
		if arrivals[string(text)] == nil {
			a := &arrival{Text: string(text)}
			arrivals[a.Text] = a
		}
		size += len(text)
		return arrivals[string(text)]
	}
	err = payloads.eachRecord(ctx, parts, func(line window.Line) {
		with := finder.Add(line)
		if with == nil {
			return
		}
		if answer.Total++; answer.Total > offset && answer.Total <= offset+limit && size < maxPageBytes {
			answer.Pairs = append(answer.Pairs, conflictPair{Time: line.Time.Time(), Fields: finder.Disputed(), Records: [2]*arrival{arrivalOf(with), arrivalOf(line.Text)}})
		}
	})
	for i := 0; i < len(parts) && len(arrivals) > 0 && err == nil; i++ {
		err = p.traceArrivals(ctx, payloads, args.Get("station"), parts[i], arrivals)
	}
	for i := range answer.Pairs {
		pair := &answer.Pairs[i]
		a, b := pair.Records[0], pair.Records[1]
		if pair.Ordered = a.Log == b.Log && a.Revision != b.Revision; pair.Ordered && a.Revision > b.Revision {
			pair.Records = [2]*arrival{b, a}
		}
	}
	return answer, err
}

// traceArrivals goes back through the revisions of a part, and notes the earliest that has each record. A record that is
// in several parts counts for the first. It stops at an earlier revision that cannot be read.
func (p *Page) traceArrivals(ctx context.Context, payloads payloadReader, station string, part listing.Revision, arrivals map[string]*arrival) error {
	revisions := slices.DeleteFunc(slices.Concat(p.index.Parts(station, part.Start)...), func(r listing.Revision) bool { return r.Log != part.Log || r.Index > part.Index })
	for _, r := range slices.Backward(revisions[max(0, len(revisions)-maxRevisionsCompared):]) {
		err := payloads.eachRecord(ctx, []listing.Revision{r}, func(line window.Line) {
			if a := arrivals[string(line.Text)]; a != nil && (a.Log == "" || a.Log == r.Log) {
				a.Log, a.Revision = r.Log, r.Revision
			}
		})
		if err != nil && r.Index == part.Index {
			return err
		} else if err != nil {
			break
		}
	}
	return ctx.Err()
}

type excludedAnswer struct {
	Records []excludedRecord `json:"records"`
	Total   int64            `json:"total"`
}

type excludedRecord struct {
	// Index counts from 0 among the records that the route records gives.
	Index int64       `json:"index"`
	By    []exclusion `json:"by"`
}

type exclusion struct {
	Entry int64 `json:"entry"`
	// Field is empty if the whole record is excluded.
	Field string `json:"field,omitempty"`
}

// excluded takes offset and limit as the route records does, so they count all records.
func (p *Page) excluded(ctx context.Context, args *params) (any, error) {
	offset, limit := args.paging()
	parts, err := p.choose(args)
	corrections := p.corrections.Load()
	if err = cmp.Or(err, corrections.problem); err != nil {
		return nil, err
	}
	var answer excludedAnswer
	station, n := index.IDOf(args.Get("station")), int64(0)
	err = p.newPayloadReader().eachRecord(ctx, parts, func(line window.Line) {
		found := excludedRecord{Index: n}
		for _, e := range corrections.view.Exclusions().Of(station, index.RecordIDOf(line.Time, line.Text)) {
			found.By = append(found.By, exclusion{e.Entry, e.Field})
		}
		if n++; found.By == nil {
			return
		}
		answer.Total++
		if offset <= found.Index && found.Index < offset+limit {
			answer.Records = append(answer.Records, found)
		}
	})
	return answer, err
}
