package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
)

// flaw is what is wrong with a payload. The zero flaw is nothing.
type flaw struct {
	kind  Kind
	cause string
}

func (f flaw) finding(log format.LogID, e *format.Entry) Finding {
	return Findingf(f.kind, log, "%s", f.cause).At(e).in(e.Payload.Path)
}

const notAsSealed = "the payload is not the one that was sealed"

// task is an entry whose payload is to be checked.
type task struct {
	*format.Entry
	previous *earlier // of an amendment
}

// checkPayload makes all checks on a payload. Package window's CheckMany is its fast twin.
func checkPayload(ctx context.Context, from opener, rules *window.Rules, t task) (flaw, error) {
	f, err := inspect(ctx, from, rules, t.Entry)
	if err != nil || f.kind != "" || t.previous == nil {
		return f, err
	}
	return contains(ctx, from, t.Entry, t.previous)
}

// inspect streams e's payload and compares it with e. Without rules it checks only the hash.
func inspect(ctx context.Context, from opener, rules *window.Rules, e *format.Entry) (flaw, error) {
	payload, err := openHashed(ctx, from, e.Payload)
	if errors.Is(err, fs.ErrNotExist) {
		return flaw{Missing, "the pack that holds the payload is gone"}, nil
	}
	if err != nil {
		return flaw{}, err
	}
	defer payload.Close()
	var cause string
	switch {
	case e.Window != nil && rules != nil:
		// Check hashes for itself, so the payload is read a second time only if it is faulty.
		summary, err := rules.Check(e.Window.Key, payload.ReadCloser)
		if violation, ok := errors.AsType[*window.Violation](err); ok {
			cause = violation.Error()
		} else if err != nil {
			return flaw{}, err
		} else if cause = differences(e, &summary); cause == "" {
			return flaw{}, nil
		}
		if payload, err = openHashed(ctx, from, e.Payload); err != nil {
			return flaw{}, err
		}
		defer payload.Close()
	case e.Rejects != nil:
		cause = checkRejects(e.Rejects, payload)
	}
	sum, err := payload.finish()
	switch {
	case err != nil:
		return flaw{}, err
	case payload.bytes == 0:
		return flaw{Missing, "the pack ends before the payload"}, nil
	case sum != e.Payload.SHA256 || payload.bytes != e.Payload.Bytes:
		return flaw{Altered, strings.TrimSuffix(notAsSealed+": "+cause, ": ")}, nil
	case cause != "":
		return flaw{Invalid, "the signed entry does not fit its payload: " + cause}, nil
	}
	return flaw{}, nil
}

// differences says where a checkpoint and what its payload gives differ, if they do.
func differences(e *format.Entry, got *window.Summary) string {
	switch w := e.Window; {
	case got.Content.Records != w.Records:
		return fmt.Sprintf("its record count is %d, not %d", got.Content.Records, w.Records)
	case !bytes.Equal(got.Content.Aggregates, w.Aggregates):
		return fmt.Sprintf("its aggregates are %s, not %s", got.Content.Aggregates, w.Aggregates)
	case got.Content.Root != w.Root:
		return fmt.Sprintf("its Merkle root is %x, not %x", got.Content.Root[:], w.Root[:])
	case got.Content.Conflicts != w.Conflicts:
		return fmt.Sprintf("its conflict count is %d, not %d", got.Content.Conflicts, w.Conflicts)
	case got.Payload.SHA256 != e.Payload.SHA256 || got.Payload.Bytes != e.Payload.Bytes:
		return "its hash or length differs"
	}
	return ""
}

// checkRejects says where a payload of rejects differs from its entry, if it does.
func checkRejects(want *format.Rejects, payload io.Reader) string {
	got := format.Rejects{Reasons: map[record.Reason]int64{}}
	lines := scanLines(payload, format.MaxRejectLineBytes)
	for lines.Scan() {
		line, ended := bytes.CutSuffix(lines.Bytes(), []byte("\n"))
		r, err := format.ParseReject(line)
		switch got.RecordCount++; {
		case err != nil || !ended:
			return fmt.Sprintf("line %d is not a reject", got.RecordCount)
		case got.RecordCount == 1:
			got.OffsetStart = r.Offset
		case r.Offset <= got.OffsetEnd:
			return fmt.Sprintf("line %d is out of order", got.RecordCount)
		}
		if want.Reasons[r.Reason] == 0 {
			return fmt.Sprintf("line %d has a reason that the entry does not count", got.RecordCount)
		}
		got.OffsetEnd = r.Offset
		got.Reasons[r.Reason]++
	}
	if lines.Err() != nil || got.RecordCount != want.RecordCount || got.OffsetStart != want.OffsetStart ||
		got.OffsetEnd != want.OffsetEnd || !maps.Equal(got.Reasons, want.Reasons) {
		return "its offsets, count or reasons differ"
	}
	return ""
}

// contains checks that e's payload has every record of previous. Both are sorted alike, so
// one pass does it. The flaw is of kind NotChecked if either is not as it was sealed.
func contains(ctx context.Context, from opener, e *format.Entry, previous *earlier) (flaw, error) {
	uncompared := flaw{NotChecked, "it cannot be compared with the revision before, which is damaged"}
	var payloads [2]*hashed
	for i, place := range []format.Payload{previous.Payload, e.Payload} {
		var err error
		if payloads[i], err = openHashed(ctx, from, place); errors.Is(err, fs.ErrNotExist) {
			return uncompared, nil
		} else if err != nil {
			return flaw{}, err
		}
		defer payloads[i].Close()
	}
	old, current := scanLines(payloads[0], record.MaxBytes), scanLines(payloads[1], record.MaxBytes)
	found, line := true, 0
	for ; found && old.Scan(); line++ {
		for found = false; !found && current.Scan(); {
			found = bytes.Equal(old.Bytes(), current.Bytes())
		}
	}
	oldSum, oldErr := payloads[0].finish()
	sum, err := payloads[1].finish()
	switch {
	case oldErr != nil || err != nil:
		return flaw{}, errors.Join(oldErr, err)
	case printOf(oldSum) != previous.print || sum != e.Payload.SHA256 || old.Err() != nil:
		return uncompared, nil
	case !found:
		return flaw{Invalid, fmt.Sprintf("it lacks the record in line %d of the revision before", line)}, nil
	}
	return flaw{}, nil
}
