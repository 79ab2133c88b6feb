package statement_test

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

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/aggregate"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const (
	station = "fridge-7"
	field   = "temperature"
)

func at(minute int) time.Time { return archives.Start.Add(time.Duration(minute) * time.Minute) }

func period(minutes ...int) (p statement.Period) {
	for _, minute := range minutes[1 : len(minutes)-1] {
		p.Cuts = append(p.Cuts, at(minute))
	}
	p.From, p.To = at(minutes[0]), at(minutes[len(minutes)-1])
	return p
}

func number(text string) (n aggregate.Number) {
	if err := n.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return n
}

func between(low, high string) *[2]aggregate.Number {
	return &[2]aggregate.Number{number(low), number(high)}
}

// cold is true of the fridge's first two hours.
var cold = statement.Claims{Between: between("2", "8"), MaxGapMillis: 15 * 60_000}

var excursion = archives.Reading(station, 250, "11.5")

// scene is a generated fridge with a reading every ten minutes. It is silent from minute 130 to 215, and too warm at 250.
type scene struct {
	t        testing.TB
	site     *archives.Site
	log      *archives.Log
	register *archives.Register
}

func newScene(t testing.TB) *scene {
	s := &scene{t: t, site: archives.New(t)}
	s.site.Profile.Missing = []string{"-999"}
	s.log = s.site.Log(0)
	var early []string
	for minute := 0; minute < 120; minute += 10 {
		early = append(early, archives.Reading(station, minute, fmt.Sprintf("%d.5", 3+minute/40)))
	}
	s.log.Seal(early...).Seal(archives.Reading(station, 120, "4"), archives.Reading(station, 130, "4"), archives.Reading(station, 215, "-999"), archives.Reading(station, 215, "6"))
	s.log.Seal(archives.Reading(station, 240, "7"), excursion, archives.Reading(station, 260, "5"), archives.Reading(station, 260, "5.5"))
	s.log.Seal(archives.Reading("fridge-8", 30, "5")).Seal(archives.Reading("fridge-9", 30, "5")).Reject("junk").Commit()
	s.register = s.site.Register().Start(nil).Index("humidity", field)
	return s.summarize()
}

func (s *scene) summarize() *scene {
	s.register.Summarize(archives.States(s.log))
	return s
}

func (s *scene) corrected() *scene {
	s.register.Correct(register.Correction{}, excursion)
	return s.summarize()
}

func (s *scene) request(p statement.Period, claims statement.Claims) prove.StatementRequest {
	return prove.StatementRequest{Station: station, Field: field, Period: p, Claims: claims, Keys: s.site.Keys()}
}

func (s *scene) make(request prove.StatementRequest) *statement.Statement {
	s.t.Helper()
	stated, err := prove.Statement(s.t.Context(), s.site.Catalog, request)
	expect.NoError(s.t, err)
	return stated.Statement
}

// state returns a statement of the figures, with claims that may be false.
func (s *scene) state(p statement.Period, claims statement.Claims) *statement.Statement {
	made := s.make(s.request(p, statement.Claims{}))
	made.Claims = claims
	return made
}

func (s *scene) withRecords(p statement.Period) *statement.Statement {
	request := s.request(p, statement.Claims{})
	request.WithRecords = true
	return s.make(request)
}

// withBatch seals two readings from one message, and states them together with a window from before the mapping.
func (s *scene) withBatch() *statement.Statement {
	s.log.Map(archives.Batches, "humidity").SealBatch(archives.WithHumidity(archives.Reading(station, 360, "4"), "40"), archives.Reading(station, 370, "5")).Commit()
	return s.summarize().withRecords(period(240, 480))
}

