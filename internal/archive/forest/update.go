package forest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
)

// State is an index as of one summary. The zero State is that of no records.
type State struct {
	register.IndexRoot
	Logs register.Logs
	// Entry is the summary's place in the register. The index knows the decisions before it.
	Entry int64
}

// StateOf returns the index that an entry of the register names, or the zero State.
func StateOf(s *register.Segment) State {
	if summary := s.Entry.Summary; summary != nil && summary.Index != nil {
		return State{*summary.Index, s.Logs, s.Index()}
	}
	return State{}
}

// Compute returns the index over the given logs, under the given decisions, and stores its nodes. It builds on
// before, unless that is of other fields, precedes a removal or has damaged files. Its work then follows what has changed since.
//
// It checks that the segments which it reads lead to the heads in logs, and that each payload is as sealed.
func Compute(ctx context.Context, c archive.Catalog, store Files, p profile.Profile, d *register.Decisions, before State, logs register.Logs) (register.IndexRoot, error) {
	f, err := Open(ctx, c, store, p, d)
	if err != nil {
		return register.IndexRoot{}, err
	}
	if before.Entry > d.IndexedAnew() {
		if root, err := f.update(ctx, d, before, logs); !errors.Is(err, ErrDamaged) {
			return root, err
		}
	}
	return f.update(ctx, d, State{}, logs)
}

// batchNodes is how many windows times fields an update takes on at a time, which bounds its memory. Tests lower it.
var batchNodes = 1 << 20

// update is an index, and the changes that are not yet in it.
type update struct {
	*Forest
	root     register.IndexRoot
	stations map[index.ID]*station
	// units are those that change, in the order of their first new payload.
	units   []changedUnit
	windows int
}

type changedUnit struct {
	*subtree
	station *station
}

func (f *Forest) update(ctx context.Context, d *register.Decisions, before State, logs register.Logs) (register.IndexRoot, error) {
	u := &update{Forest: f, root: before.IndexRoot, stations: map[index.ID]*station{}}
	for _, s := range d.Corrections {
		for i := 0; before.Entry > 0 && s.Index() > before.Entry && i < len(s.Records); i++ {
			u.unit(u.station(s.Entry.Correction.Station), index.SlotOf(record.InstantOf(s.Records[i].Time))>>u.unitHeight)
		}
	}
	for _, state := range logs {
		if before.Entry == 0 {
			for station, start := range u.removals.ErasedWindows(state.ID()) {
				u.addPart(u.station(station), removedPart(u.profile.WindowStart(start)))
			}
		}
		if err := u.readLog(ctx, before.Logs.Of(state.ID()), state); err != nil {
			return u.root, err
		}
	}
	err := u.flush(ctx)
	return u.root, err
}

func (u *update) station(id index.ID) *station {
	if u.stations[id] == nil {
		u.stations[id] = u.newStation(id)
	}
	return u.stations[id]
}

// unit marks a unit as changed.
func (u *update) unit(s *station, position int64) *subtree {
	unit := s.changed[position]
	if unit == nil {
		unit = &subtree{Place: index.Place{Height: u.unitHeight, Position: position}, parts: make([]part, 0, windowsPerUnit)}
		s.changed[position], u.units = unit, append(u.units, changedUnit{unit, s})
	}
	return unit
}

// readLog takes on the checkpoints by which a log has grown.
func (u *update) readLog(ctx context.Context, state, target register.LogState) error {
	log, id := u.catalog.Log(target.ID()), index.IDOf(target.ID().Origin())
	for state.Size < target.Size {
		s, err := log.Segment(ctx, state.Segments)
		if err != nil {
			return log.ExplainLoss(err)
		}
		if !state.Continues(s) {
			break
		}
		if err := u.removals.MarkAll(s); err != nil {
			return err
		}
		state = state.After(s)
		u.addWindows(&id, s)
		if u.windows*len(u.fields) >= batchNodes {
			if err := u.flush(ctx); err != nil {
				return err
			}
		}
	}
	if state.Size != target.Size || state.Root != target.Root {
		return fault.Evidencef("the segments of log %s do not lead to its head of size %d; run `epochseal verify`", log.ID, target.Size)
	}
	return nil
}

