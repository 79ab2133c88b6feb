package textform

import (
	"bytes"
	"cmp"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	senmlVersion = 10
	// secondaryUnits is the feature of RFC 9100 that only allows more units.
	secondaryUnits = 16
	// maxResolvedBytes bounds a resolved pack, in which each record repeats its base name.
	maxResolvedBytes = 16 << 20
	// maxDecimalDigits bounds the text and the exponent of a number that is added.
	maxDecimalDigits = 400
)

// relativeBelow is the time in seconds, 2^28, below which a time counts from the present.
var relativeBelow = big.NewRat(1<<28, 1)

// entry is a record of a pack as it was sent.
type entry struct {
	BaseName  *string `json:"bn"`
	BaseUnit  *string `json:"bu"`
	BaseTime  decimal `json:"bt"`
	BaseValue decimal `json:"bv"`
	BaseSum   decimal `json:"bs"`
	Version   *int32  `json:"bver"`

	Name       string  `json:"n"`
	Unit       string  `json:"u"`
	Time       decimal `json:"t"`
	UpdateTime decimal `json:"ut"`
	Value      decimal `json:"v"`
	String     *string `json:"vs"`
	Bool       *bool   `json:"vb"`
	Data       *string `json:"vd"`
	Sum        decimal `json:"s"`

	Others map[string]jsontext.Value `json:",embed"`
}

// resolved is a record that needs no other.
type resolved struct {
	Base       string  `json:"base"`
	Name       string  `json:"n"`
	Time       *string `json:"t"`
	Unit       string  `json:"u,omitzero"`
	Value      decimal `json:"v,omitzero"`
	String     *string `json:"vs,omitzero"`
	Bool       *bool   `json:"vb,omitzero"`
	Data       *string `json:"vd,omitzero"`
	Sum        decimal `json:"s,omitzero"`
	UpdateTime decimal `json:"ut,omitzero"`

	Others map[string]jsontext.Value `json:",embed"`
}

// bases holds the base fields that are in force.
type bases struct {
	name, unit       string
	time, value, sum decimal
}

// SenML yields one value for a pack in the JSON of RFC 8428: the array of its resolved records.
// Relative times count from receivedMillis. If that is -1, they become null.
func SenML(message []byte, receivedMillis int64, yield func(value []byte)) record.Reason {
	if reason := checkText(message); reason != "" {
		return reason
	}
	d := jsontext.NewDecoder(bytes.NewReader(message))
	if !jsontext.Value(message).IsValid(jsontext.AllowDuplicateNames(true)) || d.PeekKind() != '[' {
		return record.NotDecodable
	}
	_, _ = d.ReadToken() // PeekKind has seen it.
	var base bases
	pack := []byte{'['}
	for d.PeekKind() != ']' {
		var e entry
		if d.PeekKind() != '{' {
			return record.NotDecodable
		}
		if err := json.UnmarshalDecode(d, &e); errors.Is(err, jsontext.ErrDuplicateName) {
			return record.DuplicateKey
		} else if err != nil || !e.understood() {
			return record.NotDecodable
		}
		base.update(&e)
		if e.onlyBases() {
			continue
		}
		text, reason := base.resolve(&e, receivedMillis)
		if reason != "" {
			return reason
		}
		if len(pack) > 1 {
			pack = append(pack, ',')
		}
		if pack = append(pack, text...); len(pack) >= maxResolvedBytes {
			return record.TooLarge
		}
	}
	yield(append(pack, ']'))
	return ""
}

// understood reports whether the record has a known version, and no label that a reader must know.
func (e *entry) understood() bool {
	for label := range e.Others {
		if strings.HasSuffix(label, "_") || label == "base" {
			return false
		}
	}
	return e.Version == nil || 0 < *e.Version && *e.Version <= senmlVersion || *e.Version == senmlVersion+secondaryUnits
}

