package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The classes as errors. The public packages export them under the same names.
var (
	ErrEvidence   = errors.New("the evidence does not hold")
	ErrUsage      = errors.New("wrong usage or input")
	ErrUnfinished = errors.New("the work could not be finished")
)

// Public prepares err for a program that embeds epochseal. The result matches the error of
// its class under errors.Is, and its message names no command-line flag. Public(nil) is nil.
func Public(err error) error {
	if err == nil {
		return nil
	}
	return public{err}
}

type public struct{ cause error }

func (p public) Error() string { return LibraryText(p.cause) }

// Is and As take the place of Unwrap, which would let a class further down the chain match too.
func (p public) Is(target error) bool {
	classes := []error{Evidence: ErrEvidence, Usage: ErrUsage, Unfinished: ErrUnfinished}
	if slices.Contains(classes, target) {
		return target == classes[ClassOf(p.cause)]
	}
	return errors.Is(p.cause, target)
}

func (p public) As(target any) bool { return errors.As(p.cause, target) }

// Wording is an argument of a message that reads differently in the command and in a library,
// whose callers have no flags to set. Pass it to Errorf or its variants with the verb %s.
type Wording struct{ Command, Library string }

func (w Wording) String() string { return w.Command }

// Flag names a setting: "--window" in the command, and "window" in a library.
func Flag(name string) Wording { return Wording{"--" + name, name} }

// CommandOnly is advice that a library leaves out.
func CommandOnly(advice string) Wording { return Wording{Command: advice} }

// worded is an error with a second message, for libraries.
type worded struct {
	error
	library string
}

func (w worded) Unwrap() error { return w.error }

// Errorf is fmt.Errorf for a message whose arguments may include a Wording.
func Errorf(format string, args ...any) error {
	libraryArgs := slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Wording:
			libraryArgs[i] = arg.Library
		case error:
			libraryArgs[i] = public{arg}
		}
	}
	return worded{fmt.Errorf(format, args...), fmt.Errorf(format, libraryArgs...).Error()}
}

// LibraryText returns err's message with the library's side of every Wording in its chain.
func LibraryText(err error) string {
	var causes []error
	switch err := err.(type) { //nolint:errorlint // This function walks the chain itself.
	case worded:
		return err.library
	case interface{ Unwrap() error }:
		causes = []error{err.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = err.Unwrap()
	}
	message := err.Error()
	for _, cause := range causes {
		if cause != nil {
			message = strings.ReplaceAll(message, cause.Error(), LibraryText(cause))
		}
	}
	return message
}
