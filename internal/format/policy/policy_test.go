package policy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

type listedWitness struct{ Name, Key, URL string }

type vectors struct {
	Accepted []struct {
		Name, Text     string
		Logs           []string
		Witnesses      []listedWitness
		NeedsWitnesses bool
		Met, Unmet     [][]string
	}
	Refused []struct {
		Name, Text, Phrase string
		Line               int
	}
}

func readVectors(t testing.TB) (v vectors) {
	expect.NoError(t, json.Unmarshal(testenv.Must(os.ReadFile("testdata/policies.json")), &v))
	if len(v.Accepted) == 0 || len(v.Refused) == 0 {
		t.Fatal("the file lacks vectors")
	}
	return v
}

func among(names []string) func(policy.Witness) bool {
	return func(w policy.Witness) bool { return slices.Contains(names, w.Name) }
}

func logKey(n int) string {
	return testenv.Must(note.NewEd25519VerifierKey("key.example", fmt.Appendf(nil, "%032d", n)))
}

func witnessLine(n int) string {
	return fmt.Sprintf("witness w%d %s\n", n, testenv.Must(formats.VKeyToCosignatureV1(logKey(n))))
}

func TestAcceptedPolicies(t *testing.T) {
	for _, c := range readVectors(t).Accepted {
		t.Run(c.Name, func(t *testing.T) {
			p, err := policy.Parse(c.Text)
			expect.NoError(t, err)
			var witnesses []listedWitness
			for _, w := range p.Witnesses {
				witnesses = append(witnesses, listedWitness{w.Name, w.Key.Public, w.URL})
			}
			expect.Equal(t, "logs", p.Logs, c.Logs)
			expect.Equal(t, "witnesses", witnesses, c.Witnesses)
			expect.Equal(t, "needs witnesses", p.NeedsWitnesses(), c.NeedsWitnesses)
			for i, names := range slices.Concat(c.Met, c.Unmet) {
				expect.Equal(t, fmt.Sprint("satisfied by ", names), p.Satisfied(among(names)), i < len(c.Met))
			}
		})
	}
}

func TestRefusedPolicies(t *testing.T) {
	for _, c := range readVectors(t).Refused {
		t.Run(c.Name, func(t *testing.T) {
			_, err := policy.Parse(c.Text)
			expect.Fault(t, err, fault.Usage, c.Phrase, "; ")
			if c.Line > 0 {
				expect.Fault(t, err, fault.Usage, fmt.Sprintf("line %d of the policy: ", c.Line))
			}
		})
	}
}

func TestZeroPolicyNeedsNobody(t *testing.T) {
	expect.Equal(t, "needs witnesses", policy.Policy{}.NeedsWitnesses(), false)
	expect.Equal(t, "satisfied", policy.Policy{}.Satisfied(among(nil)), true)
}

func TestBounds(t *testing.T) {
	const quorum = "quorum none\n"
	var logs, witnesses, groups string
	for n := range 64 {
		logs += "log " + logKey(100+n) + "\n"
		witnesses += witnessLine(n)
		groups += fmt.Sprintf("group g%d any w%[1]d\n", n)
	}
	full := logs + witnesses + groups + quorum
	padded := full + strings.Repeat("#", policy.MaxBytes-len(full))
	_, err := policy.Parse(padded)
	expect.NoError(t, err)
	for phrase, over := range map[string]string{
		"65536 bytes":  padded + "#",
		"64 logs":      full + "log " + logKey(99),
		"64 witnesses": full + witnessLine(99),
		"64 groups":    full + "group more any g0",
	} {
		_, err := policy.Parse(over)
		expect.Fault(t, err, fault.Usage, phrase)
	}
}

func TestErrorsRepeatNoSecret(t *testing.T) {
	for _, line := range []string{"PRIVATE+KEY+a+00000000+hunter2", "witness a https://user:hunter2@a.example", "log https://user:hunter2@a.example"} {
		if _, err := policy.Parse(line); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

// The model decides each name as it writes its line, and builds no tree.
func TestQuorumAgreesWithAModel(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		var lines string
		var names, cosigned []string
		met := map[string]bool{}
		for n := range rapid.IntRange(1, 10).Draw(t, "witnesses") {
			name := fmt.Sprint("w", n)
			lines, names = lines+witnessLine(n), append(names, name)
			if met[name] = rapid.Bool().Draw(t, "cosigned"); met[name] {
				cosigned = append(cosigned, name)
			}
		}
		free := slices.Clone(names)
		for n := range rapid.IntRange(0, 6).Draw(t, "groups") {
			free = rapid.Permutation(free).Draw(t, "order")
			size := rapid.IntRange(1, len(free)).Draw(t, "members")
			missing := rapid.IntRange(1, size).Draw(t, "threshold")
			word := fmt.Sprint(missing)
			if keyword := map[int]string{1: "any", size: "all"}[missing]; keyword != "" && rapid.Bool().Draw(t, "keyword") {
				word = keyword
			}
			name := fmt.Sprint("g", n)
			lines += fmt.Sprintf("group %s %s %s\n", name, word, strings.Join(free[:size], " "))
			for _, member := range free[:size] {
				if met[member] {
					missing--
				}
			}
			met[name], names, free = missing <= 0, append(names, name), append(free[size:], name)
		}
		for _, quorum := range names {
			p, err := policy.Parse(lines + "quorum " + quorum)
			if err != nil || p.Satisfied(among(cosigned)) != met[quorum] {
				t.Fatalf("%squorum %s\nwith %v: want %t; the error is %v", lines, quorum, cosigned, met[quorum], err)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	v := readVectors(f)
	for _, c := range v.Accepted {
		f.Add(c.Text)
	}
	for _, c := range v.Refused {
		f.Add(c.Text)
	}
	f.Fuzz(func(t *testing.T, input string) {
		p, err := policy.Parse(input)
		if err != nil {
			expect.Fault(t, err, fault.Usage)
			expect.Equal(t, "the message on a terminal", text.Safe(err.Error()), err.Error())
			return
		}
		expect.Equal(t, "satisfied by nobody", p.Satisfied(among(nil)), !p.NeedsWitnesses())
		var asked []policy.Witness
		expect.Equal(t, "satisfied by all", p.Satisfied(func(w policy.Witness) bool {
			if slices.ContainsFunc(asked, func(earlier policy.Witness) bool { return earlier.Key.SameBytes(w.Key) }) {
				t.Errorf("the key of %q counts twice", w.Name)
			}
			asked = append(asked, w)
			return true
		}), true)
	})
}
