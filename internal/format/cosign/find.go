package cosign

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

const (
	maxLines      = 256
	maxLinesBytes = 1 << 20
	// lastSecond ends the year 9999. RFC 3339, and so JSON, cannot hold a later time.
	lastSecond = 253402300799
	// keyIDBytes start a signature, and lie within its first keyIDDigits of base64.
	keyIDBytes, keyIDDigits = 4, 8
)

var (
	// ErrAbsent means that no line has the key's name and ID.
	ErrAbsent = errors.New("there is no cosignature by this key")
	// ErrForged means that a line has the key's name and ID but does not hold, or that there are
	// too many lines to check.
	ErrForged = errors.New("the cosignature does not hold")
)

// Find verifies the key's cosignature over a checkpoint's text, and returns its line and its time
// in UTC. The text and every line, including the one returned, end in a newline. Lines of other
// keys are ignored. If the key has several lines, all must hold, and the earliest is returned.
func (k Key) Find(text, lines string) (line string, at time.Time, err error) {
	verifier, err := newVerifier(k.Public)
	if err != nil {
		return "", time.Time{}, err
	}
	if len(lines) > maxLinesBytes || strings.Count(lines, "\n") > maxLines {
		return "", time.Time{}, fmt.Errorf("%w: there are more than %d signature lines or %d bytes", ErrForged, maxLines, maxLinesBytes)
	}
	for candidate := range strings.Lines(lines) {
		encoded, named := strings.CutPrefix(candidate, "— "+verifier.Name()+" ")
		if !named || !hasKeyID(encoded, verifier.KeyHash()) {
			continue
		}
		signed, err := verify(verifier, text, encoded)
		if err != nil {
			return "", time.Time{}, err
		}
		if line == "" || signed.Before(at) {
			line, at = candidate, signed
		}
	}
	if line == "" {
		return "", time.Time{}, ErrAbsent
	}
	return line, at, nil
}

// hasKeyID reads only the start of a signature, so that a damaged line is still known as the key's.
func hasKeyID(encoded string, id uint32) bool {
	start, err := base64.StdEncoding.DecodeString(encoded[:min(len(encoded), keyIDDigits)])
	return err == nil && len(start) >= keyIDBytes && binary.BigEndian.Uint32(start) == id
}

func verify(verifier note.Verifier, text, encoded string) (time.Time, error) {
	encoded, whole := strings.CutSuffix(encoded, "\n")
	raw, canonical := decode(encoded)
	if !whole || !canonical {
		return time.Time{}, fmt.Errorf("%w: its line is not canonical base64 followed by a newline", ErrForged)
	}
	signature := raw[keyIDBytes:]
	if !verifier.Verify([]byte(text), signature) {
		return time.Time{}, fmt.Errorf("%w: it was changed, or is for another head", ErrForged)
	}
	seconds := binary.BigEndian.Uint64(signature)
	if seconds == 0 || seconds > lastSecond {
		return time.Time{}, fmt.Errorf("%w: its time, %d seconds after 1970, is impossible", ErrForged, seconds)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}
