package statement_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

// spelling is an edit of the golden statement's text that two checkers could read differently. The browser's
// checker is tested with the same ones.
type spelling struct {
	Name    string           `json:"name"`
	Outcome messages.Outcome `json:"outcome"`
	// The first place that has Find gets Put.
	Find string `json:"find"`
	Put  string `json:"put"`
	// Checksums are each put in place of the statement's. A lenient checker would expect one of them: that of
	// the golden statement, or that of the edited text. So it is never the checksum alone that refuses an edit.
	Checksums []string `json:"checksums"`
}

func refused(name, find, put string) spelling {
	return spelling{Name: name, Outcome: messages.Failed, Find: find, Put: put}
}

func taken(name, find, put string) spelling {
	return spelling{Name: name, Outcome: messages.Passed, Find: find, Put: put}
}

func spellingsOf(text string) []spelling {
	member := func(name, value string) string { return regexp.MustCompile(`"` + name + `":` + value).FindString(text) }
	const list, quoted = `\[[^\]]*\]`, `"[^"]*"`
	salt, children, cuts, claims := member("salt", quoted), member("children", quoted), member("cuts", list), member("claims", `\{[^}]*\}`)
	saltEnd, hash := len(salt)-len(`A=="`), regexp.MustCompile(`"[^"]*[+/][^"]*="`).FindString(member("path", list))
	return []spelling{
		taken("white space", `"claims":{`, "\r\n\t\"claims\" : { "),
		taken("an escape in a value", `"fridge-7"`, `"fridge\u002D7"`),
		taken("escapes in the kind", `"kind":"statement"`, `"\u006bind":"st\u0061tement"`),
		taken("the kind after other members", `"kind":"statement","version":1,`, `"version":1,"kind":"statement",`),
		{Name: "a later version with a new member", Outcome: messages.Unchecked, Find: `"version":1,`, Put: `"version":2,"unit":"K",`},

		refused("null for the cuts", cuts, `"cuts":null`),
		refused("null for the claims", claims, `"claims":null`),
		refused("null for a range", `["2","8"]`, `null`),
		refused("null for a bound", `["2","8"]`, `[null,"8"]`),
		refused("null for an empty node", `"nodes":[{}`, `"nodes":[null`),
		refused("null for a count", `"nodes":[{}`, `"nodes":[{"records":null}`),
		refused("null for a salt", `"nodes":[{}`, `"nodes":[{"salt":null}`),
		refused("null for an empty hash", `"path":["",`, `"path":[null,`),
		refused("null for a frontier", `"frontier":[]`, `"frontier":null`),
		refused("null for a step's logs", `"frontier":[]`, `"frontier":[],"logs":null`),
		refused("null for a step's records", `"frontier":[]`, `"frontier":[],"records":null`),
		refused("null for a token", `"kind":"auditor"`, `"kind":"auditor","token":null`),
		refused("null for the bundle", `"nodes":`, `"bundle":null,"nodes":`),

		refused("another station before the true one", `"station":`, `"station":"fridge-8","station":`),
		refused("another station under an escaped name", `"station":`, `"st\u0061tion":"fridge-8","station":`),
		refused("a false claim before the true one", `"between":`, `"between":["6","7"],"between":`),
		refused("a count twice", `"count":3`, `"count":3,"count":3`),
		refused("a member of a step twice", `"frontier":[]`, `"frontier":[],"frontier":[]`),
		refused("an unknown member", `"nodes":`, `"note":"all is well","nodes":`),
		refused("an unknown claim", `"between":`, `"below":"6","between":`),
		refused("an unknown figure", `"count":3`, `"count":3,"mean":"5"`),
		refused("an unknown member of a step", `"frontier":[]`, `"frontier":[],"note":""`),
		refused("a member that JavaScript's objects inherit", `"nodes":[{}`, `"nodes":[{"__proto__":{}}`),
		refused("a name in capitals", `"between":`, `"Between":`),
		refused("no claims", claims+",", ""),
		refused("no longest gap", `"longestGap":"1200",`, ""),
		refused("text after the end", "}\n", "}{}\n"),
		refused("half of a surrogate pair", `"fridge-7"`, `"fridge-7\ud800"`),

		refused("a bound with a zero after the point", `["2",`, `["2.0",`),
		refused("a bound with a leading zero", `["2",`, `["02",`),
		refused("a bound with a plus", `["2",`, `["+2",`),
		refused("a bound of minus zero", `["2",`, `["-0",`),
		refused("a bound with an exponent", `["2",`, `["2e0",`),
		refused("a bound without a digit before the point", `["2",`, `[".5",`),
		refused("a bound that ends a line", `["2",`, `["2\n",`),
		refused("a bound as a number", `["2",`, `[2,`),
		refused("a bound of 1,001 digits", `"8"]`, `"`+strings.Repeat("8", 1001)+`"]`),
		refused("one bound", `["2","8"]`, `["2"]`),
		refused("three bounds", `["2","8"]`, `["2","8","9"]`),
		refused("a sum with a trailing zero", `"17.5"`, `"17.50"`),
		refused("a gap with a zero after the point", `"1200"`, `"1200.0"`),
		refused("a gap below a nanosecond", `"1200"`, `"1200.0000000001"`),
		refused("a gap as a number", `"1200"`, `1200`),
		refused("a count with a point", `"count":3`, `"count":3.0`),
		refused("a count with an exponent", `"count":3`, `"count":3e0`),
		refused("a count as a string", `"count":3`, `"count":"3"`),
		refused("a version with a point", `"version":1,`, `"version":1.0,`),
		refused("version 0", `"version":1,`, `"version":0,`),
		refused("a summary with a point", `"summary":5`, `"summary":5.0`),

		refused("a count of zero", `"count":3`, `"count":3,"removed":0`),
		refused("a count of minus zero", `"count":3`, `"count":3,"removed":-0`),
		refused("an empty node with a zero", `"nodes":[{}`, `"nodes":[{"records":0}`),
		refused("a claimed gap of zero", `"maxGapMillis":1200000`, `"maxGapMillis":0`),
		refused("a claim that is spelled as false", claims, `"claims":{"allowExcluded":false}`),
		refused("an empty bundle", `"nodes":`, `"bundle":"","nodes":`),
		refused("an empty list of cuts", cuts, `"cuts":[]`),
		refused("an empty list of logs", `"frontier":[]`, `"frontier":[],"logs":[]`),
		refused("an empty list of records", `"frontier":[]`, `"frontier":[],"records":[]`),
		refused("an empty token", `"kind":"auditor"`, `"kind":"auditor","token":""`),

		refused("a claimed gap of 2^53", `"maxGapMillis":1200000`, `"maxGapMillis":9007199254740992`),
		refused("a claimed gap that no double holds", `"maxGapMillis":1200000`, `"maxGapMillis":9007199254740993`),
		refused("a count that wraps around 32 bits", `"records":4`, `"records":4294967300`),
		refused("a count that wraps around 64 bits", `"records":4`, `"records":18446744073709551620`),
		refused("a gap that wraps around 64 bits", `"1200"`, `"18446744073709552816"`),

		refused("a salt without padding", salt, strings.Replace(salt, "==", "", 1)),
		refused("a salt with spare bits", salt, salt[:saltEnd]+string(salt[saltEnd]+1)+`=="`),
		refused("a salt with a line break", salt, salt[:saltEnd]+`\n`+salt[saltEnd:]),
		refused("a salt with a further byte", salt, strings.Replace(salt, "==", "A=", 1)),
		refused("a hash in the alphabet for URLs", hash, strings.NewReplacer("+", "-", "/", "_").Replace(hash)),
		refused("a hash with spare bits", hash, hash[:43]+string(hash[43]+1)+`="`),
		refused("a hash with a further byte", hash, strings.Replace(hash, "=", "A", 1)),
		refused("zeros that are spelled out", `"path":["",`, `"path":["`+strings.Repeat("A", 43)+`=",`),
		refused("a short hash of zeros", `"path":["",`, `"path":["AA==",`),
		refused("a list of children", children, strings.Replace(children, ":", ":[", 1)+"]"),
		refused("an empty circuit commitment", children, children+`,"circuit":""`),
		refused("an empty plain commitment", children, children+`,"plain":""`),
		refused("null for a proof", claims, claims+`,"zk":null`),

		refused("a start at +00:00", `03:45:00Z`, `03:45:00+00:00`),
		refused("a start at -00:00", `03:45:00Z`, `03:45:00-00:00`),
		refused("a start with a fraction", `03:45:00Z`, `03:45:00.000Z`),
		refused("a start a nanosecond late", `03:45:00Z`, `03:45:00.000000001Z`),
		refused("a start without seconds", `03:45:00Z`, `03:45Z`),
		refused("a start in lower case", `T03:45:00Z`, `t03:45:00z`),
		refused("a start at an offset without a colon", `03:45:00Z`, `04:45:00+0100`),
		refused("a start at an offset of a day", `01T03:45:00Z`, `02T03:45:00+24:00`),
		refused("a start at an offset of 60 minutes", `03:45:00Z`, `04:45:00+00:60`),
		refused("a start in a leap second", `03:45:00Z`, `03:44:60Z`),
		refused("a start on December 32", `2024-01-01T03:45`, `2023-12-32T03:45`),
		refused("a cut at hour 24", `["2024-01-01T04:00:00Z"]`, `["2023-12-31T24:00:00-04:00"]`),
		refused("a node's time at an offset", `"first":"2024-01-01T04:00:00Z"`, `"first":"2024-01-01T05:00:00+01:00"`),
		refused("a node's time at +00:00", `"first":"2024-01-01T04:00:00Z"`, `"first":"2024-01-01T04:00:00+00:00"`),
		refused("a node's time with a zero after the point", `04:20:00Z`, `04:20:00.0Z`),
		refused("a node's time below a nanosecond", `04:20:00Z`, `04:20:00.0000000001Z`),
	}
}

