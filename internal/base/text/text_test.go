package text

import (
	"strings"
	"testing"
)

func TestUsersTextStaysText(t *testing.T) {
	for in, want := range map[string]string{"Schönefeld": "Schönefeld", "a\nb": `"a\nb"`, "\x1b[2J": `"\x1b[2J"`, "\xff": `"\xff"`, "\u202eabc": `"\u202eabc"`} {
		if got := Safe(in); got != want {
			t.Errorf("Safe(%q) = %s, want %s", in, got, want)
		}
	}
}

func TestSafeWriterKeepsCharactersThatSpanWrites(t *testing.T) {
	var got strings.Builder
	w := &SafeWriter{To: &got}
	for _, b := range []byte("€\u009b😀\n") {
		if _, err := w.Write([]byte{b}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil || got.String() != "€\\u009b😀\n" {
		t.Errorf("got %q, %v", &got, err)
	}
}

func TestCount(t *testing.T) {
	if got := Count(1, "entry") + ", " + Count(2, "entry") + ", " + Count(13200, "window"); got != "1 entry, 2 entries, 13,200 windows" {
		t.Error(got)
	}
}
