package witness

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	maxProofHashes = 63
	maxNoteBytes   = 128 << 10
)

// request is one add-checkpoint call.
type request struct {
	body         []byte
	text, origin string
	old, size    int64
}

func newRequest(old int64, proof []tlog.Hash, note string) (request, error) {
	r := request{old: old, text: note[:strings.LastIndex(note, "\n\n")+1]}
	lines := strings.SplitN(r.text, "\n", 4)
	if len(note) > maxNoteBytes || len(lines) < 4 || !strings.HasPrefix(note[len(r.text):], "\n— ") || !strings.HasSuffix(note, "\n") {
		return request{}, fault.Usagef("a witness takes a signed checkpoint of at most %d bytes; give its text, an empty line and its signature lines", maxNoteBytes)
	}
	size, err := strconv.ParseUint(lines[1], 10, 63)
	if err != nil {
		return request{}, fault.Usagef("the second line of the note is not a size; give a signed checkpoint")
	}
	r.origin, r.size = lines[0], int64(size)
	if old < 0 || old > r.size {
		return request{}, fault.Usagef("a head of size %d cannot extend one of size %d; give an old size from 0 to %[1]d", r.size, old)
	}
	if len(proof) > maxProofHashes {
		return request{}, fault.Usagef("the proof has %d hashes; a witness takes at most %d", len(proof), maxProofHashes)
	}
	// A witness would answer such a proof as it answers a fork.
	if len(proof) > 0 && (old == 0 || old == r.size) {
		return request{}, fault.Usagef("going from size %d to size %d takes no proof; leave it out", old, r.size)
	}
	r.body = fmt.Appendf(nil, "old %d\n", old)
	for _, hash := range proof {
		r.body = fmt.Appendf(r.body, "%s\n", hash)
	}
	r.body = fmt.Appendf(r.body, "\n%s", note)
	return r, nil
}
