// Package witness asks a C2SP witness to cosign a checkpoint.
package witness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/policy"
	"github.com/epochseal/epochseal/internal/ledger/attest/endpoint"
)

// maxAnswerBytes leaves room for 16 post-quantum signatures.
const maxAnswerBytes = 128 << 10

var (
	// ErrInconsistent means that the checkpoint does not extend the one that the witness holds:
	// the log has forked, or the proof is wrong.
	ErrInconsistent = errors.New("the head is not consistent with the one that the witness has cosigned")
	// ErrUnknownLog means that the witness does not know the origin, or the key that signed.
	ErrUnknownLog = errors.New("the witness does not know this log or its key")
)

// ConflictError means that the witness holds a checkpoint of another size than the caller gave.
// The witness does not sign this answer.
type ConflictError struct {
	// Size is that of the last checkpoint that the witness cosigned, or 0.
	Size int64
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the last head that the witness cosigned has size %d", e.Size)
}

// CheckURL reports whether Add can use the witness's URL. Its errors are of the class fault.Usage.
func CheckURL(w policy.Witness) error {
	_, err := submission(w)
	return err
}

func submission(w policy.Witness) (endpoint.Endpoint, error) {
	if w.URL == "" {
		return endpoint.Endpoint{}, fault.Usagef("witness %s has no URL; add it to the witness's line in the policy", text.Safe(w.Name))
	}
	prefix, err := endpoint.Parse(w.URL)
	if err != nil {
		return endpoint.Endpoint{}, fmt.Errorf("witness %s: %w", text.Safe(w.Name), err)
	}
	return prefix.Join("add-checkpoint"), nil
}

// Add submits a signed checkpoint once, with the proof that it extends the witness's checkpoint of
// size old. It returns the witness's verified cosignature line, which ends in a newline.
//
// An error is a *ConflictError, ErrInconsistent, ErrUnknownLog, a fault.Usage for arguments that
// cannot be sent, or else an outage.
//
// With old equal to the checkpoint's size and no proof, Add only asks: a line means that the witness
// holds this very checkpoint, ErrInconsistent that it holds another of this size, and a
// *ConflictError gives the size that it holds. But some witnesses take their first checkpoint of a
// log whatever old says.
func Add(ctx context.Context, w policy.Witness, old int64, proof []tlog.Hash, note string) (line string, err error) {
	to, err := submission(w)
	if err != nil {
		return "", err
	}
	r, err := newRequest(old, proof, note)
	if err != nil {
		return "", err
	}
	answer, err := to.Post(ctx, "text/plain; charset=utf-8", r.body, maxAnswerBytes)
	if err == nil {
		line, err = interpret(w, r, answer, to.Describe(answer))
	}
	if err != nil {
		return "", fmt.Errorf("witness %s at %s: %w", text.Safe(w.Name), to, err)
	}
	return line, nil
}

func interpret(w policy.Witness, r request, answer endpoint.Answer, said string) (string, error) {
	switch answer.Status {
	case http.StatusOK:
		line, _, err := w.Key.Find(r.text, string(answer.Body))
		if err != nil {
			return "", fmt.Errorf("its answer is of no use, because %w; check the witness's key and URL in the policy", err)
		}
		return line, nil
	case http.StatusConflict:
		return "", conflict(r, string(answer.Body), said)
	case http.StatusUnprocessableEntity:
		return "", fmt.Errorf("%w (%s)", ErrInconsistent, said)
	case http.StatusNotFound, http.StatusForbidden:
		return "", fmt.Errorf("%w (%s)", ErrUnknownLog, said)
	}
	return "", fmt.Errorf("it answered %s", said)
}

func conflict(r request, body, said string) error {
	size, err := strconv.ParseUint(strings.TrimSuffix(body, "\n"), 10, 63)
	switch {
	case err == nil && int64(size) != r.old:
		return &ConflictError{Size: int64(size)}
	case r.old == r.size && (err == nil || body == ""):
		// Version 1.0.0 of the protocol answers another root of the same size with 409, not 422.
		return fmt.Errorf("%w (%s)", ErrInconsistent, said)
	case err == nil:
		// Sending again with this size would change nothing, so it must not be a ConflictError.
		return fmt.Errorf("it reported a conflict, although it holds the size that was sent, %d", size)
	}
	return fmt.Errorf("it reported a conflict without a size (%s)", said)
}
