package format

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/messages"
)

// ErrVersion marks an object of a format version that this program does not know.
// A verifier reports it as unchecked.
var ErrVersion = errors.New("unknown format version; use a newer epochseal")

// MaxNumber is the largest integer that RFC 8785 carries exactly.
const MaxNumber = 1<<53 - 1

// ParseEntry reads an entry, which keeps raw. An entry of a known kind must be exactly what
// this package would write. An unknown kind is no error, and neither is a profile or a mapping of an
// unknown version, of which only Version is set.
func ParseEntry(raw []byte) (Entry, error) {
	if entry, ok := scanWindow(raw); ok {
		return entry, checkWindow(&entry)
	}
	return parseEntry(raw)
}

// parseEntry is the reference implementation of ParseEntry. It takes whatever scanWindow declines.
func parseEntry(raw []byte) (Entry, error) {
	var common envelope[struct {
		Version jsontext.Value `json:"version"`
	}]
	if err := json.Unmarshal(raw, &common); err != nil {
		return Entry{}, fmt.Errorf("not an entry: %w", err)
	}
	payload := Payload{Bytes: common.PayloadBytes}
	if payload.Bytes != 0 && (!inRange(payload.Bytes) || !decodeHash(&payload.SHA256, []byte(common.PayloadSHA256))) {
		return Entry{}, errors.New("the entry's payloadBytes or payloadSha256 is malformed")
	}
	var entry Entry
	var err error
	switch common.Kind {
	case KindWindow:
		entry, err = parseWindow(raw, payload)
	case KindProfile:
		var version int
		if json.Unmarshal(common.Body.Version, &version) == nil && !profile.KnownVersion(version) {
			return Entry{Raw: raw, Kind: KindProfile, Payload: payload, Profile: &ProfileEntry{Version: version}}, nil
		}
		entry, err = parseBody(raw, ProfileEntry.Entry, func(p ProfileEntry) bool {
			return p.Version == p.Profile.Version() && inRange(p.FirstOffset) && p.Profile.Validate() == nil
		})
	case KindRejects:
		entry, err = parseBody(raw, func(r Rejects) Entry { return r.Entry(payload) }, func(r Rejects) bool {
			return payload.Bytes > 0 && r.RecordCount > 0 && inRange(r.OffsetStart, r.OffsetEnd-r.OffsetStart, r.OffsetEnd)
		})
	case KindGap:
		entry, err = parseBody(raw, Gap.Entry, func(g Gap) bool {
			return inRange(g.OffsetStart, g.OffsetEnd-g.OffsetStart, g.OffsetEnd, g.OffsetBase)
		})
	case KindImport:
		entry, err = parseBody(raw, Import.Entry, func(i Import) bool {
			return decodeHash(new(Hash), []byte(i.SHA256)) && i.Reading.Kind() == '{' && inRange(i.FirstOffset, int64(i.Member))
		})
	case KindMapping:
		if version := laterMapping(common.Body.Version); version > 0 {
			return Entry{Raw: raw, Kind: KindMapping, Payload: payload, Mapping: &Mapping{Version: version}}, nil
		}
		entry, err = parseBody(raw, Mapping.Entry, Mapping.valid)
	case KindSchema:
		entry, err = parseBody(raw, SchemaEntry.Entry, SchemaEntry.valid)
	case "":
		return Entry{}, errors.New("the entry has no kind")
	default:
		return Entry{Raw: raw, Kind: common.Kind, Payload: payload}, nil
	}
	if err == nil && !bytes.Equal(entry.Raw, raw) {
		err = errors.New("it is not in canonical form, or has other fields")
	}
	if err != nil {
		return Entry{}, fmt.Errorf("malformed %s entry: %w", common.Kind, err)
	}
	return entry, nil
}

var errRange = errors.New("a value is out of range")

func parseBody[Body any](raw []byte, encode func(Body) Entry, valid func(Body) bool) (Entry, error) {
	var body Body
	if err := json.Unmarshal(raw, &body); err != nil {
		return Entry{}, err
	}
	if !valid(body) {
		return Entry{}, errRange
	}
	return encode(body), nil
}

func parseWindow(raw []byte, payload Payload) (Entry, error) {
	var c messages.Checkpoint
	if err := json.Unmarshal(raw, &c); err != nil {
		return Entry{}, err
	}
	w := &Window{
		Key: record.Key{Station: c.Station, Start: record.MillisOf(c.WindowStart)}, End: record.MillisOf(c.WindowEnd),
		Topic: c.Topic, Partition: c.Partition, Revision: c.Revision, OffsetStart: c.OffsetStart, OffsetEnd: c.OffsetEnd,
		Content: Content{Records: c.RecordCount, Conflicts: c.Conflicts, Aggregates: Canonical(c.Aggregates)},
	}
	if !decodeHash(&w.Root, []byte(c.MerkleRoot)) {
		return Entry{}, errors.New("merkleRoot is not a SHA-256 in hex")
	}
	entry := w.Entry(payload)
	return entry, checkWindow(&entry)
}

func checkWindow(e *Entry) error {
	w := e.Window
	if e.Payload.Bytes <= 0 || w.Records <= 0 || w.Start >= w.End || w.Station == "" || len(w.Station) > record.MaxStationBytes ||
		!inRange(e.Payload.Bytes, w.Records, w.Conflicts, w.Revision, int64(w.Partition), w.OffsetStart, w.OffsetEnd-w.OffsetStart, w.OffsetEnd) {
		return errRange
	}
	return nil
}

func inRange(numbers ...int64) bool {
	for _, n := range numbers {
		if n < 0 || n > MaxNumber {
			return false
		}
	}
	return true
}

// decodeHash reads lower-case hex.
func decodeHash(into *Hash, text []byte) bool {
	var again [2 * len(into)]byte
	if len(text) != len(again) {
		return false
	}
	_, err := hex.Decode(into[:], text)
	hex.Encode(again[:], into[:])
	return err == nil && bytes.Equal(again[:], text)
}