func (u *update) addWindows(log *name, s *format.Segment) {
	pack := new(name(format.ParsePackName(s.Pack)))
	for i := range s.Entries {
		e := &s.Entries[i]
		if e.Window == nil {
			continue
		}
		p := part{u.profile.WindowStart(e.Window.Start), log, pack, e.Payload.Offset, e.Payload.Bytes, [16]byte(e.Payload.SHA256[:])}
		if e.Payload.Removal != 0 {
			p = removedPart(p.start)
		}
		u.addPart(u.station(index.IDOf(e.Window.Station)), p)
	}
}

// addPart adds a window's part to each unit that the window overlaps.
func (u *update) addPart(s *station, p part) {
	for position := slotOf(p.start) >> u.unitHeight; position <= slotOf(u.profile.WindowEnd(p.start)-1)>>u.unitHeight; position++ {
		unit := u.unit(s, position)
		unit.parts = append(unit.parts, p)
	}
	u.windows++
}

// flush puts the changes into the index, in one new file.
func (u *update) flush(ctx context.Context) error {
	if len(u.units) == 0 && u.root.File != (name{}) {
		return nil
	}
	var directory ref
	if u.root.File != (name{}) {
		before, err := u.files.open(ctx, u.root.File)
		if err != nil {
			return err
		}
		directory = before.root
	}
	stations := slices.SortedFunc(maps.Values(u.stations), func(a, b *station) int { return bytes.Compare(a.id[:], b.id[:]) })
	err := u.loadStations(ctx, directory, 0, stations)
	for i := 0; i < len(stations) && err == nil; i++ {
		err = u.uncover(ctx, stations[i])
	}
	if err == nil {
		err = u.computeUnits(ctx)
	}
	if err != nil {
		return err
	}
	// A unit may have no record, since a window reaches only just into it, or a correction names one that is not sealed.
	stations = slices.DeleteFunc(stations, func(s *station) bool {
		s.peaks = slices.DeleteFunc(s.peaks, func(peak *subtree) bool { return peak.nodes == nil })
		return len(s.peaks) == 0
	})
	b := &builder{numbers: map[name]int64{}}
	directory, root, err := u.storeStations(ctx, b, directory, 0, stations)
	if err == nil {
		u.root.Root = format.HexHash(root)
		u.root.File, err = u.files.create(ctx, b, directory)
	}
	u.stations, u.units, u.windows = map[index.ID]*station{}, nil, 0
	return err
}

// loadBytes is how many bytes of payloads are in memory at a time.
const loadBytes = 32 << 20

func (u *update) computeUnits(ctx context.Context) error {
	var l loaded
	for rest := u.units; len(rest) > 0; {
		var units []*subtree
		for size := int64(0); len(units) < len(rest) && size < loadBytes; size += loadedBytes(units[len(units)-1]) {
			units = append(units, rest[len(units)].subtree)
		}
		if err := u.load(ctx, &l, units); err != nil {
			return err
		}
		var workers errgroup.Group
		for share := range slices.Chunk(rest[:len(units)], len(units)/runtime.GOMAXPROCS(0)+1) {
			workers.Go(func() error { return u.computeShare(ctx, &l, share) })
		}
		if err := cmp.Or(workers.Wait(), ctx.Err()); err != nil {
			return err
		}
		rest = rest[len(units):]
	}
	return nil
}

func (u *update) computeShare(ctx context.Context, l *loaded, units []changedUnit) error {
	var below slots
	for _, unit := range units {
		if err := below.compute(ctx, u.Forest, l, unit.station, unit.subtree); err != nil {
			return err
		}
		for field, series := range unit.station.series {
			if node := series.Fold(unit.Place, below.nodes[field]); !node.Figures.Empty() {
				unit.nodes = appendNode(unit.nodes, &node)
			}
		}
	}
	return nil
}
