package policy

import (
	"encoding/base64"
	"errors"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

const (
	typeLog      = 0x01
	typeCosigner = 0x04
	idDigits     = 8
)

// splitKey returns the parts of a verifier key. raw starts with the type, and is nil unless the
// base64 is canonical.
func splitKey(vkey string) (name, id string, raw []byte) {
	name, rest, _ := strings.Cut(vkey, "+")
	id, encoded, _ := strings.Cut(rest, "+")
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || base64.StdEncoding.EncodeToString(raw) != encoded {
		raw = nil
	}
	return name, id, raw
}

// checkLogKey checks an Ed25519 key in full. Of other types it checks only the form, so that one
// policy can also serve the logs of other programs.
func checkLogKey(vkey string) error {
	if strings.HasPrefix(vkey, "PRIVATE+KEY+") {
		return errors.New("this is a private key; keep it secret, and give its public key")
	}
	name, id, raw := splitKey(vkey)
	if name == "" || len(id) != idDigits || strings.Trim(id, "0123456789abcdef") != "" || len(raw) < 2 {
		return errors.New("the key does not have the form name+ID+base64; copy the log's whole verifier key")
	}
	switch raw[0] {
	case typeCosigner:
		return errors.New("the key has type 0x04, which cosigns; put it on a witness line, or give the log's own key")
	case typeLog:
		if _, err := note.NewVerifier(vkey); err != nil {
			return errors.New("the key's name, ID and bytes do not fit together; copy the log's verifier key again, and do not rename it")
		}
	}
	return nil
}
