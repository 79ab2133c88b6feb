// Package lifecycle changes what an archive already holds: it compresses objects, chooses what an expiry or an erasure
// takes, and rewrites the objects once the register has that decision. All of it works beside running nodes, and
// what is interrupted is finished by doing it again.
package lifecycle

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
)

// Request says what to remove. An expiry has Before, and an erasure has Erase, which names a station.
type Request struct {
	Before time.Time
	Erase  archive.Filter
	Reason string
	// AcceptDamage removes payloads even if they are not as they were sealed.
	AcceptDamage bool
}

// Erases reports whether r asks for an erasure.
func (r Request) Erases() bool { return r.Erase.Station != "" }

// Counts says how much a removal takes.
type Counts struct {
	// Windows counts a window once for each log that has a part of it.
	Windows   int64 `json:"windows"`
	Revisions int64 `json:"revisions"`
	Rejects   int64 `json:"rejects"`
	Imports   int64 `json:"imports"`
	// PayloadBytes is their size before any compression, and Damaged counts the payloads that are not as sealed.
	PayloadBytes int64 `json:"payloadBytes"`
	Damaged      int64 `json:"damaged"`
	// From and To bound the windows.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// Plan is what a request takes of the logs, as far as they have been read.
type Plan struct {
	Request
	Counts
	// Mentions are the entries that have an erased station's name, and cannot be erased.
	Mentions []string
	// RejectPlaces says where the first rejects are that an erasure takes.
	RejectPlaces []string

	catalog      archive.Catalog
	payloads     *pack.Reader
	name         stationName
	stationField profile.Path
	// sealedBefore has the logs as they were at the time Before.
	sealedBefore register.Logs
	logs         map[format.LogID]*logPlan
	// due is set while something waits that a removal must take. Once there has been one, that is only a revision
	// which was sealed meanwhile, and has records that the removal took.
	due, removed bool
	// known is set if the register has an erasure of the station, or a reject has it in its station field.
	known          bool
	damagedEntered int64
	firstDamage    error
}

// logPlan is what waits to be removed from one log.
type logPlan struct {
	register.RemovedOfLog
	read register.LogState
	// keptRejects is set if an entry of rejects stays that comes after the last run in Rejects.
	keptRejects bool
	// undated are the rejects since the last checkpoint, and afterKept and afterOld say what became of that.
	undated             []format.Entry
	afterKept, afterOld bool
	// inErasedImport is set while the newest import is one that is erased.
	inErasedImport bool
}

// Survey reads the logs to their ends, and returns what the request would take. It writes nothing.
func Survey(ctx context.Context, c archive.Catalog, request Request) (*Plan, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	p := &Plan{Request: request, catalog: c, payloads: pack.NewReader(c.Archive), name: stationName(request.Erase.Station), logs: map[format.LogID]*logPlan{}}
	removals, err := c.Register().Removals(ctx)
	if err != nil {
		return nil, err
	}
	p.known = slices.ContainsFunc(removals.All(), func(s *register.Segment) bool { return s.Removed.Station == index.IDOf(request.Erase.Station) })
	if p.sealedBefore, err = c.Register().LogsAt(ctx, request.Before); err != nil {
		return nil, err
	}
	stored, err := c.Profile(ctx)
	if err != nil {
		return nil, err
	}
	p.stationField, _ = profile.ParsePath(stored.StationField) // The profile is valid.
	logs, err := c.Logs(ctx)
	for i := 0; i < len(logs) && err == nil; i++ {
		var segments int64
		if segments, err = c.Log(logs[i]).Count(ctx, 0); err == nil {
			err = p.read(ctx, logs[i], segments, removals)
		}
	}
	return p, err
}

func (r Request) check() error {
	if r.Erases() && stationName(strings.ToLower(r.Erase.Station)).in([]byte(strings.ToLower(r.Reason))) {
		return fault.Usagef("%s has the station's name, and stays in the register for good; word it without the name", fault.Flag("reason"))
	}
	return register.CheckRemovalReason(r.Reason)
}

// Empty reports whether the request takes nothing that is not removed already.
func (p *Plan) Empty() bool { return p.Revisions+p.Rejects+p.Imports == 0 }

// Check fails if an erasure names a station that was never sealed, which is most likely a slip. It also fails if the removal would
// do away with the evidence of tampering, and the request does not accept that.
func (p *Plan) Check() error {
	switch {
	case !p.Erases() || p.Revisions+p.Imports > 0 || p.known:
	case p.wholeStation():
		return fault.Usagef("station %q has no sealed window; `epochseal windows` lists the stations", p.Erase.Station)
	default:
		return fault.Usagef("station %q has no sealed window in that period; `epochseal windows` lists its windows", p.Erase.Station)
	}
	if p.Damaged == 0 || p.AcceptDamage {
		return nil
	}
	return fault.Evidencef("the removal would hide damage to %s: %w; to remove all the same, give %s, which auditors will see",
		text.Count(p.Damaged, "payload"), p.firstDamage, fault.Flag("accept-damage"))
}

// read takes on a log's further segments, until it has the given number.
func (p *Plan) read(ctx context.Context, id format.LogID, segments int64, removals *register.Removals) error {
	if p.logs[id] == nil {
		p.logs[id] = &logPlan{RemovedOfLog: register.NothingOf(id), read: register.EmptyLog(id)}
	}
	l, log := p.logs[id], p.catalog.Log(id)
	for l.read.Segments < segments {
		s, err := log.Segment(ctx, l.read.Segments)
		if err != nil {
			return log.ExplainLoss(err)
		}
		if !l.read.Continues(s) {
			return fault.Evidencef("%s does not continue the segment before it; run `epochseal verify`", id.SegmentName(s.Number))
		}
		if err := removals.MarkAll(s); err != nil {
			return err
		}
		choose := p.chooseExpired
		if p.Erases() {
			choose = p.chooseErased
		}
		if err := choose(ctx, l, s); err != nil {
			return err
		}
		if l.read = l.read.After(s); l.inErasedImport && l.read.Segments == segments {
			return fault.Usagef("the import of a file of this station is unfinished; seal that file again to finish it, and then erase")
		}
	}
	return nil
}

// take counts an entry that the removal takes, and checks its payload if that is still there.
func (p *Plan) take(ctx context.Context, e *format.Entry) error {
	p.due = p.due || !p.removed || e.Window != nil && e.Window.Revision > 0
	switch w := e.Window; {
	case w != nil:
		if p.Revisions++; p.Revisions == 1 || w.Start.Time().Before(p.From) {
			p.From = w.Start.Time()
		}
		if p.Revisions == 1 || w.End.Time().After(p.To) {
			p.To = w.End.Time()
		}
		if w.Revision == 0 {
			p.Windows++
		}
	case e.Rejects != nil:
		p.Rejects += e.Rejects.RecordCount
	default:
		p.Imports++
	}
	if e.Payload.Bytes == 0 || e.Payload.Removal != 0 {
		return nil
	}
	p.PayloadBytes += e.Payload.Bytes
	payload, err := p.payloads.OpenChecked(ctx, e.Payload)
	if err == nil {
		defer payload.Close()
		_, err = io.Copy(io.Discard, payload)
	}
	if fault.ClassOf(err) != fault.Evidence {
		return err
	}
	if p.Damaged++; p.Damaged == 1 {
		p.firstDamage = err
	}
	return nil
}

// takeRejects adds an entry of rejects to the log's runs.
func (p *Plan) takeRejects(ctx context.Context, l *logPlan, e *format.Entry) error {
	if len(l.Rejects) == 0 || l.keptRejects {
		l.Rejects = append(l.Rejects, [2]int64{e.Index, e.Index})
	}
	l.Rejects[len(l.Rejects)-1][1], l.keptRejects = e.Index, false
	return p.take(ctx, e)
}

// Next returns the next removal to append over the given logs, or nil if none is due. Call Entered once it is in the register.
func (p *Plan) Next(ctx context.Context, logs register.Logs, removals *register.Removals) (*register.Removal, *register.Removed, error) {
	for _, state := range logs {
		if err := p.read(ctx, state.ID(), state.Segments, removals); err != nil {
			return nil, nil, err
		}
	}
	for id, l := range p.logs {
		if l.read.Head() != logs.Of(id).Head() {
			return nil, nil, fault.Evidencef("log %s is not as the register sums it up; run `epochseal verify`", id)
		}
	}
	if err := p.Check(); err != nil || !p.due {
		return nil, nil, err
	}
	removal := &register.Removal{Before: p.Before.UTC(), Reason: p.Reason, Damaged: p.Damaged - p.damagedEntered}
	removed := p.nextList()
	if p.Erases() && removed.Items() == 0 {
		return nil, nil, fault.Haltf("a window has more revisions than one erasure can list, which is %d", listedAtOnce)
	}
	return removal, removed, nil
}

// Entered drops from the plan what a removal in the register has listed.
func (p *Plan) Entered(removed *register.Removed) {
	for _, listed := range removed.Logs {
		l := p.logs[listed.ID()]
		l.Imports, l.Rejects = l.Imports[len(listed.Imports):], l.Rejects[len(listed.Rejects):]
		l.Windows = slices.DeleteFunc(l.Windows, func(w register.ErasedWindow) bool {
			_, found := slices.BinarySearchFunc(listed.Windows, w, byIndex)
			return found
		})
	}
	p.removed, p.damagedEntered, p.due = true, p.Damaged, false
	for _, l := range p.logs {
		p.due = p.due || len(l.Windows)+len(l.Imports)+len(l.Rejects) > 0
	}
}

func byIndex(a, b register.ErasedWindow) int { return cmp.Compare(a.Index, b.Index) }

// listedAtOnce is how many items one removal lists. Tests lower it.
var listedAtOnce = register.MaxRemoved

// nextList returns as much of what waits as fits one list. It never parts the revisions of a window in a log.
func (p *Plan) nextList() *register.Removed {
	removed, room := new(register.Removed), listedAtOnce
	if p.Erases() {
		removed.Station = index.IDOf(p.Erase.Station)
		_, _ = rand.Read(removed.Salt[:]) // It never fails.
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.logs), format.LogID.Compare) {
		l, listed := p.logs[id], register.NothingOf(id)
		windows := slices.SortedStableFunc(slices.Values(l.Windows), func(a, b register.ErasedWindow) int { return a.Start.Compare(b.Start) })
		n := min(room, len(windows))
		for 0 < n && n < len(windows) && windows[n].Start.Equal(windows[n-1].Start) {
			n--
		}
		listed.Windows = slices.SortedFunc(slices.Values(windows[:n]), byIndex)
		listed.Imports = l.Imports[:min(room-n, len(l.Imports))]
		listed.Rejects = slices.Clone(l.Rejects[:min(room-n-len(listed.Imports), len(l.Rejects))])
		if items := n + len(listed.Imports) + len(listed.Rejects); items > 0 {
			removed.Logs, room = append(removed.Logs, listed), room-items
		}
	}
	return removed
}
