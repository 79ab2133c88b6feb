package mapping

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/epochseal/epochseal/internal/base/text"
)

// MaxProgramBytes bounds the text of a program.
const MaxProgramBytes = 64 << 10

// Compile checks a jq program and prepares it to run. Its errors are for people.
func Compile(program string) (*Program, error) {
	switch {
	case len(program) > MaxProgramBytes:
		return nil, fmt.Errorf("the program has %d bytes, and may have %d", len(program), MaxProgramBytes)
	case !utf8.ValidString(program):
		return nil, errors.New("the program is not valid UTF-8")
	}
	query, err := gojq.Parse(program)
	if syntax := (*gojq.ParseError)(nil); errors.As(err, &syntax) {
		return nil, errorAt(program, syntax.Offset-len(syntax.Token), syntax.Error())
	} else if err != nil {
		return nil, err
	}
	p, refused := rewrite(query)
	if refused != nil {
		return nil, errorAt(program, locate(program, refused.name), refused.message)
	}
	if len(program) <= maxShortcutProgram {
		p.shortcut = newShortcut(query)
	}
	m, err := p.newMachine()
	if err != nil {
		return nil, err
	}
	p.machines.Put(m)
	return p, nil
}

// refusal says why a program that parses may not run.
type refusal struct {
	name    string // the function, variable, label or format at fault, if there is one
	marked  bool   // whether that name ended in marker
	message string
}

// marker is a suffix of names that the rewriter ignores, except to report it in a refusal.
const marker = "__refused_here"

// locate returns the offset of the refused use of name, or else 0. gojq's trees have no positions,
// so it marks each occurrence in turn until the refusal has the mark.
func locate(program, name string) int {
	const maxTries = 64
	for from, tries := 0, 0; name != "" && tries < maxTries; tries++ {
		i := strings.Index(program[from:], name)
		if i < 0 {
			break
		}
		from += i + len(name)
		if query, err := gojq.Parse(program[:from] + marker + program[from:]); err == nil {
			if _, refused := rewrite(query); refused != nil && refused.marked && refused.name == name {
				return from - len(name)
			}
		}
	}
	return max(strings.Index(program, name), 0)
}

func errorAt(program string, offset int, message string) error {
	before := program[:min(max(offset, 0), len(program))]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %s", strings.Count(before, "\n")+1, column, text.Safe(clip(message)))
}

// whyNot explains the names that jq has and a mapping lacks.
var whyNot = func() map[string]string {
	reasons := map[string]string{}
	for why, names := range map[string]string{
		"reads the clock, so an audit would get another result; use $timestamp": "now",
		"depends on the machine's time zone; use gmtime or strftime":            "localtime strflocaltime",
		"reads the environment, which an audit does not have; write the value into the program": `env $ENV $__prog_args
			builtins modulemeta get_search_list $__loc__`,
		"reads other input, and a mapping sees one message":                      "input inputs input_filename input_line_number",
		"writes to the terminal; try the program with --dry-run instead":         "debug stderr",
		`would stop the process; use error("…") to reject the message, or empty`: "halt halt_error",
		"can give other digits on another processor; use + - * / %, sqrt, or pow with a whole exponent": `sin cos tan asin acos
			atan atan2 sinh cosh tanh asinh acosh atanh cbrt exp exp2 exp10 expm1 log log2 log10 log1p gamma tgamma lgamma erf erfc
			j0 j1 jn y0 y1 yn hypot ldexp scalb scalbln`,
	} {
		for name := range strings.FieldsSeq(names) {
			reasons[name] = why
		}
	}
	return reasons
}()
