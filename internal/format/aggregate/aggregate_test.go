package aggregate

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

func sumUp(missing []string, values ...string) string {
	a := New([]string{"v"}, missing)
	a.Add([][]byte{[]byte("1e+30")})
	a.Add([][]byte{[]byte("5")})
	a.Reset()
	for _, value := range values {
		a.Add([][]byte{append(make([]byte, 0, shortBytes), value...)})
	}
	return string(a.Append(nil))
}

func result(count int, most, mean, least, sum string) string {
	return fmt.Sprintf(`{"v":{"count":%d,"max":%q,"mean":%q,"min":%q,"sum":%q}}`, count, most, mean, least, sum)
}

const nothing = `{"v":{"count":0}}`

func TestResults(t *testing.T) {
	forty, nines := strings.Repeat("1", 40), strings.Repeat("9", 18)
	for _, test := range []struct{ values, missing, want string }{
		{`0.1 0.2 "0.70"`, ``, result(3, "0.7", "0.333333", "0.1", "1")},
		{`"-0.0" "007"`, ``, result(2, "7", "3.5", "0", "7")},
		{`0.0000025`, ``, result(1, "0.0000025", "0.000002", "0.0000025", "0.0000025")},
		{`-0.0000035`, ``, result(1, "-0.0000035", "-0.000004", "-0.0000035", "-0.0000035")},
		{`-0.000001 0`, ``, result(2, "0", "0", "-0.000001", "-0.000001")},
		{`0.9999995`, ``, result(1, "0.9999995", "1", "0.9999995", "0.9999995")},
		{`"0.000001000000000001" 0`, ``, result(2, "0.000001000000000001", "0.000001", "0", "0.000001000000000001")},
		{`-5e-7`, ``, result(1, "-0.0000005", "0", "-0.0000005", "-0.0000005")},
		{`1e+21 1`, ``, result(2, "1000000000000000000000", "500000000000000000000.5", "1", "1000000000000000000001")},
		{strings.Repeat(`"`+nines+`" `, 100), ``, result(100, nines, nines, nines, nines+"00")},
		{`"` + forty + `" "1` + forty + `"`, ``, result(1, forty, forty, forty, forty)},
		{`null true false [] {} "" "-" "1." ".5" "+1" "1e3" "1,5" "1\n" "NaN"`, ``, nothing},
		{`-999 "-999.000" "-0999" "-999.0000000000000000000000" 1e+30 0`, `-9.99e2 1E30 -0.0 NaN`, nothing},
		{`1 0.5`, `1/2 0x1 n/a 1e999999999`, result(2, "1", "0.75", "0.5", "1.5")},
	} {
		if got := sumUp(strings.Fields(test.missing), strings.Fields(test.values)...); got != test.want {
			t.Errorf("%.60s without %s\n gave %s\n want %s", test.values, test.missing, got, test.want)
		}
	}
}

func TestFieldsAreInUTF16Order(t *testing.T) {
	a := New([]string{`a\.b`, "\ue000", "😀"}, nil)
	a.Add([][]byte{nil, nil, []byte("2")})
	want := `{"a\\.b":{"count":0},"😀":{"count":1,"max":"2","mean":"2","min":"2","sum":"2"},"` + "\ue000" + `":{"count":0}}`
	if got := string(a.Append(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := string(New(nil, nil).Append(nil)); got != "{}" {
		t.Errorf("without fields, got %s", got)
	}
}

var decimalString = regexp.MustCompile(`^"-?[0-9]+(\.[0-9]+)?"$`)

// referenceResult is the reference implementation, with math/big. It uses -999 as the marker.
func referenceResult(values []string) string {
	var numbers []*big.Rat
	sum := new(big.Rat)
	for _, value := range values {
		if value[0] == '"' && (!decimalString.MatchString(value) || len(value) > 42) {
			continue
		}
		if n, _ := new(big.Rat).SetString(strings.Trim(value, `"`)); n.Cmp(big.NewRat(-999, 1)) != 0 {
			numbers = append(numbers, n)
			sum.Add(sum, n)
		}
	}
	if len(numbers) == 0 {
		return nothing
	}
	// FloatString rounds a half away from zero, so an odd result of a tie is one step too far out.
	exact := new(big.Rat).Quo(sum, big.NewRat(int64(len(numbers)), 1))
	rounded := exact.FloatString(6)
	mean, _ := new(big.Rat).SetString(rounded)
	step := big.NewRat(int64(exact.Sign()), 1e6)
	if off := new(big.Rat).Sub(mean, exact); off.Add(off, off).Cmp(step) == 0 && rounded[len(rounded)-1]%2 == 1 {
		mean.Sub(mean, step)
	}
	plain := func(n *big.Rat) string { return strings.TrimSuffix(strings.TrimRight(n.FloatString(150), "0"), ".") }
	return result(len(numbers), plain(slices.MaxFunc(numbers, (*big.Rat).Cmp)), plain(mean), plain(slices.MinFunc(numbers, (*big.Rat).Cmp)), plain(sum))
}

func TestMatchesReference(t *testing.T) {
	kinds := []*rapid.Generator[string]{
		rapid.StringMatching(`-?[0-9]{1,2}(\.[0-9]{1,2})?|-999`),
		rapid.StringMatching(`-?0\.00000[0-9]5?`),
		rapid.StringMatching(`-?[0-9]{1,18}\.[0-9]{1,18}`),
		rapid.StringMatching(`9[0-9]{17}`),
		rapid.StringMatching(`-9[0-9]{17}\.9`),
		rapid.StringMatching(`"-?[0-9]{0,25}\.?[0-9]{0,25}"|-?[1-9](\.[0-9]{1,16})?e[-+][0-9]{2}`),
	}
	testenv.Check(t, func(t *rapid.T) {
		for _, kind := range append(kinds, rapid.OneOf(kinds...)) {
			values := rapid.SliceOfN(kind, 0, 40).Draw(t, "values")
			if got, want := sumUp([]string{"-999"}, values...), referenceResult(values); got != want {
				t.Fatalf("%s\n gave %s\n want %s", values, got, want)
			}
		}
	})
}

func TestShortNumbersAreReadAsInFixedPoint(t *testing.T) {
	texts := rapid.OneOf(rapid.StringMatching(`-?[0-9]{1,8}(\.[0-9]{1,6})?`), rapid.StringMatching(`[-09./:e"\x{80}\x{ff}\x00]{0,6}`))
	testenv.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(texts, 50, 50).Draw(t, "texts") {
			line := append([]byte(text), rapid.SliceOfN(rapid.Byte(), shortBytes, shortBytes).Draw(t, "rest of the line")...)
			want, isNumber := parseFixed([]byte(text))
			if got, ok := parseShort(line[:len(text)]); ok != (isNumber && len(text) <= shortBytes) || ok && fixedOf(got) != want {
				t.Fatalf("%q gave %d, %t; want %v", text, got, ok, want)
			}
		}
	})
}

