package excluding

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	// maxOverlapBytes bounds the memory for the records that meet an edition, at bytesPerRival and their shapes.
	maxOverlapBytes = 1 << 30
	bytesPerRival   = 256
)

// Edition is a set of records that take the place of older ones.
type Edition struct {
	// Records calls visit with each canonical record, which is valid only during the call. It is called twice.
	Records func(visit func(station string, t record.Instant, text []byte) error) error
	// Sealed is false if the records need not be in the archive yet. The plan is then only to be shown.
	Sealed bool
}

// Caveats count the places at which an edition does not come out as its author may expect.
type Caveats struct {
	// KeptOut counts the edition's records that a person has excluded, and that stay so.
	KeptOut int64 `json:"keptOut"`
	// NotInherited counts the older records that a person has excluded, and whose replacements count.
	NotInherited int64 `json:"notInherited"`
	// Undecided counts the instants at which the edition contradicts itself.
	Undecided int64 `json:"undecided"`
}

// overlap holds the records of the moments at which an edition may meet another record.
type overlap struct {
	*Plan
	Edition
	shapes  *shapes
	rivals  map[moment][]rival
	held    int64
	caveats Caveats
}

type moment struct {
	station string
	time    record.Instant
}

type rival struct {
	hash      format.HexHash
	shape     shape
	inEdition bool
}

// Supersede plans to exclude what an edition replaces, and to take back what earlier editions excluded of it. The
// plan follows from the edition, the archive and the register alone, so after an interruption it is what was left.
func Supersede(ctx context.Context, c archive.Catalog, e Edition) (*Plan, Caveats, error) {
	p, err := newPlan(ctx, c)
	if err != nil {
		return nil, Caveats{}, err
	}
	o := &overlap{Plan: p, Edition: e, shapes: newShapes(p.profile), rivals: map[moment][]rival{}}
	found, err := o.findWindows(ctx)
	if err == nil {
		err = o.readSealed(ctx, found)
	}
	if err == nil && len(o.rivals) > 0 {
		err = e.Records(o.markEdition)
	}
	if err != nil {
		return nil, Caveats{}, err
	}
	for at, rivals := range o.rivals {
		o.decide(at, rivals)
	}
	return p, o.caveats, nil
}

// findWindows returns the windows in which the edition can meet another record.
func (o *overlap) findWindows(ctx context.Context) (windows, error) {
	var whole span
	spans := map[string]*span{}
	err := o.Records(func(station string, t record.Instant, _ []byte) error {
		if spans[station] == nil {
			spans[strings.Clone(station)] = new(span)
		}
		spans[station].include(t.Time())
		whole.include(t.Time())
		return nil
	})
	if err != nil || !whole.any {
		return nil, err
	}
	logs, err := o.catalog.Logs(ctx)
	if err != nil {
		return nil, err
	}
	// A sealed edition is in the log of files. With that log last, it is known which of its windows have a part
	// elsewhere. The others are of interest only if they have conflicts.
	files := format.LogID{Pipeline: o.catalog.Pipeline, Topic: format.FilesTopic}
	if i := slices.Index(logs, files); i >= 0 {
		logs = append(slices.Delete(logs, i, i+1), files)
	}
	found := windows{}
	for _, log := range logs {
		for w, err := range o.catalog.Log(log).Windows(ctx, whole.filter()) {
			if err != nil {
				return nil, err
			}
			alone := o.Sealed && log == files && w.Window.Conflicts == 0 && found[w.Window.Key] == nil
			if s := spans[w.Window.Station]; s != nil && !alone && s.filter().Matches(w.Window) {
				found.add(w)
				// The further fields of a mapping tell metrics apart as the profile's do.
				o.shapes.profile = o.shapes.profile.Aggregating(w.Window.Fields())
			}
		}
	}
	return found, nil
}

func (o *overlap) readSealed(ctx context.Context, found windows) error {
	var previous moment
	var previousText []byte
	var failure error
	err := o.read(ctx, found, nil, func(station string, r *index.Record) bool {
		at := moment{station, r.Time}
		// Once the edition is sealed, a record that is alone at its moment has nothing to give way to.
		if o.Sealed && at != previous {
			previous, previousText = at, append(previousText[:0], r.Text...)
			return true
		}
		if o.Sealed && o.rivals[at] == nil {
			failure = o.hold(at, previousText, false)
		}
		if failure == nil {
			failure = o.hold(at, r.Text, false)
		}
		return failure == nil
	})
	if err != nil {
		return err
	}
	return failure
}

func (o *overlap) hold(at moment, text []byte, inEdition bool) error {
	if o.held++; o.held*bytesPerRival+o.shapes.bytes > maxOverlapBytes {
		return fault.Usagef("comparing the files with the sealed records takes over %s, so nothing was excluded; give --supersede fewer or shorter files at a time", humanize.IBytes(maxOverlapBytes))
	}
	shape, err := o.shapes.of(text)
	o.rivals[at] = append(o.rivals[at], rival{index.RecordIDOf(at.time, text).Hash, shape, inEdition})
	return err
}

func (o *overlap) markEdition(station string, t record.Instant, text []byte) error {
	rivals := o.rivals[moment{station, t}]
	if rivals == nil {
		return nil
	}
	hash := index.RecordIDOf(t, text).Hash
	if i := slices.IndexFunc(rivals, func(r rival) bool { return r.hash == hash }); i >= 0 {
		rivals[i].inEdition = true
		return nil
	}
	if o.Sealed {
		return fault.Haltf("the files' record of station %q at %s is not sealed, so nothing was excluded in its favor; run `epochseal verify`", station, t.Time().Format(time.RFC3339Nano))
	}
	return o.hold(moment{strings.Clone(station), t}, text, true)
}

func (o *overlap) decide(at moment, rivals []rival) {
	station := index.IDOf(at.station)
	var newer []shape
	var undecided, keptOut bool
	for _, r := range rivals {
		if !r.inEdition {
			continue
		}
		fields, whole := o.replacedBy(r.shape, newer)
		undecided, newer = undecided || whole || len(fields) > 0, append(newer, r.shape)
		id := index.RecordID{Time: at.time.Time(), Hash: r.hash}
		for _, e := range o.decisions.Excluded.Of(station, id) {
			if o.decisions.ByEdition(e) {
				o.add(change{station: station, field: e.Field, undoes: e.Entry}, id)
			}
		}
		if o.excludedByHand(station, id) {
			keptOut = true
			o.caveats.KeptOut++
		}
	}
	if undecided {
		o.caveats.Undecided++
	}
	for _, r := range rivals {
		if r.inEdition {
			continue
		}
		id := index.RecordID{Time: at.time.Time(), Hash: r.hash}
		fields, whole := o.replacedBy(r.shape, newer)
		if whole {
			fields = []string{""}
		}
		for _, field := range fields {
			o.add(change{station: station, field: field, superseded: true}, id)
		}
		if len(fields) > 0 && !keptOut && o.excludedByHand(station, id) {
			o.caveats.NotInherited++
		}
	}
}

// replacedBy is shapes.replaced for several newer records.
func (o *overlap) replacedBy(older shape, newer []shape) (fields []string, whole bool) {
	for _, shape := range newer {
		some, whole := o.shapes.replaced(older, shape)
		if whole {
			return nil, true
		}
		fields = append(fields, some...)
	}
	slices.Sort(fields)
	return slices.Compact(fields), false
}

func (o *overlap) excludedByHand(station index.ID, id index.RecordID) bool {
	return slices.ContainsFunc(o.decisions.Excluded.Of(station, id), func(e index.Exclusion) bool { return !o.decisions.ByEdition(e) })
}