var checksumMember = regexp.MustCompile(`,"sha256":"([0-9a-f]{64})"`)

// checksumsOf returns the checksum that text has, and if it differs, that of its RFC 8785 form.
func checksumsOf(text string) []string {
	stated, rest := checksumMember.FindStringSubmatch(text)[1], jsontext.Value(checksumMember.ReplaceAllString(text, ""))
	if rest.Canonicalize() != nil {
		return []string{stated}
	}
	if own := fmt.Sprintf("%x", sha256.Sum256(rest)); own != stated {
		return []string{stated, own}
	}
	return []string{stated}
}

func TestEachSpellingGetsItsVerdict(t *testing.T) {
	text := string(golden(t))
	var lines bytes.Buffer
	for _, s := range spellingsOf(text) {
		edited := strings.Replace(text, s.Find, s.Put, 1)
		if s.Find == "" || edited == text {
			t.Fatalf("%s: the edit changes nothing", s.Name)
		}
		s.Checksums = checksumsOf(edited)
		for _, checksum := range s.Checksums {
			v := vector{Key: archives.Key(1).Public, Statement: []byte(strings.Replace(edited, s.Checksums[0], checksum, 1))}
			if outcome, said := v.check(); outcome != s.Outcome {
				t.Errorf("%s: the outcome is %q; want %s:\n%s", s.Name, outcome, s.Outcome, said)
			}
		}
		lines.Write(append(testenv.Must(json.Marshal(s)), '\n'))
	}
	testenv.Golden(t, "testdata/spellings.ndjson", lines.Bytes())
}
