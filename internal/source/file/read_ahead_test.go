package file

import (
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestReadAheadMatchesReadingInTurn(t *testing.T) {
	errRead, errUse := errors.New("read"), errors.New("use")
	testenv.Check(t, func(t *rapid.T) {
		parts, usable := rapid.IntRange(0, 8).Draw(t, "parts"), rapid.IntRange(1, 9).Draw(t, "the part that fails")
		end := rapid.SampledFrom([]error{io.EOF, errRead}).Draw(t, "end")
		var buffers [2]int
		read, used := 0, 0
		err := readAhead(func(turn int) (*int, error) {
			if read++; read > parts {
				return nil, end
			}
			buffers[turn] = read
			return &buffers[turn], nil
		}, func(part *int) error {
			if used++; *part != used {
				t.Fatalf("part %d came as number %d", *part, used)
			}
			if used == usable {
				return errUse
			}
			return nil
		})
		want := exceptEOF(end)
		if usable <= parts {
			want = errUse
		}
		if !errors.Is(err, want) || used != min(parts, usable) || read > parts+1 {
			t.Fatalf("%d parts were read and %d used, and the error is %v, not %v", read, used, err, want)
		}
	})
}
