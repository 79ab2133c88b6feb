package multichain

import "bytes"

// withoutJSONData replaces the JSON data of each stream item in a reply with null. epochseal
// publishes only text, and a node may list a stranger's JSON in a form that is not JSON: it shows
// 1e999 as infe+-2147483648. Strings and brackets are still well formed, so the data's end can be
// found. A reply that is cut short stays invalid.
func withoutJSONData(reply []byte) []byte {
	const member = `"data":`
	var kept []byte
	for len(reply) > 0 {
		length := tokenLength(reply)
		if bytes.HasPrefix(reply, []byte(member+`{"json":`)) {
			kept, length = append(kept, member+"null"...), len(member)+objectLength(reply[len(member):])
		} else {
			kept = append(kept, reply[:length]...)
		}
		reply = reply[length:]
	}
	return kept
}

// tokenLength returns the length of the string that starts text, or else 1.
func tokenLength(text []byte) int {
	if text[0] != '"' {
		return 1
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

// objectLength returns the length of the object that starts text, by matching its braces.
func objectLength(text []byte) int {
	for i, depth := 0, 0; i < len(text); i += tokenLength(text[i:]) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
