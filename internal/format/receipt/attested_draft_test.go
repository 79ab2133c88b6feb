package receipt_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const origin = "example.org/weather"

// operator is the seed of an operator's key.
type operator byte

const (
	oldKey operator = 1 + iota
	newKey
	otherKey
)

func (o operator) public() string { return archives.Key(byte(o)).Public }

func (o operator) key() trust.Key { return testenv.Must(trust.ParseKey(o.public())) }

func (o operator) signerAs(name string) note.Signer {
	return o.key().Signer(name, archives.Key(byte(o)))
}

// cosigner is a witness or an auditor whose key and clock are fixed.
type cosigner struct {
	name string
	seed byte
}

var (
	north, south, west = cosigner{"north.example", 11}, cosigner{"south.example", 12}, cosigner{"west.example", 13}
	acme, zenith       = cosigner{"acme", 21}, cosigner{"zenith", 22}
)

func (c cosigner) private() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{c.seed}, ed25519.SeedSize))
}

func (c cosigner) public() string {
	plain := testenv.Must(note.NewEd25519VerifierKey(c.name, c.private().Public().(ed25519.PublicKey)))
	return testenv.Must(formats.VKeyToCosignatureV1(plain))
}

// line returns c's cosignature of a head's text.
func (c cosigner) line(text string, seconds int64) string {
	signed := binary.BigEndian.AppendUint64(testenv.Must(hex.DecodeString(strings.Split(c.public(), "+")[1])), uint64(seconds))
	signed = append(signed, ed25519.Sign(c.private(), fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", seconds, text))...)
	return "— " + c.name + " " + base64.StdEncoding.EncodeToString(signed) + "\n"
}

// morning returns the time so many seconds after 06:00 on the day of the readings.
func morning(seconds int) time.Time {
	return archives.Start.Add(6*time.Hour + time.Duration(seconds)*time.Second)
}

// sealed is the partition logs that the receipts are about. The segments of the first have the sizes 2, 3,
// 5, 5 and 6, and the new key signs from the second of size 5 on.
type sealed struct {
	site          *archives.Site
	first, second *archives.Log
}

// seal returns the logs, with the given temperature in the record that the golden receipt proves.
func seal(t *testing.T, temperature string) sealed {
	site := archives.New(t)
	first := site.Log(0).Seal(reading("b", 0, "7")).Commit()
	first.Seal(reading("münster", 0, temperature), reading("münster", 10, "2")).Commit()
	first.Seal(reading("b", 120, "8")).Reject("oops").Commit()
	second := site.Log(1).Seal(reading("c", 0, "1")).Commit()
	site.Signer = archives.Key(byte(newKey))
	first.Commit().Seal(reading("late", 0, "9")).Commit()
	second.Commit().Seal(reading("c", 120, "2")).Commit()
	return sealed{site, first, second}
}

// list returns the register's list over so many segments of each log.
func (s sealed) list(first, second int) (logs register.Logs) {
	for _, segments := range [][]*format.Segment{s.first.Segments[:first], s.second.Segments[:second]} {
		state := register.EmptyLog(segments[0].Head.Log)
		for _, segment := range segments {
			state = state.After(segment)
		}
		logs = append(logs, state)
	}
	return logs
}

// planned is an entry of the register before it is signed.
type planned struct {
	register.Entry
	logs    register.Logs
	signers []operator
	origin  string
	// put replaces the first find in the entry's text.
	find, put string
}

// cosigning is a cosignature before it is made.
type cosigning struct {
	kind attestation.Kind
	by   cosigner
	size int64
	at   time.Time
}

// draft is an attested receipt before anything of its register is signed. It keeps no rule, so that a test
// can make it lie.
type draft struct {
	sealed
	// The receipt proves station's first record under the head of a segment of the first log, which
	// signer signs under signerName.
	station    string
	segment    int
	signer     operator
	signerName string

	entries []planned
	// steps and summary are sizes of the register.
	steps      []int64
	summary    int64
	cosignings []cosigning
	// token is carried as the timestamp of the head of size 4, unless it is nil.
	token []byte
}

// honestDraft has a start, a summary, a handover and two more summaries. The receipt's head is by the old key.
func honestDraft(s sealed) *draft {
	summary := func(logs register.Logs, signer operator) planned {
		return planned{Entry: register.Entry{Summary: new(logs.Summary(nil, new(register.Decisions)))}, logs: logs, signers: []operator{signer}}
	}
	return &draft{
		sealed: s, station: "münster", segment: 1, signer: oldKey, signerName: "epochseal",
		entries: []planned{
			{Entry: register.Entry{Start: &register.Start{Origin: origin, Profile: s.site.Profile, Key: oldKey.public()}}, signers: []operator{oldKey}},
			summary(s.list(2, 1), oldKey),
			{Entry: register.Entry{Handover: &register.Handover{Key: newKey.public()}}, logs: s.list(4, 2), signers: []operator{oldKey, newKey}},
			summary(s.list(5, 2), newKey),
			summary(s.list(5, 3), newKey),
		},
		steps: []int64{1, 3, 4, 5}, summary: 4,
		cosignings: []cosigning{
			{attestation.Auditor, acme, 4, morning(249)}, {attestation.Witness, north, 4, morning(242)}, {attestation.Witness, south, 5, morning(303)},
		},
	}
}

// entry returns the last entry under the register's head of this size.
func (d *draft) entry(size int) *planned { return &d.entries[size-1] }

// segments signs the register.
func (d *draft) segments() (segments []register.Stored) {
	var tree format.Tree
	var keyEntry int64
	for i, p := range d.entries {
		p.Common = register.Common{
			Version: register.Version, Kind: register.KindSummary, Pipeline: archives.Pipeline,
			Time: morning(60 * (i + 1)).Add(750 * time.Millisecond), LogsHash: sha256.Sum256(format.Canonical(p.logs)), KeyEntry: keyEntry,
		}
		if p.Start != nil {
			p.Kind = register.KindStart
		} else if p.Handover != nil {
			p.Kind, keyEntry = register.KindKey, int64(i)
		}
		text, before := strings.Replace(string(p.Encode()), p.find, p.put, 1), tree
		tree = tree.Extend([]format.Entry{{Raw: []byte(text)}})
		head := register.Head{Origin: origin, Size: tree.Size, Root: tree.Root()}
		if p.origin != "" {
			head.Origin = p.origin
		}
		var signers []note.Signer
		for _, signer := range p.signers {
			signers = append(signers, signer.signerAs(head.Origin))
		}
		signed := testenv.Must(note.Sign(&note.Note{Text: head.Text()}, signers...))
		tip := register.StoredTip{Version: register.Version, Head: string(signed), Entry: text, Frontier: slices.Clone(before.Frontier)}
		segments = append(segments, register.Stored{StoredTip: tip, Logs: append(register.Logs{}, p.logs...)})
	}
	return segments
}

// head returns the register's head of this size.
func (d *draft) head(size int64) register.SignedHead {
	return testenv.Must(register.ParseHead(d.segments()[size-1].Head))
}

func (c cosigning) of(head register.SignedHead) *attestation.Cosignature {
	return new(attestation.NewCosignature(c.by.public(), head.Note+c.by.line(head.Text(), c.at.Unix())))
}

func (d *draft) excerpt() *attestation.Excerpt {
	x, segments := &attestation.Excerpt{Summary: d.summary}, d.segments()
	var leaves []string
	for _, segment := range segments {
		leaves = append(leaves, segment.Entry)
	}
	for i, size := range d.steps {
		x.Steps = append(x.Steps, register.Step{Segment: segments[size-1], Path: consistency(leaves, d.steps[max(i-1, 0)], size)})
	}
	for _, c := range d.cosignings {
		x.Attestations = append(x.Attestations, attestation.Carried{Kind: c.kind, Size: c.size, Cosignature: c.of(d.head(c.size))})
	}
	if d.token != nil {
		x.Attestations = append(x.Attestations, attestation.Carried{Kind: attestation.Timestamp, Size: 4, Token: d.token})
	}
	return x
}

// receipt returns the attested receipt.
func (d *draft) receipt(t *testing.T) *receipt.Receipt {
	head := testenv.Must(d.first.Segments[d.segment].Head.Sign(d.signer.signerAs(d.signerName)))
	r := testenv.Must(prove.Receipt(t.Context(), d.site.Catalog, d.window(t), 0, &ledger.Anchor{Head: head}))
	var leaves []string
	for _, segment := range d.first.Segments {
		for _, entry := range segment.Entries {
			leaves = append(leaves, string(entry.Raw))
		}
	}
	r.Version, r.Anchor, r.Register, r.Links = receipt.AttestedVersion, nil, d.excerpt(), attestation.Links{}
	for _, step := range r.Register.Steps {
		var link format.Path
		// A list that lies may be out of order, so it is not searched by halves.
		if i := slices.IndexFunc(step.Segment.Logs, func(l register.LogState) bool { return l.ID() == head.Log }); i >= 0 {
			link = consistency(leaves, head.Size, step.Segment.Logs[i].Size)
		}
		r.Links = append(r.Links, link)
	}
	return r
}

func (d *draft) window(t *testing.T) archive.Window {
	return testenv.Must(d.site.Catalog.Find(t.Context(), archive.At(d.station, archives.Start), false))[0]
}

// consistency proves that the larger of two trees over the first leaves extends the other.
func consistency(leaves []string, a, b int64) format.Path {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	for i, leaf := range leaves {
		stored = append(stored, testenv.Must(tlog.StoredHashes(int64(i), []byte(leaf), reader))...)
	}
	return format.Path(testenv.Must(tlog.ProveTree(max(a, b), min(a, b), reader)))
}
