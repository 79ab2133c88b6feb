package keyfile

import (
	"encoding/base64"
	"slices"
	"strings"
)

// keyLine is what a line in the signed-note format claims to be: [PRIVATE+KEY+]name+id+base64(type, key).
type keyLine struct {
	private bool
	name    string
	kind    byte
	key     []byte
}

// parseLine checks neither the id nor the key. It returns the zero keyLine for text of another form.
func parseLine(text string) keyLine {
	text, private := strings.CutPrefix(text, privatePrefix)
	parts := strings.SplitN(text, "+", 3)
	if len(parts) != 3 {
		return keyLine{}
	}
	typed, err := base64.StdEncoding.DecodeString(parts[2])
	if err != nil || len(typed) == 0 {
		return keyLine{}
	}
	return keyLine{private, parts[0], typed[0], typed[1:]}
}

// holdsKind reports whether any line of text is a key of that type.
func holdsKind(text string, kind byte) bool {
	return slices.ContainsFunc(strings.Fields(text), func(line string) bool { return parseLine(line).kind == kind })
}

// holdsSecret reports whether text has a private key, as a signed-note line or in PEM.
func holdsSecret(text string) bool {
	return strings.Contains(text, privatePrefix) || strings.Contains(text, "PRIVATE KEY-----")
}