func (e *entry) values() (n int) {
	for _, present := range []bool{e.Value != "", e.String != nil, e.Bool != nil, e.Data != nil} {
		if present {
			n++
		}
	}
	return n
}

func (e *entry) onlyBases() bool {
	return e.values() == 0 && e.Name == "" && e.Unit == "" && e.Time == "" && e.UpdateTime == "" && e.Sum == "" && len(e.Others) == 0
}

func (b *bases) update(e *entry) {
	b.name, b.unit = *cmp.Or(e.BaseName, &b.name), *cmp.Or(e.BaseUnit, &b.unit)
	b.time, b.value, b.sum = cmp.Or(e.BaseTime, b.time), cmp.Or(e.BaseValue, b.value), cmp.Or(e.BaseSum, b.sum)
}

func (b *bases) resolve(e *entry, receivedMillis int64) ([]byte, record.Reason) {
	r := resolved{
		Base: b.name, Name: b.name + e.Name, Unit: cmp.Or(e.Unit, b.unit), String: e.String, Bool: e.Bool, Data: e.Data,
		Sum: b.sum.plus(e.Sum), UpdateTime: e.UpdateTime, Others: e.Others,
	}
	if e.Value != "" {
		r.Value = b.value.plus(e.Value)
	}
	if r.Name == "" || e.values() > 1 || e.values() == 0 && r.Sum == "" {
		return nil, record.NotDecodable
	}
	var reason record.Reason
	if r.Time, reason = resolveTime(cmp.Or(b.time.plus(e.Time), "0"), receivedMillis); reason != "" {
		return nil, reason
	}
	text, err := json.Marshal(&r, json.Deterministic(true))
	if err != nil {
		return nil, record.NotDecodable
	}
	return text, ""
}

func resolveTime(seconds decimal, receivedMillis int64) (*string, record.Reason) {
	if value, _ := seconds.exact(); value.Cmp(relativeBelow) < 0 {
		if receivedMillis == -1 {
			return nil, ""
		}
		seconds = seconds.plus(decimal(big.NewRat(receivedMillis, 1000).FloatString(3)))
	}
	instant, reason := canon.ParseEpoch([]byte(seconds), "s")
	if reason != "" {
		return nil, reason
	}
	return new(string(canon.AppendTime(nil, instant))), ""
}

// decimal is the text of a JSON number, or empty if there is none.
type decimal string

var errDecimal = errors.New("not a number of a usable size")

// UnmarshalJSON accepts only a number, and only one that is cheap to add.
func (d *decimal) UnmarshalJSON(text []byte) error {
	*d = decimal(text)
	if e := d.exponent(); jsontext.Value(text).Kind() != '0' || len(text) > maxDecimalDigits || e < -maxDecimalDigits || e > maxDecimalDigits {
		return errDecimal
	}
	return nil
}

// MarshalJSON writes the number as it is.
func (d decimal) MarshalJSON() ([]byte, error) { return []byte(d), nil }

func (d decimal) exponent() int {
	i := strings.IndexAny(string(d), "eE")
	if i < 0 {
		return 0
	}
	n, _ := strconv.Atoi(string(d[i+1:])) // Too many digits give the largest int.
	return n
}

// exact returns d's value, and how many digits it has after the point when it is written out.
func (d decimal) exact() (value *big.Rat, places int) {
	value, _ = new(big.Rat).SetString(string(d))
	_, fraction, _ := bytes.Cut([]byte(d), []byte("."))
	digits, _ := cutDigits(fraction)
	return value, max(len(digits)-d.exponent(), 0)
}

// plus adds exactly. If one number is absent, the other keeps its text.
func (d decimal) plus(other decimal) decimal {
	if d == "" || other == "" {
		return d + other
	}
	a, aPlaces := d.exact()
	b, bPlaces := other.exact()
	return decimal(a.Add(a, b).FloatString(max(aPlaces, bPlaces)))
}
