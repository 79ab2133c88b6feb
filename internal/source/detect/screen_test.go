package detect

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/doubt"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestShapeHashIsThatOfTheMaskedText(t *testing.T) {
	masked := func(text []byte) string {
		shape := slices.Clone(text)
		for i, c := range text {
			switch {
			case c == '9' && i > 0 && text[i-1] == '9':
				shape[i] = '1'
			case c >= '0' && c <= '9':
				shape[i] = '0'
			default:
				shape[i] = 'x'
			}
		}
		return string(shape)
	}
	testenv.Check(t, func(t *rapid.T) {
		letter := rapid.SampledFrom([]byte("999980/:a\""))
		a := rapid.SliceOfN(letter, rapid.IntRange(1, 80).Draw(t, "least length"), 100).Draw(t, "text")
		b := slices.Clone(a)
		b[rapid.IntRange(0, len(a)-1).Draw(t, "at")] = letter.Draw(t, "other")
		if (shapeHash(a) == shapeHash(b)) != (masked(a) == masked(b)) {
			t.Fatalf("%q and %q", a, b)
		}
	})
}

func TestTheScreenChangesNoDoubt(t *testing.T) {
	const n = 1200
	plain := func(i int, rest string) string {
		return fmt.Sprintf(`{"station":"a","time":%s,"no":%d,%s}`, minute(i), i, rest)
	}
	usual := func(i int) string { return plain(i, fmt.Sprintf(`"v":%d.%d`, 10+i%7, i%8)) }
	for name, fault := range map[string]func(i, at int) string{
		"none":     func(i, _ int) string { return usual(i) },
		"a marker": func(i, at int) string { return []string{usual(i), plain(i, `"v":99.0`)}[btoi(i == at)] },
		"a stray":  func(i, at int) string { return []string{usual(i), plain(i, `"v":5000.0`)}[btoi(i == at || i == at+40)] },
		"a field":  func(i, at int) string { return []string{usual(i), plain(i, `"wet":1`)}[btoi(i == at)] },
		"rejects":  func(i, at int) string { return []string{usual(i), `{"station":"a","v":1}`}[btoi(i > at)] },
		"clashes": func(i, at int) string {
			return []string{usual(i), plain(i/4, fmt.Sprint(`"v":`, 10+i%4, ".5"))}[btoi(i > at/4)]
		},
	} {
		for _, at := range []int{333, 901} {
			var verdicts []string
			for _, head := range []uint64{100, math.MaxInt64} {
				trial := NewTrial(Proposal{Profile: profile.Default()})
				trial.screen.head, trial.screen.block = head, 4
				for i := range n {
					if text := []byte(fault(i, at)); trial.Wants(text) {
						trial.Add(0, text, "")
					}
				}
				verdict := fmt.Sprint(trial.Aggregated(), trial.read)
				for _, d := range trial.Doubts() {
					verdict += fmt.Sprint(d.Sign, d.Ways)
				}
				if verdicts = append(verdicts, verdict); trial.screen.skipped != (head < n) {
					t.Errorf("%s: the screen passed over records: %v", name, trial.screen.skipped)
				}
			}
			if verdicts[0] != verdicts[1] {
				t.Errorf("%s at %d: %s with the screen, and %s without", name, at, verdicts[0], verdicts[1])
			}
		}
	}
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func BenchmarkShapeHash(b *testing.B) {
	text := []byte(`{"time":"2024-01-01T00:00:07+01:00","station":"ws-10001","temperature":-3.5,"humidity":57,"pressure":1003.2,"windSpeed":7.1,"direction":213,"state":"ok"}`)
	for b.Loop() {
		shapeHash(text)
	}
}

func TestASeriesThatBeginsAfterTheHeadIsSeen(t *testing.T) {
	testenv.Slow(t)
	trial := NewTrial(Proposal{Profile: profile.Default()})
	for probe, records := range []int{headRecords + 1000, 9000} {
		for i := range records {
			if text := fmt.Appendf(nil, `{"station":"a","time":%s,"probe":"p%d","v":%d}`, minute(i), probe, i%7); trial.Wants(text) {
				trial.Add(0, text, "")
			}
		}
	}
	if doubts := trial.Doubts(); len(doubts) != 1 || doubts[0].Sign != doubt.Series || !trial.screen.skipped {
		t.Errorf("got %v", doubts)
	}
}
