package actors_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/write/control"
)

// observation is a generated record, or a reject if it has no station.
type observation struct {
	station string
	time    time.Time
	value   int
}

func (o observation) canonical() string {
	return fmt.Sprintf(`{"station":%q,"temperature":%d,"time":%q}`, o.station, o.value, o.time.UTC().Format(time.RFC3339Nano))
}

// spelled returns one of several texts with the same canonical form.
func (o observation) spelled(random *rand.Rand) string {
	switch {
	case o.station == "":
		return fmt.Sprintf(`{"broken":%d`, o.value)
	case random.IntN(2) == 0:
		return o.canonical()
	}
	local := o.time.In(time.FixedZone("", 3600*(random.IntN(5)-2)))
	return fmt.Sprintf(`{"time":%q, "temperature":%d.0, "station":%q}`, local.Format(time.RFC3339Nano), o.value, o.station)
}

// model is the reference implementation of the actors. It applies the sealing rules to one message
// at a time.
type model struct {
	profile profile.Profile
	windows map[modelKey]*modelWindow
	rejects []int64
	log     []string
}

type modelKey struct {
	station string
	start   int64
}

type modelWindow struct {
	records           map[observation]bool
	first, last       int64
	revisions, sealed int
	open              bool
}

func newModel(p profile.Profile) *model {
	return &model{profile: p, windows: map[modelKey]*modelWindow{}}
}

func (m *model) keys() []modelKey {
	return slices.SortedFunc(maps.Keys(m.windows), func(a, b modelKey) int {
		return cmp.Or(strings.Compare(a.station, b.station), cmp.Compare(a.start, b.start))
	})
}

// add takes the observations of one message. If one is broken, all of the message is a reject.
func (m *model) add(offset int64, message ...observation) {
	if broken(message) {
		m.rejects = append(m.rejects, offset)
		return
	}
	length := m.profile.WindowMillis
	for _, o := range message {
		millis := o.time.UnixMilli()
		key := modelKey{o.station, millis - (millis%length+length)%length}
		if m.windows[key] == nil {
			m.windows[key] = &modelWindow{records: map[observation]bool{}, first: offset}
		}
		w := m.windows[key]
		w.records[o], w.last, w.open = true, offset, true
	}
	for _, o := range message {
		for _, key := range m.keys() {
			if key.station == o.station && m.windows[key].revisions == 0 && o.time.UnixMilli() >= key.start+length+m.profile.GraceMillis {
				m.seal(key)
			}
		}
	}
}

func broken(message []observation) bool {
	return slices.ContainsFunc(message, func(o observation) bool { return o.station == "" })
}

// eachElement makes a record of each element of a message.
var eachElement = control.Conversion{Decoding: &format.Decoding{Decode: format.DecodeJSON, Program: ".[]"}}

// inMessages puts each observation into a message of its own, or if batched is set, up to four. Then a broken one stays
// alone unless mixed is set, since it takes the others with it.
func inMessages(random *rand.Rand, all []observation, batched, mixed bool) (messages [][]observation) {
	for len(all) > 0 {
		n := 1
		if batched {
			n = min(1+random.IntN(4), len(all))
		}
		if !mixed && broken(all[:n]) {
			n = 1
		}
		messages, all = append(messages, all[:n]), all[n:]
	}
	return messages
}

func spell(random *rand.Rand, message []observation, batched bool) string {
	if !batched {
		return message[0].spelled(random)
	}
	var elements []string
	for _, o := range message {
		if elements = append(elements, o.spelled(random)); o.station == "" {
			elements[len(elements)-1] += "}"
		}
	}
	return "[" + strings.Join(elements, ",") + "]"
}

func (m *model) seal(key modelKey) {
	w := m.windows[key]
	if w.open && len(w.records) > w.sealed {
		var payload strings.Builder
		for _, o := range slices.SortedFunc(maps.Keys(w.records), func(a, b observation) int {
			return cmp.Or(a.time.Compare(b.time), strings.Compare(a.canonical(), b.canonical()))
		}) {
			payload.WriteString(o.canonical() + "\n")
		}
		m.log = append(m.log, fmt.Sprint(key, w.revisions, w.first, w.last, "\n", payload.String()))
		w.revisions, w.sealed = w.revisions+1, len(w.records)
	}
	w.open = false
}

func (m *model) cut() {
	for _, key := range m.keys() {
		m.seal(key)
	}
	if len(m.rejects) > 0 {
		m.log, m.rejects = append(m.log, fmt.Sprint("rejects", m.rejects)), nil
	}
}

// described returns the log's windows and rejects in the form of model.log.
func (r *partitionRig) described() (log []string) {
	for _, e := range r.entries() {
		if w := e.Window; w != nil {
			log = append(log, fmt.Sprint(modelKey{w.Station, int64(w.Start)}, w.Revision, w.OffsetStart, w.OffsetEnd, "\n", r.payload(e)))
		}
		if e.Rejects != nil {
			var offsets []int64
			for line := range strings.Lines(r.payload(e)) {
				reject, err := format.ParseReject([]byte(strings.TrimSuffix(line, "\n")))
				r.must(err)
				offsets = append(offsets, reject.Offset)
			}
			log = append(log, fmt.Sprint("rejects", offsets))
		}
	}
	return log
}

func (r *partitionRig) latestRoots() map[modelKey]format.Hash {
	roots := map[modelKey]format.Hash{}
	for _, e := range r.entries() {
		if w := e.Window; w != nil {
			roots[modelKey{w.Station, int64(w.Start)}] = w.Root
		}
	}
	return roots
}

// stream generates count observations around 1970, mostly in order, with late ones,
// duplicates, conflicts, rejects and a wrong clock.
func stream(random *rand.Rand, p profile.Profile, count int) (all []observation) {
	length := p.Window()
	now := time.Unix(0, 0).Add(-2 * length).UTC()
	for len(all) < count {
		now = now.Add(time.Duration(random.Int64N(int64(length / 3))))
		o := observation{string(rune('a' + random.IntN(3))), now, random.IntN(40) - 10}
		switch chance := random.IntN(20); {
		case chance < 3 && len(all) > 0:
			o = all[random.IntN(len(all))]
			o.value += chance / 2
		case chance < 6:
			o.time = now.Add(-time.Duration(random.Int64N(int64(4 * length))))
		case chance < 8:
			// On a window's first instant, or exactly on a boundary.
			o.time = p.WindowStart(record.MillisOf(now)).Time().Add(time.Duration(chance-6) * p.Grace())
		case chance == 8:
			o.station = ""
		case chance == 9 && random.IntN(3) == 0:
			o.time = now.AddDate(129, 0, 0)
		}
		all = append(all, o)
	}
	return all
}
