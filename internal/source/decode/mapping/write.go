package mapping

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/record"
)

var (
	errNotFinite = errors.New("the mapping gave a number that is infinite or not a number")
	errNotUTF8   = errors.New("the mapping gave a string that is not UTF-8; @base64 can encode it")
)

// writer writes outputs as JSON, with sorted keys. It fails where gojq's would write another value
// in silence, and it stops as soon as an output is too long.
type writer struct {
	out     []byte
	room    int
	members []member // of the objects that are open
}

type member struct {
	key   string
	value any
}

func (w *writer) write(v any, room int) ([]byte, error) {
	w.out, w.room = w.out[:0], room
	err := w.value(v, 1)
	return w.out, err
}

func (w *writer) value(v any, depth int) (err error) {
	switch v := v.(type) {
	case nil:
		w.out = append(w.out, "null"...)
	case bool:
		w.out = strconv.AppendBool(w.out, v)
	case json.Number:
		w.out = append(w.out, v...)
	case int:
		w.out = strconv.AppendInt(w.out, int64(v), 10)
	case *big.Int:
		w.out = v.Append(w.out, 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return errNotFinite
		}
		w.out = jsontext.AppendFloat(w.out, v, 64)
	case string:
		err = w.string(v)
	case []any:
		err = w.array(v, depth)
	case map[string]any:
		err = w.object(v, depth)
	default:
		return fmt.Errorf("%w: it gave a %T", errPanic, v)
	}
	if err == nil && len(w.out) > w.room {
		return errOutput
	}
	return err
}

func (w *writer) string(s string) (err error) {
	if len(w.out)+len(s) > w.room {
		return errOutput
	}
	if isVerbatim(s) {
		w.out = append(append(append(w.out, '"'), s...), '"')
	} else if w.out, err = jsontext.AppendQuote(w.out, s); err != nil {
		return errNotUTF8
	}
	return nil
}

func isVerbatim(s string) bool {
	for i := range len(s) {
		if !verbatim[s[i]] {
			return false
		}
	}
	return true
}

func (w *writer) array(elements []any, depth int) error {
	if depth > record.MaxDepth {
		return errOutputDepth
	}
	w.out = append(w.out, '[')
	for i, element := range elements {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if err := w.value(element, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, ']')
	return nil
}

func (w *writer) object(object map[string]any, depth int) error {
	if depth > record.MaxDepth {
		return errOutputDepth
	}
	first := len(w.members)
	defer func() { w.members = slices.Delete(w.members, first, len(w.members)) }()
	for key, value := range object {
		w.members = append(w.members, member{key, value})
	}
	members := w.members[first:]
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	w.out = append(w.out, '{')
	for i, m := range members {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if err := w.string(m.key); err != nil {
			return err
		}
		w.out = append(w.out, ':')
		if err := w.value(m.value, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}
