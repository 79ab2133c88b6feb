package receipt_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/cosign"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/timestamp"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/attesttest/mint"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/messages/proof"
)

const attestedFolder = "testdata/attested/"

// The outcomes of a vector.
const (
	passed    = "passed"
	failed    = "failed"
	unchecked = "unchecked"
)

// vector is a receipt, whom its verifier trusts, and the verdict. The browser's checker is tested with the
// same ones. In the file, a string such as "@0a1b2c3d" stands for that member of parts.json.
type vector struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	// Says is the trust sentence of a receipt that passes, and otherwise a phrase of the reason.
	Says string `json:"says"`
	// Browser is set where the browser's verdict is another, mostly since it reads no timestamp's token.
	Browser *verdict `json:"browser,omitzero"`
	Trust   trusting `json:"trust"`
	// Receipt is in RFC 8785 form, in which Put replaces the first Find.
	Receipt jsontext.Value `json:"receipt"`
	Find    string         `json:"find,omitzero"`
	Put     string         `json:"put,omitzero"`
}

type verdict struct {
	Outcome string `json:"outcome"`
	Says    string `json:"says"`
}

// trusting has the texts of the verifier's files.
type trusting struct {
	Keys        string `json:"keys"`
	Policy      string `json:"policy,omitzero"`
	Auditors    string `json:"auditors,omitzero"`
	Head        string `json:"head,omitzero"`
	Authorities string `json:"authorities,omitzero"`
}

func (v vector) check(t *testing.T) {
	listed := func(text string) []string {
		return slices.DeleteFunc([]string{text}, func(s string) bool { return s == "" })
	}
	required := messages.Requirements{
		Policy: v.Trust.Policy, Auditors: listed(v.Trust.Auditors), Heads: listed(v.Trust.Head), TimestampAuthorities: listed(v.Trust.Authorities),
	}
	if !bytes.Contains(v.Receipt, []byte(v.Find)) {
		t.Fatalf("the receipt has no %q", v.Find)
	}
	proven, err := proof.Receipt(bytes.Replace(v.Receipt, []byte(v.Find), []byte(v.Put), 1), proof.Trust{PublicKeys: []string{v.Trust.Keys}, Require: required})
	if err == nil {
		sentence := finding.Summary{Verdict: finding.Passed, KeyPinned: true, Trust: proven.Trust}.TrustSentence()
		expect.Equal(t, "verdict", verdict{passed, sentence}, verdict{v.Outcome, v.Says})
		return
	}
	outcome := unchecked
	if errors.Is(err, proof.ErrEvidence) {
		outcome = failed
	}
	if outcome != v.Outcome || !strings.Contains(err.Error(), v.Says) {
		t.Errorf("got %s: %v\nwant %s: %s", outcome, err, v.Outcome, v.Says)
	}
}

var reference = regexp.MustCompile(`"@[0-9a-f]{8}"`)

func TestAttestedVectors(t *testing.T) {
	var parts map[string]jsontext.Value
	expect.NoError(t, json.Unmarshal(testenv.Must(os.ReadFile(attestedFolder+"parts.json")), &parts))
	lines := slices.Collect(bytes.Lines(testenv.Must(os.ReadFile(attestedFolder + "vectors.ndjson"))))
	expect.Equal(t, "vectors", len(lines), len(attestedCases()))
	for _, line := range lines {
		var v vector
		line = reference.ReplaceAllFunc(line, func(name []byte) []byte { return parts[strings.Trim(string(name), `"`)] })
		expect.NoError(t, json.Unmarshal(line, &v, json.RejectUnknownMembers(true)))
		t.Run(v.Name, v.check)
	}
}

func TestAttestedVectorsAreInStepWithTheirCases(t *testing.T) {
	testenv.Slow(t)
	honest, rival := seal(t, "1.5"), seal(t, "99")
	token, authority := goldenTimestamp(t, honestDraft(honest).head(4))
	parts := map[string][]byte{}
	var lines []byte
	for _, c := range attestedCases() {
		s := scene{draft: honestDraft(honest), trusting: trusting{Keys: newKey.public()}, rival: honestDraft(rival), goldenToken: token, authority: authority}
		c.arrange(&s)
		r := s.receipt(t)
		if s.tamper != nil {
			s.tamper(r)
		}
		v := vector{c.name, c.Outcome, c.Says, s.browser, s.trusting, format.Canonical(r), s.find, s.put}
		line := testenv.Must(json.Marshal(v))
		for _, part := range sharedParts(r, v.Trust) {
			text := format.Canonical(part)
			name := fmt.Sprintf("@%.4x", sha256.Sum256(text))
			if len(text) > len(name)+2 && bytes.Contains(line, text) {
				line, parts[name] = bytes.ReplaceAll(line, text, format.Canonical(name)), text
			}
		}
		lines = append(append(lines, line...), '\n')
	}
	var members []string
	for name, text := range parts {
		members = append(members, fmt.Sprintf("%q: %s", name, text))
	}
	slices.Sort(members)
	testenv.Golden(t, attestedFolder+"parts.json", []byte("{\n"+strings.Join(members, ",\n")+"\n}\n"))
	testenv.Golden(t, attestedFolder+"vectors.ndjson", lines)
}

