package statement_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/messages/proof"
)

// vector is an example as the browser's checker is tested with it.
type vector struct {
	Name     string           `json:"name"`
	Outcome  messages.Outcome `json:"outcome"`
	Says     string           `json:"says"`
	Key      string           `json:"key"`
	Auditors []string         `json:"auditors,omitempty"`
	// Text is what a terminal shows for a statement that passes, and Certificate what a program gets.
	Text        string                `json:"text,omitzero"`
	Certificate *messages.Certificate `json:"certificate,omitzero"`
	Statement   jsontext.Value        `json:"statement"`
}

func (v *vector) check() (messages.Outcome, string) {
	certificate, err := proof.Statement(v.Statement, proof.Trust{PublicKeys: []string{v.Key}, Require: messages.Requirements{Auditors: v.Auditors}})
	switch {
	case errors.Is(err, proof.ErrEvidence):
		return messages.Failed, err.Error()
	case errors.Is(err, proof.ErrUnfinished):
		return messages.Unchecked, err.Error()
	case err != nil:
		return "", err.Error()
	}
	sentence := finding.Summary{Verdict: finding.Passed, KeyPinned: true, Trust: certificate.Trust}.TrustSentence()
	v.Text, v.Certificate = testenv.Must(statement.Read(bytes.NewReader(v.Statement))).Describe(certificate)+"\n"+sentence, &certificate
	return messages.Passed, v.Text
}

func TestEachExampleGetsItsVerdict(t *testing.T) {
	checkExamples(t, examples, "testdata/vectors.ndjson")
}

// checkExamples checks each example, and that the file of vectors is in step with them.
func checkExamples(t *testing.T, examples []example, file string) {
	lines := make([][]byte, len(examples))
	t.Run("examples", func(t *testing.T) {
		for i, e := range examples {
			t.Run(e.name, func(t *testing.T) {
				t.Parallel()
				v := vector{Name: e.name, Outcome: e.outcome, Says: e.says, Key: cmp.Or(e.pinned, archives.Key(1).Public), Statement: e.make(newScene(t)).Encode()}
				if e.audited {
					v.Auditors = []string{auditor}
				}
				if outcome, said := v.check(); outcome != e.outcome || !strings.Contains(said, e.says) {
					t.Errorf("the outcome is %q; want %s, and %q in:\n%s", outcome, e.outcome, e.says, said)
				}
				lines[i] = append(testenv.Must(json.Marshal(v)), '\n')
			})
		}
	})
	if !t.Failed() {
		testenv.Golden(t, file, bytes.Join(lines, nil))
	}
}

var trustAll = proof.Trust{PublicKeys: []string{archives.Key(1).Public}, Require: messages.Requirements{Auditors: []string{auditor}}}

func golden(t testing.TB) []byte {
	return newScene(t).corrected().cosign().state(period(225, 240, 270), statement.Claims{Between: cold.Between, MaxGapMillis: 20 * 60_000, AllowExcluded: true}).Encode()
}

func TestAStatementIsAsTheGoldenOneHoweverItIsSaved(t *testing.T) {
	data := golden(t)
	testenv.Golden(t, "testdata/statement.json", data)
	want := testenv.Must(proof.Statement(data, trustAll))
	sorted := jsontext.Value(slices.Clone(data))
	expect.NoError(t, errors.Join(sorted.Canonicalize(), sorted.Indent()))
	windows := bytes.ReplaceAll(sorted, []byte("\n"), []byte("\r\n"))
	for _, saved := range []encoding.Encoding{encoding.Nop, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		file := testenv.Must(saved.NewEncoder().Bytes(windows))
		expect.Equal(t, "it is a statement", statement.Is(bytes.NewReader(file), int64(len(file))), true)
		expect.Equal(t, "the certificate", testenv.Must(proof.Statement(file, trustAll)), want)
	}
	cut := data[:len(data)/2]
	_, err := proof.Statement(cut, trustAll)
	expect.Equal(t, "what is cut short fails", statement.Is(bytes.NewReader(cut), int64(len(cut))) && errors.Is(err, proof.ErrEvidence), true)
}

// mend makes the checksum of an edited statement fit, as a forger would.
func mend(data []byte) []byte {
	var s statement.Statement
	if json.Unmarshal(data, &s) != nil {
		return data
	}
	return s.Encode()
}

// Claims and cuts are not signed. Whoever mends the checksum can have any claims that are true, or no rows, and nothing else.
func TestNoEditChangesTheMeaningAndPasses(t *testing.T) {
	t.Parallel()
	data := golden(t)
	want, step := testenv.Must(proof.Statement(data, trustAll)), 7
	if testenv.Thorough() {
		step = 1
	}
	for i := 0; i < len(data)-1; i += step {
		edited := slices.Clone(data)
		edited[i] ^= 1
		if _, err := proof.Statement(edited, trustAll); err == nil {
			t.Errorf("it passes with byte %d changed: …%s", i, edited[max(0, i-40):i+1])
		}
		if got, err := proof.Statement(mend(edited), trustAll); err == nil {
			if got.Claims = want.Claims; got.Rows == nil {
				got.Rows = want.Rows
			}
			expect.Equal(t, fmt.Sprintf("the certificate with byte %d changed", i), got, want)
		}
	}
}

func TestAPeriodOffTheSlotsIsRefusedWithTheNearestBounds(t *testing.T) {
	berlin := testenv.Must(time.LoadLocation("Europe/Berlin"))
	err := statement.Period{From: at(0), To: at(67).In(berlin)}.Check()
	expect.Fault(t, err, fault.Usage, "2024-01-01T02:00:00+01:00 and 2024-01-01T02:15:00+01:00")
	expect.Fault(t, statement.Period{From: at(0), To: at(15), Cuts: make([]time.Time, statement.MaxRows)}.Check(), fault.Usage, "rows")
}

func TestTooLargeAStatementIsNotParsed(t *testing.T) {
	_, err := statement.Read(strings.NewReader(`{"kind":"statement","version":1,"nodes":[` + strings.Repeat("{},", 1<<20) + `{}]}`))
	expect.Fault(t, err, fault.Evidence, "larger than the format allows")
}

func FuzzStatement(f *testing.F) {
	f.Add(golden(f))
	f.Add(newScene(f).corrected().cosign().withRecords(period(240, 270)).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, mend(data)} {
			if c, err := proof.Statement(data, trustAll); err == nil && (c.Station != station || c.Field != field || c.Figures.Records > 20) {
				t.Errorf("it passes as %+v", c)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	data := newScene(b).cosign().state(period(-5*365*24*60+15, 5*365*24*60-15), statement.Claims{}).Encode()
	for b.Loop() {
		testenv.Must(proof.Statement(data, trustAll))
	}
}
