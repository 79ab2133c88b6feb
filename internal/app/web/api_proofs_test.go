package web

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/messages/proof"
)

// registered is a site with one log, and a register that a test appends to.
type registered struct {
	t       *testing.T
	site    *archives.Site
	log     *archives.Log
	history register.History
}

// newRegistered returns a site with the window of station a, and a register that has only its start.
func newRegistered(t *testing.T) *registered {
	site := archives.New(t)
	r := &registered{t, site, site.Log(0).Seal(archives.Reading("a", 0, "1")).Commit(), register.History{Pipeline: archives.Pipeline}}
	r.append(register.Entry{Start: &register.Start{Origin: "example.org/weather", Profile: site.Profile, Key: site.Signer.Public}}, 1)
	return r
}

// append stores an entry over the whole log, signed by the keys of these seeds.
func (r *registered) append(e register.Entry, seeds ...byte) {
	state := register.EmptyLog(r.log.ID)
	for _, segment := range r.log.Segments {
		state = state.After(segment)
	}
	var signers []register.Signer
	for _, seed := range seeds {
		signers = append(signers, register.Signer{Signer: archives.Key(seed), Key: testenv.Must(trust.ParseKey(archives.Key(seed).Public))})
	}
	s := testenv.Must(r.history.Next(e, register.Logs{state}, archives.Start, signers...))
	expect.NoError(r.t, r.history.Add(s))
	r.store(register.SegmentName(archives.Pipeline, s.Index()), s.Encode())
}

func (r *registered) store(name string, data []byte) {
	expect.NoError(r.t, r.site.Catalog.Archive.Create(r.t.Context(), name, bytes.NewReader(data), int64(len(data))))
}

func (r *registered) sumUp(seed byte) { r.append(register.Entry{Summary: new(register.Summary)}, seed) }

// rotate fences the log, and hands over from the key of seed 1 to that of seed 2.
func (r *registered) rotate() {
	r.site.Signer = archives.Key(2)
	r.store(format.KeyName(archives.Pipeline, 1), []byte(r.site.Signer.Public+"\n"))
	r.log.Commit()
	r.append(register.Entry{Handover: &register.Handover{Key: r.site.Signer.Public}}, 1, 2)
}

func (r *registered) client() *client { return newClient(r.t, r.site, Options{}, "").catchUp() }

func TestAttestedAnswersKeepTheirForm(t *testing.T) {
	r := newRegistered(t)
	r.sumUp(1)
	r.log.Seal(archives.Reading("b", 0, "2")).Commit()
	c := r.client()
	var transcript strings.Builder
	for _, route := range []string{"proof" + first + "&attested=true", "proof?station=b&at=2024-01-01&attested=true", "receipt" + first + "&attested=true"} {
		transcript.WriteString("GET /api/v1/" + route + "\n" + c.get(route, 200) + "\n")
	}
	testenv.Golden(t, "testdata/api-v1-attested.txt", []byte(transcript.String()))
	expect.Equal(t, "the plain proof", c.get("proof"+first+"&attested=false", 200), c.get("proof"+first, 200))
}

func TestAnAttestedReceiptHoldsUnderTheNewKeyAndAKeptHead(t *testing.T) {
	r := newRegistered(t)
	r.log.Anchor()
	r.sumUp(1)
	r.rotate()
	r.sumUp(2)
	c := r.client()
	trusted := proof.Trust{PublicKeys: []string{r.site.Signer.Public}, Require: messages.Requirements{Heads: []string{r.history.Newest.Head.Note}}}
	for query, holds := range map[string]bool{"": false, "&attested=true": false, "&attested=true&kept=4": true} {
		if _, err := proof.Receipt([]byte(c.get("receipt"+first+query, 200)), trusted); (err == nil) != holds {
			t.Errorf("%q: %v", query, err)
		}
	}
	for _, route := range []string{"proof", "receipt"} {
		c.get(route+first+"&attested=true&kept=5", 409, "before the kept head of size 5")
		c.get(route+first+"&attested=yes", 400, "true or false")
		c.get(route+first+"&attested=true&kept=0", 400, "kept: give a whole number")
		c.get(route+first+"&kept=4", 400, "only with attested=true")
	}
}

func TestAProofThatNoSummaryCoversHasTheChainAndTheNewestHead(t *testing.T) {
	r := newRegistered(t)
	r.log.Anchor()
	r.rotate()
	c := r.client()
	var answer struct {
		Head  string          `json:"head"`
		Chain []register.Step `json:"chain"`
	}
	expect.NoError(t, json.Unmarshal([]byte(c.get("proof"+first+"&attested=true", 200)), &answer))
	expect.Equal(t, "the head", answer.Head, r.log.Last().Head.Note)
	shown := register.History{Pipeline: archives.Pipeline}
	expect.Equal(t, "steps", len(testenv.Must(shown.Follow(answer.Chain, true))), 2)
	c.get("receipt"+first+"&attested=true", 400, "no summary")

	r.sumUp(2)
	r.log.Seal(archives.Reading("b", 0, "2")).Commit()
	c.catchUp().get("receipt?station=b&at=2024-01-01&attested=true", 503, "newer than the register's last attested summary")
}

func TestWithoutARegisterTheAttestedProofIsThePlainOne(t *testing.T) {
	site, log := varied(t)
	log.Anchor()
	c := newClient(t, site, Options{}, "").catchUp()
	route := "proof" + first + "&log=readings/0"
	expect.Equal(t, "the proof", c.get(route+"&attested=true", 200), c.get(route, 200, `"anchor"`))
}

func TestNoProofPassesOverAHandover(t *testing.T) {
	for name, hide := range map[string]func(*registered) string{
		"in the register":  func(*registered) string { return "not signed by the key that the register names" },
		"with its segment": func(r *registered) string { return r.remove(2) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegistered(t)
			r.sumUp(1)
			r.rotate()
			// A thief of the old key seals on, and writes a summary that names the start as the last key.
			r.site.Signer, r.history.Chain = archives.Key(1), r.history.Chain[:1]
			r.log.Seal(archives.Reading("b", 0, "666")).Commit()
			r.sumUp(1)
			cause, c := hide(r), r.client()
			c.get("proof?station=b&at=2024-01-01&attested=true", 409, cause)
			c.get("receipt?station=b&at=2024-01-01&attested=true", 409, cause)
		})
	}
}

// remove deletes an entry's segment, and returns its name.
func (r *registered) remove(index int64) string {
	name := register.SegmentName(archives.Pipeline, index)
	expect.NoError(r.t, os.Remove(r.site.Path(name)))
	return name
}
