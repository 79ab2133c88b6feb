package canon

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/epochseal/epochseal/internal/profile"
)

// Checker reads records that should already be canonical. One goroutine uses it.
type Checker struct {
	// Values holds, for the last record read, the canonical text of each field that the
	// profile aggregates. It is nil for a field that is absent, an array or an object.
	Values [][]byte

	canon   *Canonicalizer
	scratch []byte
}

// NewChecker returns a Checker for p.
func NewChecker(p profile.Profile) (*Checker, error) {
	c, err := New(p)
	if err != nil {
		return nil, err
	}
	return &Checker{canon: c, Values: make([][]byte, len(p.Aggregate))}, nil
}

var errNotCanonical = errors.New("the record is not in canonical form")

// Check returns the fields of a canonical record, given without "\n", and sets Values.
// For any other text it says what is wrong.
func (c *Checker) Check(line []byte) (Fields, error) {
	if fields, ok := c.checkFast(line); ok {
		return fields, nil
	}
	fields, err := c.checkGeneral(line)
	if err == nil {
		c.canon.learn(line, &envelope{})
	}
	return fields, err
}

// Extract sets Values from a record that is known to be canonical, checking no more than it must.
func (c *Checker) Extract(line []byte) error {
	if t := c.canon.shapes.match(line); t != nil {
		c.setValues(line, t)
		return nil
	}
	_, err := c.Check(line)
	return err
}

func (c *Checker) checkGeneral(line []byte) (Fields, error) {
	out, fields, reason := c.canon.appendGeneral(c.scratch[:0], line, &envelope{})
	if reason != "" {
		return Fields{}, fmt.Errorf("%s (%s)", reason.Explain(), reason)
	}
	if !bytes.Equal(out, line) {
		return Fields{}, errNotCanonical
	}
	out = out[:0]
	for i, path := range c.canon.aggregate {
		c.Values[i] = nil
		if field := c.canon.tree.find(path); field != nil && field.scalar != none {
			start := len(out)
			out, _ = field.appendTo(out) // It was written once already.
			c.Values[i] = out[start:]
		}
	}
	c.scratch = out
	return fields, nil
}
