package register

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/format"
)

// MaxSegmentBytes bounds a segment. That is room for some 30,000 logs.
const MaxSegmentBytes = 8 << 20

// Tip is a signed head with its last entry, and the hashes that prove it to be the last.
type Tip struct {
	Head  SignedHead
	Entry Entry

	text     string      // of the entry
	frontier format.Path // the roots of the full subtrees before the entry, largest first
}

// Segment is one commit to a register. It holds one entry, and the lists that the entry names.
type Segment struct {
	Tip
	// Logs is nil only in the steps of a statement, which leave it out.
	Logs Logs
	Lists
}

// Lists are what a decision names by a hash. Only a correction has Records, and only a removal has Removed.
type Lists struct {
	Records Records  `json:"records,omitzero"`
	Removed *Removed `json:"removed,omitzero"`
}

// StoredTip is the JSON form of a Tip.
type StoredTip struct {
	Version  int         `json:"version"`
	Head     string      `json:"head"`
	Entry    string      `json:"entry"`
	Frontier format.Path `json:"frontier"`
}

// Stored is the JSON form of a Segment.
type Stored struct {
	StoredTip
	Logs Logs `json:"logs,omitzero"`
	Lists
}

// Index returns the entry's place in the register.
func (t *Tip) Index() int64 { return t.Head.Size - 1 }

// before returns the register without the entry.
func (t *Tip) before() format.Tree { return format.Tree{Size: t.Index(), Frontier: t.frontier} }

// Nodes calls visit with each node that the entry completes, in tlog's storage order, and returns the
// register with the entry.
func (t *Tip) Nodes(visit func(format.Hash)) format.Tree {
	return t.before().Nodes([]format.Hash{tlog.RecordHash([]byte(t.text))}, visit)
}

func (t *Tip) tree() format.Tree { return t.Nodes(func(format.Hash) {}) }

// StoredTip returns the JSON form of t.
func (t *Tip) StoredTip() StoredTip { return StoredTip{Version, t.Head.Note, t.text, t.frontier} }

// Stored returns the JSON form of s.
func (s *Segment) Stored() Stored { return Stored{s.StoredTip(), s.Logs, s.Lists} }

// Encode returns the bytes to store.
func (s *Segment) Encode() []byte { return append(format.Canonical(s.Stored()), '\n') }

// Open checks that the entry is the last under the head. It checks no signature.
func (s StoredTip) Open() (t Tip, err error) {
	if s.Version != Version {
		return Tip{}, fmt.Errorf("version %d: %w", s.Version, format.ErrVersion)
	}
	if t.Head, err = ParseHead(s.Head); err != nil {
		return Tip{}, err
	}
	t.text, t.frontier = s.Entry, s.Frontier
	if len(t.frontier) != bits.OnesCount64(uint64(t.Index())) || t.before().Extend([]format.Entry{{Raw: []byte(t.text)}}).Root() != t.Head.Root {
		return Tip{}, errors.New("its entry does not give the root in its head")
	}
	t.Entry, err = parseEntry([]byte(t.text))
	return t, err
}

// Open checks that the head covers all of the segment. It checks no signature.
func (s Stored) Open() (*Segment, error) { return s.open(true) }

func (s Stored) open(withLogs bool) (*Segment, error) {
	tip, err := s.StoredTip.Open()
	switch c := tip.Entry.Correction; {
	case err != nil:
		return nil, err
	case withLogs != (s.Logs != nil) || withLogs && s.Logs.hash() != tip.Entry.LogsHash:
		return nil, errors.New("its list of logs is not the one that its entry names")
	case c == nil && s.Records != nil, c != nil && (!s.Records.valid() || s.Records.Hash() != c.RecordsHash):
		return nil, errors.New("its list of records is malformed, or not the one that its entry names")
	case (tip.Entry.Removal == nil) != (s.Removed == nil), s.Removed != nil && !s.Removed.fits(tip.Entry.Removal, s.Logs):
		return nil, errors.New("its list of what is removed is malformed, or not the one that its entry names")
	}
	return &Segment{tip, s.Logs, s.Lists}, nil
}

// ParseSegment reads what Encode returned. For a segment of a later version, the error wraps
// format.ErrVersion.
func ParseSegment(data []byte) (*Segment, error) {
	// The tip comes first, since only its entry says whether this version knows the rest.
	var stored Stored
	if json.Unmarshal(data, &stored.StoredTip) != nil || stored.Version < 1 {
		return nil, errors.New("it is not a segment of a register")
	}
	if _, err := stored.StoredTip.Open(); err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &stored) != nil || !bytes.Equal(append(format.Canonical(stored), '\n'), data) {
		return nil, errors.New("it is malformed, or not in canonical form")
	}
	return stored.Open()
}