// sharedParts lists the values that most vectors have in common.
func sharedParts(r *receipt.Receipt, t trusting) []any {
	parts := []any{r.Record, r.Checkpoint, r.Profile}
	for _, step := range cmp.Or(r.Register, new(attestation.Excerpt)).Steps {
		parts = append(parts, step.Segment)
	}
	for _, carried := range cmp.Or(r.Register, new(attestation.Excerpt)).Attestations {
		parts = append(parts, carried)
	}
	return append(parts, r.Head, t.Policy, t.Authorities)
}

// goldenTimestamp returns the stored token for head, and its authority's root. An authority's signatures are
// random, so an update of the golden files makes new ones only if the head has changed.
func goldenTimestamp(t *testing.T, head register.SignedHead) (token []byte, root string) {
	const tokenPath, rootPath = attestedFolder + "timestamp.tsr", attestedFolder + "tsa-root.pem"
	token, _ = os.ReadFile(tokenPath)
	if _, err := timestamp.Parse(token, head.Text()); err != nil {
		chain, imprint := mint.NewChain(archives.Start), sha256.Sum256([]byte(head.Text()))
		token = chain.Draft(imprint[:], morning(245)).Sign()
		testenv.Golden(t, tokenPath, token)
		testenv.Golden(t, rootPath, mint.PEM(chain.Root))
	}
	return token, string(testenv.Must(os.ReadFile(rootPath)))
}

func TestTheProverMakesTheGoldenAttestedReceipt(t *testing.T) {
	d := honestDraft(seal(t, "1.5"))
	store := d.site.Catalog.Register()
	for i, stored := range d.segments() {
		data := testenv.Must(stored.Open()).Encode()
		expect.NoError(t, store.Archive.Create(t.Context(), register.SegmentName(archives.Pipeline, int64(i)), bytes.NewReader(data), int64(len(data))))
	}
	for _, c := range d.cosignings {
		attester := attestation.Cosigner(c.kind, testenv.Must(cosign.ParseKey(c.by.public())))
		expect.NoError(t, store.StoreAttestation(t.Context(), attester, d.head(c.size).Head, c.of(d.head(c.size)).Encode()))
	}
	d.token, _ = goldenTimestamp(t, d.head(4))
	expect.NoError(t, store.StoreAttestation(t.Context(), attestation.Authority("tsa.example"), d.head(4).Head, d.token))

	w, want := d.window(t), d.receipt(t)
	r := testenv.Must(prove.Receipt(t.Context(), d.site.Catalog, w, 0, &ledger.Anchor{Head: d.first.Segments[d.segment].Head}))
	attested := testenv.Must(prove.Attest(t.Context(), store, map[format.LogID]int64{w.Log: w.Index + 1}, nil))
	expect.NoError(t, attested.AddTo(t.Context(), d.site.Catalog, r, w))
	r.Anchor = nil
	testenv.Golden(t, attestedFolder+"receipt.json", r.Encode())
	for _, made := range []*receipt.Receipt{r, want} {
		slices.SortFunc(made.Register.Attestations, func(a, b attestation.Carried) int { return bytes.Compare(format.Canonical(a), format.Canonical(b)) })
	}
	expect.Equal(t, "the receipt that the vectors vary", string(want.Encode()), string(r.Encode()))
}

func TestAReceiptLinksToAKeptHeadThatIsNewerThanItsOwn(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Seal(reading("a", 0, "1")).Commit()
	summaries := site.Register().Start(nil).Summarize(archives.States(log))
	w := testenv.Must(site.Catalog.Find(t.Context(), archive.At("a", archives.Start), false))[0]
	r := testenv.Must(prove.Receipt(t.Context(), site.Catalog, w, 0, nil))
	// The pipeline runs on while the receipt is made.
	kept := summaries.Summarize(archives.States(log.Seal(reading("b", 0, "2")).Commit())).Last().Head
	attested := testenv.Must(prove.Attest(t.Context(), site.Catalog.Register(), map[format.LogID]int64{w.Log: w.Index + 1}, []register.Head{kept.Head}))
	expect.NoError(t, attested.AddTo(t.Context(), site.Catalog, r, w))
	expect.Equal(t, "summary", r.Register.Summary, 2)
	_, err := proof.Receipt(r.Encode(), proof.Trust{PublicKeys: []string{site.Signer.Public}, Require: messages.Requirements{Heads: []string{kept.Note}}})
	expect.NoError(t, err)
}

func TestOnlyAPlainReceiptUnderAnUnknownKeyAdvisesOnRotation(t *testing.T) {
	d := honestDraft(seal(t, "1.5"))
	d.signer = otherKey
	r := d.receipt(t)
	for _, advises := range []bool{false, true} {
		_, err := receipt.Check(r, d.site.Keys())
		expect.Fault(t, err, fault.Evidence, "wrong key")
		expect.Equal(t, err.Error(), strings.Contains(err.Error(), "--attested, or name the archive with --archive"), advises)
		expect.Equal(t, "flags in the library's message", strings.Contains(fault.Public(err).Error(), "--"), false)
		r.Version, r.Register, r.Links = format.Version, nil, nil
	}
}