// withMappingLine changes a bundle's mapping line, and puts its checksum right.
func withMappingLine(bundle string, change func(line string) string) string {
	var changed strings.Builder
	sum := sha256.New()
	for line := range strings.Lines(bundle) {
		if strings.HasSuffix(line, `"kind":"mapping"}`+"\n") {
			line = change(line)
		} else if strings.HasPrefix(line, `{"kind":"end"`) {
			line = fmt.Sprintf(`{"kind":"end","sha256":"%x"}`+"\n", sum.Sum(nil))
		}
		changed.WriteString(line)
		if strings.Contains(line, `"kind":`) {
			sum.Write([]byte(line))
		}
	}
	return changed.String()
}

// excerpt returns the steps to the heads of the given sizes, of which the first ends in the summary.
func (s *scene) excerpt(sizes ...int64) attestation.Excerpt {
	steps, _, err := s.site.Catalog.Register().Excerpt(s.t.Context(), sizes...)
	expect.NoError(s.t, err)
	for i := range steps {
		steps[i].Segment.Logs = nil
	}
	return attestation.Excerpt{Steps: steps, Summary: sizes[0]}
}

var auditorKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, ed25519.SeedSize))

var auditor = testenv.Must(keyfile.NewAuditor(bytes.NewReader(auditorKey.Seed()), "acme")).Public

// cosign stores the auditor's cosignature of the newest head. It is made by hand, so that its time is fixed.
func (s *scene) cosign() *scene {
	head, seconds := s.register.Last().Head, uint64(archives.Start.AddDate(0, 2, 0).Unix())
	signature := ed25519.Sign(auditorKey, fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", seconds, head.Text()))
	line := slices.Concat(testenv.Must(hex.DecodeString(strings.Split(auditor, "+")[1])), binary.BigEndian.AppendUint64(nil, seconds), signature)
	data := attestation.NewCosignature(auditor, head.Note+"— acme "+base64.StdEncoding.EncodeToString(line)+"\n").Encode()
	id := attestation.Cosigner(attestation.Auditor, testenv.Must(cosign.ParseKey(auditor)))
	expect.NoError(s.t, s.site.Catalog.Register().StoreAttestation(s.t.Context(), id, head.Head, data))
	return s
}

// madeUp is a tree of one slot, the first of the scene, with whatever figures the operator likes.
type madeUp struct {
	index.Series
	slot index.Node
}

func makeUp(f index.Figures) madeUp {
	tree := madeUp{index.NewSeries(archives.Secret, index.IDOf(station), index.IDOf(field)), index.Node{Figures: f}}
	tree.slot.Position = index.SlotOf(record.InstantOf(at(0)))
	tree.Seal(&tree.slot, format.Hash{}, format.Hash{})
	return tree
}

func oneValue(value string) index.Figures {
	n, t := number(value), record.InstantOf(at(5))
	return index.Figures{Records: 1, Count: 1, Sum: n, Min: n, Max: n, First: t, Last: t}
}

func (m madeUp) Node(p index.Place) index.Node {
	if !p.Contains(m.slot.Place) {
		return index.Node{Place: p}
	}
	return m.Fold(p, []index.Node{m.slot})
}

// leaf returns the hash of the station's leaf, if the tree is its only one.
func (m madeUp) leaf() format.Hash {
	return index.LeafHash(index.IDOf(station), index.LeafHash(index.IDOf(field), m.Node(index.Top).Hash))
}

// signAs has the operator sign root, and returns a statement of the first slot from tree.
func (s *scene) signAs(root format.Hash, tree madeUp, claims statement.Claims, stationPath ...format.Hash) *statement.Statement {
	made := s.state(period(0, 15), claims)
	s.register.SummarizeWith(&register.IndexRoot{Root: format.HexHash(root)}, archives.States(s.log))
	made.Open(tree, nil, stationPath)
	made.Register = s.excerpt(s.register.Last().Head.Size)
	return made
}

func (s *scene) sign(claims statement.Claims, change func(*index.Figures)) *statement.Statement {
	f := oneValue("5")
	change(&f)
	return s.signAs(makeUp(f).leaf(), makeUp(f), claims)
}
