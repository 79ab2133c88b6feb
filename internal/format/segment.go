package format

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/note"
)

// Bounds on a segment, so that a reader can hold one in memory.
const (
	MaxSegmentBytes   = 64 << 20
	MaxSegmentEntries = 1 << 16
)

// Segment is one commit to a log: a header line, a line per entry, and a checksum line.
type Segment struct {
	Header
	Entries []Entry
	// Tree is the log after this segment.
	Tree Tree
}

// Draft is a writer's next segment before it is signed.
type Draft struct {
	Log     LogID
	Number  int64
	Before  Tree
	Entries []Entry
	Settled int64
	Progress
	// Pack, if set, names the pack in place of its content, since a removal has emptied the pack of that name.
	Pack string
}

// Sign turns d into a segment. The segment keeps d.Entries, and fills in their indexes.
func (d Draft) Sign(signer note.Signer) (*Segment, error) {
	s := &Segment{
		Header:  Header{Number: d.Number, First: d.Before.Size, Frontier: d.Before.Frontier, Progress: d.Progress, Pack: d.Pack, AfterRemoval: d.Pack != ""},
		Entries: d.Entries,
	}
	s.derive(d.Log.Pipeline)
	var err error
	s.Head, err = Head{d.Log, s.Tree.Size, s.Tree.Root(), d.Settled}.Sign(signer)
	return s, err
}

// derive computes the pack name, the span, the tree, and each entry's index and payload location.
func (s *Segment) derive(pipeline string) {
	hash := PackHash(s.Entries)
	if s.AfterRemoval && hash != (Hash{}) {
		hash = cmp.Or(ParsePackName(s.Pack), hash)
	}
	s.Pack, s.Span = PackName(pipeline, hash), spanOf(s.Entries)
	s.Tree = Tree{s.First, s.Frontier}.Extend(s.Entries)
	var offset int64
	for i := range s.Entries {
		entry := &s.Entries[i]
		entry.Index = s.First + int64(i)
		if entry.Payload.Bytes > 0 {
			entry.Payload.Path, entry.Payload.Offset = s.Pack, offset
			offset += entry.Payload.Bytes
		}
	}
}

// PackBytes returns the length that the segment's pack must have.
func (s *Segment) PackBytes() (total int64) {
	for i := range s.Entries {
		total += s.Entries[i].Payload.Bytes
	}
	return total
}

const checksumBytes = len(`{"sha256":""}`) + 2*sha256.Size + 1

// checksumLine returns a segment's last line. It catches damage to the header members that no
// signature covers.
func checksumLine(body []byte) []byte {
	return fmt.Appendf(nil, "{\"sha256\":\"%x\"}\n", sha256.Sum256(body))
}

// Encode returns the bytes to store.
func (s *Segment) Encode() []byte { return s.EncodeIn(nil) }

// EncodeIn is Encode, but uses the memory of buffer if that is large enough.
func (s *Segment) EncodeIn(buffer []byte) []byte {
	data := append(append(buffer[:0], s.encode()...), '\n')
	size := checksumBytes
	for i := range s.Entries {
		size += len(s.Entries[i].Raw) + 1
	}
	data = slices.Grow(data, size)
	for i := range s.Entries {
		data = append(append(data, s.Entries[i].Raw...), '\n')
	}
	return append(data, checksumLine(data)...)
}

var errRoot = errors.New("its entries do not give the root in its head")

// ParseSegment reads a segment, which keeps data. It checks the checksum, and that the
// entries give the head's root and the rest of the header. The head's signature, and that
// the segment continues the one before, are left to the caller.
func ParseSegment(data []byte) (*Segment, error) {
	body := data[:max(0, len(data)-checksumBytes)]
	if !bytes.Equal(data[len(body):], checksumLine(body)) || !bytes.HasSuffix(body, []byte("\n")) {
		return nil, errors.New("its checksum does not match")
	}
	header, err := ParseHeader(body)
	if err != nil {
		return nil, err
	}
	lines := body[bytes.IndexByte(body, '\n')+1:]
	count := bytes.Count(lines, []byte("\n"))
	if want := header.Head.Size - header.First; int64(count) != want || count > MaxSegmentEntries {
		return nil, fmt.Errorf("it holds %d entries where its head has %d, and %d is the most allowed", count, want, MaxSegmentEntries)
	}
	s := &Segment{Header: header, Entries: make([]Entry, 0, count)}
	var packBytes int64
	for line := range bytes.Lines(lines) {
		entry, err := parseLine(&header, line[:len(line)-1:len(line)-1])
		if packBytes += entry.Payload.Bytes; err == nil && !inRange(packBytes) {
			err = errRange
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", header.First+int64(len(s.Entries)), err)
		}
		s.Entries = append(s.Entries, entry)
	}
	s.derive(header.Head.Log.Pipeline)
	if s.Tree.Root() != header.Head.Root {
		return nil, errRoot
	}
	if !bytes.Equal(s.encode(), header.encode()) {
		return nil, errors.New("its header's pack or span does not follow from its entries")
	}
	return s, nil
}

// ParseNodes reads no more of a segment than a proof needs: its header, and the nodes that its
// entries complete, in tlog's storage order. It checks that they give the head's root.
func ParseNodes(data []byte) (header Header, nodes []Hash, err error) {
	body := data[:max(0, len(data)-checksumBytes)]
	if header, err = ParseHeader(body); err != nil {
		return header, nil, err
	}
	lines := body[bytes.IndexByte(body, '\n')+1:]
	if count := bytes.Count(lines, []byte("\n")); int64(count) != header.Head.Size-header.First || count > MaxSegmentEntries {
		return header, nil, errors.New("it does not hold as many entries as its head has")
	}
	var leaves []Hash
	for line := range bytes.Lines(lines) {
		entry := Entry{Raw: line[:len(line)-1]}
		if header.isStub(line) {
			if entry, err = parseLine(&header, entry.Raw); err != nil {
				return header, nil, err
			}
		}
		leaves = append(leaves, entry.Leaf())
	}
	tree := Tree{header.First, header.Frontier}.Nodes(leaves, func(hash Hash) { nodes = append(nodes, hash) })
	if tree.Root() != header.Head.Root {
		return header, nil, errRoot
	}
	return header, nodes, nil
}

// Follows reports whether s continues the log exactly where previous ends.
func (s *Segment) Follows(previous Tree) bool {
	return s.First == previous.Size && slices.Equal(s.Frontier, previous.Frontier)
}
