package policy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/cosign"
)

// MaxBytes is the size of the largest policy.
const MaxBytes = 64 << 10

const (
	// maxEach bounds the logs, the witnesses and the groups.
	maxEach      = 64
	maxDepth     = 32
	maxNameBytes = 255
	none         = "none"
)

// parser holds what the lines so far have defined.
type parser struct {
	policy     Policy
	line       int
	names      map[string]*definition
	keyLines   map[string]int
	groups     int
	quorumLine int
}

type definition struct {
	rule *rule
	line int
	// memberLine is the line of the group that lists this name, or 0.
	memberLine int
}

// Parse reads a policy. Beyond the specification, it accepts a byte order mark, CRLF, and a last
// line without a newline. Its errors are of the class fault.Usage.
func Parse(text string) (Policy, error) {
	if len(text) > MaxBytes {
		return Policy{}, fault.Usagef("the policy has more than %d bytes; check that this is the right file", MaxBytes)
	}
	p := parser{names: map[string]*definition{}, keyLines: map[string]int{}}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		p.line++
		if rest, ended := strings.CutSuffix(line, "\n"); ended {
			line = strings.TrimSuffix(rest, "\r")
		}
		if err := p.read(line); err != nil {
			return Policy{}, fault.Usagef("line %d of the policy: %w", p.line, err)
		}
	}
	if p.quorumLine == 0 {
		return Policy{}, fault.Usagef(`the policy has no quorum line; end it with "quorum NAME" for a witness or group, or with "quorum none"`)
	}
	return p.policy, nil
}

func (p *parser) read(line string) error {
	for _, b := range []byte(line) {
		if b < ' ' && b != '\t' || b == 0x7f {
			return fmt.Errorf("it has the control character 0x%02x; save the policy as plain UTF-8 text", b)
		}
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(words) == 0 || words[0][0] == '#' {
		return nil
	}
	switch words[0] {
	case "log":
		return p.log(words[1:])
	case "witness":
		return p.witness(words[1:])
	case "group":
		return p.group(words[1:])
	case "quorum":
		return p.quorum(words[1:])
	}
	// The word is not repeated, because a file given by mistake may hold a private key.
	return errors.New(`it starts with an unknown word; start it with "log", "witness", "group", "quorum" or "#"`)
}

func (p *parser) log(words []string) error {
	if len(words) < 1 || len(words) > 2 {
		return wrongForm("log KEY [URL]")
	}
	if len(p.policy.Logs) == maxEach {
		return tooMany("logs")
	}
	if err := checkLogKey(words[0]); err != nil {
		return err
	}
	p.policy.Logs = append(p.policy.Logs, words[0])
	return p.claimKey(words[0])
}

func (p *parser) witness(words []string) error {
	if len(words) < 2 || len(words) > 3 {
		return wrongForm("witness NAME KEY [URL]")
	}
	if len(p.policy.Witnesses) == maxEach {
		return tooMany("witnesses")
	}
	key, err := cosign.ParseKey(words[1])
	if err != nil {
		return err
	}
	if err := p.claimKey(key.Public); err != nil {
		return err
	}
	w := Witness{Name: words[0], Key: key}
	if len(words) == 3 {
		w.URL = words[2]
	}
	p.policy.Witnesses = append(p.policy.Witnesses, w)
	return p.define(w.Name, &rule{witness: w})
}

func (p *parser) group(words []string) error {
	if len(words) < 3 {
		return wrongForm("group NAME all|any|NUMBER MEMBER...")
	}
	if p.groups++; p.groups > maxEach {
		return tooMany("groups")
	}
	members := words[2:]
	threshold, err := parseThreshold(words[1], len(members))
	if err != nil {
		return err
	}
	group := &rule{threshold: threshold}
	for _, name := range members {
		if name == none {
			return errors.New(`"none" cannot be a member of a group; remove it`)
		}
		member, err := p.lookUp(name)
		if err != nil {
			return err
		}
		if member.memberLine != 0 {
			return fmt.Errorf("%s is already a member on line %d, and would count twice; list it only once", text.Safe(name), member.memberLine)
		}
		member.memberLine = p.line
		group.members = append(group.members, member.rule)
		group.depth = max(group.depth, member.rule.depth+1)
	}
	if group.depth > maxDepth {
		return fmt.Errorf("groups are nested more than %d deep; merge some of them", maxDepth)
	}
	return p.define(words[0], group)
}

func parseThreshold(word string, members int) (int, error) {
	switch word {
	case "any":
		return 1, nil
	case "all":
		return members, nil
	}
	n, err := strconv.ParseUint(word, 10, 16)
	if err != nil || n < 1 || int(n) > members {
		return 0, fmt.Errorf(`the threshold does not fit a group of %s; write "any", "all" or a number from 1 to %d`, text.Count(members, "member"), members)
	}
	return int(n), nil
}

func (p *parser) quorum(words []string) error {
	if len(words) != 1 {
		return wrongForm("quorum NAME")
	}
	if p.quorumLine != 0 {
		return fmt.Errorf("line %d already sets the quorum; keep one quorum line, and combine witnesses in a group", p.quorumLine)
	}
	p.quorumLine = p.line
	if words[0] == none {
		return nil
	}
	named, err := p.lookUp(words[0])
	if err != nil {
		return err
	}
	p.policy.quorum = named.rule
	return nil
}

func (p *parser) define(name string, r *rule) error {
	switch earlier := p.names[name]; {
	case name == none:
		return errors.New(`the name "none" is reserved; choose another`)
	case len(name) > maxNameBytes:
		return fmt.Errorf("the name has more than %d bytes; choose a shorter one", maxNameBytes)
	case earlier != nil:
		return fmt.Errorf("line %d already defines %s; choose another name", earlier.line, text.Safe(name))
	}
	p.names[name] = &definition{rule: r, line: p.line}
	return nil
}

func (p *parser) lookUp(name string) (*definition, error) {
	if named := p.names[name]; named != nil {
		return named, nil
	}
	return nil, fmt.Errorf("%s is not defined; define it as a witness or group on an earlier line", text.Safe(name[:min(len(name), maxNameBytes)]))
}

// claimKey lets a key appear once under any name and type, so a log cannot be its own witness either.
func (p *parser) claimKey(vkey string) error {
	_, _, raw := splitKey(vkey)
	material := string(raw[1:])
	if earlier := p.keyLines[material]; earlier != 0 {
		return fmt.Errorf("line %d has the same public key, and one key may not count twice; remove one of the lines", earlier)
	}
	p.keyLines[material] = p.line
	return nil
}

func wrongForm(form string) error {
	return fmt.Errorf("it has too few or too many words; write %q, and put comments on their own lines", form)
}

func tooMany(what string) error {
	return fmt.Errorf("there are more than %d %s; remove some", maxEach, what)
}
