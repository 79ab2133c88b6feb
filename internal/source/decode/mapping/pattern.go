package mapping

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxPatterns    = 256
	maxPatternSize = 1000 // instructions
)

// pattern is a regular expression of a program. It must be written there as a constant, so that its
// size is known and gojq's cache of expressions has a bound.
type pattern struct {
	re     *regexp.Regexp
	weight int64 // the steps for each bytesPerStep of text that it searches
	global bool
}

// matchers are the functions that take a regular expression. Each has the index of its flags among
// its arguments, and says whether it finds every match even without the flag g.
var matchers = map[signature]struct {
	flags  int
	global bool
}{
	{"test", 1}: {1, false}, {"test", 2}: {1, false}, {"match", 1}: {1, false}, {"match", 2}: {1, false},
	{"capture", 1}: {1, false}, {"capture", 2}: {1, false}, {"scan", 1}: {1, true}, {"scan", 2}: {1, true},
	{"splits", 1}: {1, true}, {"splits", 2}: {1, true}, {"split", 2}: {1, true},
	{"sub", 2}: {2, false}, {"sub", 3}: {2, false}, {"gsub", 2}: {2, true}, {"gsub", 3}: {2, true},
}

func newPattern(expression, flags string, global bool) (*pattern, error) {
	if strings.Trim(flags, "gim") != "" {
		return nil, fmt.Errorf("the flags are %q, and may only be g, i and m", flags)
	}
	if strings.Contains(flags, "i") {
		expression = "(?i)" + expression
	}
	if strings.Contains(flags, "m") {
		expression = "(?s)" + expression
	}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	n := instructions(tree)
	if n > maxPatternSize {
		return nil, fmt.Errorf("the regular expression is too large: with its repeats written out, it has over %d parts", maxPatternSize)
	}
	re, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	return &pattern{re, n * int64(4+re.NumSubexp()), global || strings.Contains(flags, "g")}, nil
}

// instructions returns the size of an expression with its counted repeats written out.
func instructions(tree *syntax.Regexp) int64 {
	n := int64(1)
	for _, sub := range tree.Sub {
		n += instructions(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return int64(len(tree.Rune))
	case syntax.OpRepeat:
		return times(n, int64(max(tree.Min, tree.Max, 1)))
	}
	return n
}

// costMatch charges for a search by the pattern with the given index. It returns the bytes that sub
// needs for each replacement, apart from its text.
func costMatch(m *meter, v any, args []any) any {
	p := m.patterns[args[0].(int)]
	s, _ := v.(string)
	search := times(size(s)/bytesPerStep+1, p.weight) // Each match can take a search of all the text.
	matches := int64(1)
	if m.step(search) && p.global {
		affordable := (maxSteps-m.steps)/search + 1
		matches += int64(len(p.re.FindAllStringIndex(s, int(affordable))))
		m.step(times(matches, search))
	}
	groups := int64(p.re.NumSubexp() + 1)
	m.allocate(times(2*matches, groups*(objectBytes+4*memberBytes))) // gojq may add an empty match after each.
	return int(min(size(s)+times(2*matches, elementBytes), maxMemory))
}

func costReplacement(m *meter, v any, args []any) {
	before := m.widest
	m.scan(v)
	m.makeString(2*size(v) + int64(args[0].(int)))
	m.widest = max(m.widest, before+size(v)/bytesPerStep) // The replacements are joined.
}
