// Package fault sorts errors by what the user should do about them. The class of an error
// decides the exit status, and whether trying again can help.
package fault

import (
	"errors"
)

// Class is a kind of failure. Its value is the command's exit status.
type Class int

// The classes of failure. An error without a class is Unfinished.
const (
	None       Class = 0
	Evidence   Class = 1 // the evidence does not hold
	Usage      Class = 2 // wrong usage or input
	Unfinished Class = 3 // the work could not be finished
)

type classified struct {
	error
	class Class
}

func (c classified) Unwrap() error { return c.error }

// Evidencef reports stored evidence that does not hold.
func Evidencef(format string, args ...any) error {
	return classified{Errorf(format, args...), Evidence}
}

// Usagef reports wrong usage or input. The message names the cause and the fix.
func Usagef(format string, args ...any) error { return classified{Errorf(format, args...), Usage} }

// Haltf reports work that cannot go on until an operator acts.
func Haltf(format string, args ...any) error { return classified{Errorf(format, args...), Unfinished} }

// ClassOf returns the outermost class in err's chain.
func ClassOf(err error) Class {
	if err == nil {
		return None
	}
	if c, ok := errors.AsType[classified](err); ok {
		return c.class
	}
	return Unfinished
}

// Permanent reports whether err was given a class, so that retrying cannot help.
func Permanent(err error) bool {
	_, ok := errors.AsType[classified](err)
	return ok
}
