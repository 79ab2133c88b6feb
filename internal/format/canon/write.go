package canon

import "github.com/go-json-experiment/json/jsontext"

// appendTo appends the canonical text of n. It reports false if a number is out of range.
func (n *node) appendTo(dst []byte) ([]byte, bool) { return n.appendWith(dst, (*node).appendScalar) }

// appendWith appends n. It writes objects and arrays itself, and calls appendScalar for the rest.
func (n *node) appendWith(dst []byte, appendScalar func(*node, []byte) ([]byte, bool)) ([]byte, bool) {
	brackets := "{}"
	if n.kind == kindArray {
		brackets = "[]"
	} else if n.kind != kindObject {
		return appendScalar(n, dst)
	}
	dst = append(dst, brackets[0])
	for i := range n.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.kind == kindObject {
			dst = append(appendString(dst, n.children[i].key), ':')
		}
		var ok bool
		if dst, ok = n.children[i].appendWith(dst, appendScalar); !ok {
			return dst, false
		}
	}
	return append(dst, brackets[1]), true
}

func (n *node) appendScalar(dst []byte) ([]byte, bool) {
	switch n.kind {
	case kindString:
		return appendString(dst, n.text), true
	case kindNumber:
		return appendNumber(dst, n.text)
	}
	return append(dst, n.text...), true
}

func appendString(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // This fails only for invalid UTF-8, which is rejected earlier.
	return dst
}
