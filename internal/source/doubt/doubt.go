// Package doubt describes why an input may have been misread, and the flags that read it otherwise.
package doubt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
)

// Sign is a kind of fault. Its values are part of the JSON output.
type Sign string

// The signs of a wrong reading.
const (
	Unsettled         Sign = "unsettled" // no reading can be proposed without a flag
	Header            Sign = "header"
	Sheets            Sign = "sheets"
	ShortRow          Sign = "short-row"
	SplitNumber       Sign = "split-number"
	DateOrder         Sign = "date-order"
	UnusedZone        Sign = "unused-zone"
	UnusedClock       Sign = "unused-clock"
	RivalTime         Sign = "rival-time"
	ScatteredTime     Sign = "scattered-time"
	Series            Sign = "series"
	Rejects           Sign = "rejects"
	LeftOut           Sign = "left-out"
	Marker            Sign = "marker"
	NothingAggregated Sign = "nothing-aggregated"
	NoSuchField       Sign = "no-such-field"
)

// Doubt is one sign of a wrong reading.
type Doubt struct {
	File     string `json:"file,omitzero"`
	Sign     Sign   `json:"sign"`
	Evidence string `json:"evidence"`
	Ways     []Way  `json:"-"`
}

// Way is a way out of a doubt.
type Way struct {
	Does string // completes a sentence that begins with "To"
	// Flags replace those of the same names. A flag without values is taken away.
	Flags map[string][]string
}

// New returns a doubt.
func New(sign Sign, ways []Way, evidence string, args ...any) Doubt {
	return Doubt{Sign: sign, Ways: ways, Evidence: fmt.Sprintf(evidence, args...)}
}

// Set returns the way that gives a flag these values.
func Set(does, flag string, values ...string) Way {
	return Way{Does: does}.And(flag, values...)
}

// And returns w with a further flag.
func (w Way) And(flag string, values ...string) Way {
	flags := map[string][]string{flag: values}
	for name, values := range w.Flags {
		if name != flag {
			flags[name] = values
		}
	}
	return Way{w.Does, flags}
}

func (d Doubt) String() string {
	if d.File == "" {
		return d.Evidence
	}
	return text.Safe(d.File) + ": " + d.Evidence
}

// List is the error of a command that stops for its doubts.
type List []Doubt

// Acceptable reports whether there is a reading, which the user can accept in spite of the doubts.
func (l List) Acceptable() bool { return l[0].Sign != Unsettled }

// Has reports whether one of the doubts has this sign.
func (l List) Has(sign Sign) bool {
	return slices.ContainsFunc(l, func(d Doubt) bool { return d.Sign == sign })
}

func (l List) Error() string {
	if !l.Acceptable() {
		return l[0].String()
	}
	lines := []string{"nothing was written, because the input may be misread:"}
	for _, d := range l {
		lines = append(lines, d.String()+".")
	}
	return strings.Join(lines, "\n  ")
}

// Stop returns the usage error for doubts, or nil if there are none.
func Stop(doubts []Doubt) error {
	if len(doubts) == 0 {
		return nil
	}
	return fault.Usagef("%w", List(doubts))
}

// Cause returns err with the ways out of the first of doubts, which may be why there is no reading.
func Cause(doubts []Doubt, err error) error {
	if len(doubts) == 0 || fault.ClassOf(err) != fault.Usage {
		return err
	}
	return Offer(doubts[0].Ways, fmt.Errorf("%s. Read so, %w", doubts[0].Evidence, err))
}

// Offer returns a usage error with further ways out, before its own. It returns any other error as it is.
func Offer(ways []Way, err error) error {
	if fault.ClassOf(err) != fault.Usage {
		return err
	}
	return Refuse(slices.Concat(ways, WaysOf(err)), "%v", err)
}

// WaysOf returns the ways out of the first doubt that err has.
func WaysOf(err error) []Way {
	if doubts, ok := errors.AsType[List](err); ok {
		return doubts[0].Ways
	}
	return nil
}

// Refuse returns the usage error for an input that cannot be read until one of ways is chosen.
func Refuse(ways []Way, evidence string, args ...any) error {
	return Stop([]Doubt{New(Unsettled, ways, evidence, args...)})
}

// Example counts the values of one kind, and remembers the first.
type Example struct {
	Count int64
	Text  string
	Line  int64 // 0 if it has none
}

// Add counts a value.
func (e *Example) Add(value []byte, line int64) {
	const maxBytes = 96
	if e.Count++; e.Count == 1 {
		e.Text, e.Line = string(value[:min(len(value), maxBytes)]), line
	}
}

func (e Example) String() string { return strconv.Quote(e.Text) + OnLine(e.Line) }

// OnLine returns " (line 7)", or "" for line 0.
func OnLine(line int64) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf(" (line %d)", line)
}
