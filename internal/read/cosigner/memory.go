package cosigner

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/register"
)

const memoryVersion = 1

// memory is the content of an auditor's durable file. docs/format.md specifies it.
type memory struct {
	Version  int    `json:"version"`
	Pipeline string `json:"pipeline"`
	// Last is the newest cosignature, or nil.
	Last *attestation.Cosignature `json:"cosigned,omitzero"`
	// Seen has, by origin, heads of each log in the order in which they were seen.
	Seen map[string][]sighting `json:"seen"`
	// Entries has, by origin, a hash over what an erasure could say of the log's entries under the cosigned head.
	Entries map[string]format.HexHash `json:"entries,omitempty"`
	// Failure is the first that the auditor has found. It signs nothing while there is one.
	Failure string `json:"failure,omitempty"`
}

// sighting is a head that was in the archive by a certain time. The time is zero for the heads that the
// auditor saw when it began, of which it cannot know how old they were.
type sighting struct {
	Head string    `json:"head"`
	Time time.Time `json:"time,omitzero"`
}

func (s sighting) head() format.Head {
	head, _ := format.ParseHead(s.Head) // readMemory has checked it.
	return head.Head
}

// lastHead returns the head that was last cosigned, which is zero if there is none.
func (m memory) lastHead() (head register.SignedHead) {
	if m.Last != nil {
		head, _ = register.ParseHead(m.Last.Note) // readMemory has checked it.
	}
	return head
}

// memoryPath names the durable file of the key at keyPath for one pipeline.
func memoryPath(keyPath, pipeline string) string {
	return strings.TrimSuffix(keyPath, ".key") + "." + pipeline + ".json"
}

func readMemory(path, pipeline string) (m memory, _ error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return memory{Version: memoryVersion, Pipeline: pipeline, Seen: map[string][]sighting{}}, nil
	} else if err != nil {
		return m, err
	}
	// People edit the file to clear a failure, and some editors add a byte order mark.
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err = json.Unmarshal(data, &m); err == nil && m.Version > memoryVersion {
		return m, fault.Haltf("%s: version %d: %w", path, m.Version, format.ErrVersion)
	}
	if err != nil || !m.valid(pipeline) {
		return m, fault.Haltf("%s is damaged, and without it the auditor could cosign a second history; restore it from a backup, or go on with a new key", path)
	}
	return m, nil
}

func (m memory) valid(pipeline string) bool {
	for origin, sightings := range m.Seen {
		if len(sightings) == 0 || slices.ContainsFunc(sightings, func(s sighting) bool { return s.head().Size == 0 || s.head().Log.Origin() != origin }) {
			return false
		}
	}
	if m.Last != nil {
		if _, err := attestation.ParseCosignature(attestation.Auditor, m.Last.Encode()); err != nil {
			return false
		}
	}
	return m.Version == memoryVersion && m.Pipeline == pipeline && m.Seen != nil
}

func (m memory) write(path string) error {
	data, err := json.Marshal(m, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return disk.Replace(path, append(data, '\n'), 0o600)
}

// sightingsPerLag bounds the sightings that are kept of a log within one maximum lag.
const sightingsPerLag = 16

// see adds a log's newest head, and reports whether it is news. It drops the sightings that no longer decide anything.
func (m memory) see(head format.SignedHead, at time.Time, maxLag time.Duration) bool {
	sightings := slices.Clone(m.Seen[head.Log.Origin()])
	last := len(sightings) - 1
	switch {
	case last >= 0 && sightings[last].head() == head.Head:
		return false
	case last >= 0 && at.Sub(sightings[last].Time) < maxLag/sightingsPerLag:
		// The head counts as seen slightly earlier than it was, which errs on the side of not signing.
		sightings[last].Head = head.Note
	default:
		sightings = append(sightings, sighting{head.Note, at})
	}
	m.Seen[head.Log.Origin()] = sightings[max(0, due(sightings, at, maxLag)):]
	return true
}

// due returns the index of the newest sighting that is over maxLag old, or -1.
func due(sightings []sighting, now time.Time, maxLag time.Duration) int {
	for i, s := range slices.Backward(sightings) {
		if now.Sub(s.Time) > maxLag {
			return i
		}
	}
	return -1
}
