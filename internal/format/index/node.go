package index

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/epochseal/epochseal/internal/format"
)

// The first byte of what is hashed tells the kinds of hash apart.
const (
	tagCommitment = iota
	tagNode
	tagDirectoryLeaf
	tagDirectoryBranch
	tagName
	tagChildren
	tagCommitmentPair
)

// Salt hides a node's figures in its commitment.
type Salt [16]byte

// Node is one node of a tree. If it is empty, its hash is all zeros.
type Node struct {
	Place
	Figures Figures
	Hash    format.Hash
}

// Commitment hides a node's figures, and binds whoever made it to them.
type Commitment struct {
	Plain format.Hash
	// Circuit commits to the same figures with a hash that a zero-knowledge proof can open. It is all zeros unless the
	// field is indexed for that. A plain statement opens only Plain, so its checker needs no other hash than SHA-256.
	Circuit format.Hash
}

// Hash returns the commitment as it enters its node's hash.
func (c Commitment) Hash() format.Hash {
	if c.Circuit == (format.Hash{}) {
		return c.Plain
	}
	return hashPair(tagCommitmentPair, c.Plain, c.Circuit)
}

// Commit returns the plain commitment of the node at p.
func Commit(p Place, salt Salt, f *Figures) format.Hash {
	return commit(salt, f.Append(make([]byte, 0, 128), p))
}

func commit(salt Salt, figures []byte) format.Hash {
	return sha256.Sum256(append(append(append(make([]byte, 0, 160), tagCommitment), salt[:]...), figures...))
}

func (p Place) append(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(append(dst, byte(p.Height)), uint32(p.Position))
}

// ChildrenHash returns the hash of the two children of the node at p, which does not show if one of them is empty. That
// of a slot is all zeros.
func ChildrenHash(p Place, earlier, later format.Hash) format.Hash {
	if p.Height == 0 {
		return format.Hash{}
	}
	return hashPair(tagChildren, earlier, later)
}

// NodeHash returns the hash of a node that is not empty.
func NodeHash(p Place, commitment, children format.Hash) format.Hash {
	data := append(p.append(append(make([]byte, 0, 128), tagNode)), commitment[:]...)
	if p.Height > 0 {
		data = append(data, children[:]...)
	}
	return sha256.Sum256(data)
}

// Series makes the nodes of one station's tree for one field.
type Series struct {
	// Circuit makes the second commitment of a field that is indexed for zero knowledge, and is nil for any other.
	Circuit func(Salt, Figures) format.Hash

	key [16]byte
}

// NewSeries derives a series from the index's secret.
func NewSeries(secret []byte, station, field ID) (s Series) {
	mac := hmac.New(sha256.New, secret)
	mac.Write(slices.Concat(station[:], field[:]))
	copy(s.key[:], mac.Sum(nil))
	return s
}

// Salt returns the salt of n. It follows from the figures too, so one that was shown says nothing of later figures.
func (s Series) Salt(n *Node) Salt { return s.salt(n.Place, n.Figures.Append(nil, n.Place)) }

// Only half of the hash is used, so it cannot be extended. That takes half the time of an HMAC, for every node.
func (s Series) salt(p Place, figures []byte) Salt {
	sum := sha256.Sum256(append(p.append(append(make([]byte, 0, 160), s.key[:]...)), figures...))
	return Salt(sum[:])
}

// Commit returns the commitment of n, which is not empty.
func (s Series) Commit(n *Node) (c Commitment) {
	figures := n.Figures.Append(make([]byte, 0, 128), n.Place)
	salt := s.salt(n.Place, figures)
	if c.Plain = commit(salt, figures); s.Circuit != nil {
		c.Circuit = s.Circuit(salt, n.Figures)
	}
	return c
}

// Seal sets the hash of n, which is not empty, from its figures and its children's hashes.
func (s Series) Seal(n *Node, earlier, later format.Hash) {
	n.Hash = NodeHash(n.Place, s.Commit(n).Hash(), ChildrenHash(n.Place, earlier, later))
}

// Fold returns the node at p, given sealed nodes that together hold all of its records. They must be in order,
// must not overlap, and must not be empty.
func (s Series) Fold(p Place, below []Node) (n Node) {
	n.Place = p
	if len(below) > 0 {
		s.fold(&n, below)
	}
	return n
}

func (s Series) fold(n *Node, below []Node) {
	p := n.Place
	if below[0].Place == p {
		*n = below[0]
		return
	}
	left, right := p.Children()
	split := 0
	for split < len(below) && below[split].First() < right.First() {
		split++
	}
	var earlier, later format.Hash
	if split > 0 {
		n.Place = left
		s.fold(n, below[:split])
		earlier = n.Hash
	}
	if split < len(below) {
		child := Node{Place: right}
		s.fold(&child, below[split:])
		n.Figures.Add(&child.Figures)
		later = child.Hash
	}
	n.Place = p
	s.Seal(n, earlier, later)
}
