package fault

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"
)

func TestPublicErrorsKeepTheirCauseAndLoseTheirFlags(t *testing.T) {
	inner := Usagef("%s is wrong: %w%s", Flag("window"), fs.ErrNotExist, CommandOnly("; try --help"))
	err := errors.Join(fmt.Errorf("first: %w, then", Evidencef("outer: %w", inner)), io.EOF)
	if want := "first: outer: --window is wrong: file does not exist; try --help, then\nEOF"; err.Error() != want {
		t.Errorf("the command's text is %q", err)
	}
	public := Public(err)
	if want := "first: outer: window is wrong: file does not exist, then\nEOF"; public.Error() != want {
		t.Errorf("the library's text is %q", public)
	}
	for target, want := range map[error]bool{ErrEvidence: true, ErrUsage: false, ErrUnfinished: false, fs.ErrNotExist: true, io.EOF: true} {
		if errors.Is(public, target) != want {
			t.Errorf("errors.Is(%v) is not %v", target, want)
		}
	}
}

func TestAnErrorWithoutAClassIsUnfinishedAndWorthARetry(t *testing.T) {
	if err := Public(io.EOF); !errors.Is(err, ErrUnfinished) || Permanent(err) || Public(nil) != nil {
		t.Errorf("got %v", err)
	}
}

// An error that was public once, such as one from opening an archive, may get another class later.
func TestOnlyTheOutermostClassMatches(t *testing.T) {
	if err := Public(Haltf("outer: %w", Public(Usagef("inner")))); errors.Is(err, ErrUsage) || !errors.Is(err, ErrUnfinished) {
		t.Errorf("got %v", err)
	}
}