func TestRecentNumbersChangeNoResult(t *testing.T) {
	fast, plain := New([]string{"v"}, []string{"-9.9"}), New([]string{"v"}, []string{"-9.9"})
	random := rand.New(rand.NewPCG(1, 2))
	for window := range 2000 {
		for range 50 {
			// These are several times as many numbers as there are places, and other digits follow each.
			text := strconv.AppendFloat([]byte("12345678")[:0], float64(random.IntN(20_000)-10_000)/[]float64{1, 10, 100}[random.IntN(3)], 'f', -1, 64)
			fast.Add([][]byte{text})
			plain.Add([][]byte{slices.Clip(text)})
		}
		if got, want := fast.Append(nil), plain.Append(nil); !bytes.Equal(got, want) {
			t.Fatalf("window %d gave %s, want %s", window, got, want)
		}
		fast.Reset()
		plain.Reset()
	}
}

func TestShortNumbersDoNotOverflow(t *testing.T) {
	if got, want := sumUp(nil, slices.Repeat([]string{"99999999"}, 200_000)...), result(200_000, "99999999", "99999999", "99999999", "19999999800000"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzMatchesReference(f *testing.F) {
	f.Add("1.5 -0.0000025 -999.0 x 999999999999999999.999999999999999999", uint8(9))
	f.Fuzz(func(t *testing.T, text string, repeats uint8) {
		var values []string
		for word := range strings.FieldsSeq(text) {
			values = append(values, `"`+word+`"`)
		}
		values = slices.Repeat(values, int(repeats%16))
		if got, want := sumUp([]string{"-999"}, values...), referenceResult(values); got != want {
			t.Fatalf("%s\n gave %s\n want %s", values, got, want)
		}
	})
}

func TestUsualValuesAllocateNothing(t *testing.T) {
	a, out := New([]string{"a", "b", "c", "d"}, []string{"-999"}), make([]byte, 0, 1000)
	values := [][]byte{[]byte("21.299999999999997"), []byte(`"-3.5"`), []byte("-999"), []byte("null")}
	if n := testing.AllocsPerRun(10, func() { a.Add(values); a.Append(out); a.Reset() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkAdd(b *testing.B) {
	a, values := New([]string{"v"}, []string{"-999"}), [][]byte{[]byte("-12.3")}
	varied := make([][]byte, 1<<16)
	for i, random := 0, rand.New(rand.NewPCG(1, 2)); i < len(varied); i++ {
		varied[i] = strconv.AppendFloat(make([]byte, 0, shortBytes), float64(random.IntN(500)-150)/10, 'f', -1, 64)
	}
	b.Run("short", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			a.Add(varied[i%len(varied):][:1])
		}
	})
	b.Run("fixed", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			a.Add([][]byte{slices.Clip(varied[i%len(varied)])})
		}
	})
	b.Run("big", func(b *testing.B) {
		for b.Loop() {
			n, _ := a.values.readLarge(values[0])
			a.fields[0].large.merge(exactTotals{1, n.large, n.large, n.large})
		}
	})
}
