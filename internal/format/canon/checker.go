package canon

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/epochseal/epochseal/internal/format/profile"
)

// Checker checks that records are canonical. It is not safe for concurrent use.
type Checker struct {
	// Values holds, for the last record read, the canonical text of each field that the
	// profile aggregates. It is nil for a field that is absent, an array or an object.
	Values [][]byte

	canon   *Canonicalizer
	salted  bool
	salter  *salter // nil without the secret
	scratch []byte
}

// NewChecker returns a Checker for p. Of a salt it checks only the form.
func NewChecker(p profile.Profile) (*Checker, error) {
	c, err := newUnsalted(p)
	if err != nil {
		return nil, err
	}
	return &Checker{canon: c, salted: p.Salted(), Values: make([][]byte, len(p.Aggregate))}, nil
}

// NewCheckerWithSecret returns a Checker that also recomputes each salt, if p names a secret.
func NewCheckerWithSecret(p profile.Profile, secret *Secret) (*Checker, error) {
	c, err := NewChecker(p)
	if err != nil {
		return nil, err
	}
	if c.salter, err = newSalter(&p, secret); err != nil {
		return nil, err
	}
	return c, nil
}

var errNotCanonical = errors.New("the record is not in canonical form")

// Check checks that line, without its "\n", is a canonical record. It returns the record's fields
// and sets Values. Both are valid until the next call.
func (c *Checker) Check(line []byte) (*Fields, error) {
	if !c.checkFast(line) {
		if err := c.checkGeneral(line); err != nil {
			return nil, err
		}
		c.canon.learn(line, &envelope{})
	}
	if c.salted {
		if err := c.salter.check(line); err != nil {
			return nil, err
		}
	}
	return &c.canon.fields, nil
}

// Extract sets Values from a record that is known to be canonical. It skips the checks if it knows
// the record's shape.
func (c *Checker) Extract(line []byte) error {
	if t := c.canon.shapes.match(line); t != nil {
		c.setValues(line, t)
		return nil
	}
	_, err := c.Check(line)
	return err
}

func (c *Checker) checkGeneral(line []byte) error {
	out, reason := c.canon.appendGeneral(c.scratch[:0], line, &envelope{})
	if reason != "" {
		return fmt.Errorf("%s (%s)", reason.Explain(), reason)
	}
	if !bytes.Equal(out, line) {
		return errNotCanonical
	}
	out = out[:0]
	for i, path := range c.canon.aggregate {
		c.Values[i] = nil
		if field := c.canon.tree.find(path); field != nil && field.scalar != none {
			start := len(out)
			out, _ = field.appendTo(out) // This cannot fail: appendGeneral has already written the field.
			c.Values[i] = out[start:]
		}
	}
	c.scratch = out
	return nil
}
