package rules

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fingerprint"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
)

// Flaw is what is wrong with a payload. The zero Flaw means that the payload is right.
type Flaw struct {
	Kind  finding.Kind
	Cause string
}

// Finding returns the flaw as a finding about the entry e of log.
func (f Flaw) Finding(log format.LogID, e *format.Entry) finding.Finding {
	return finding.Newf(f.Kind, log, "%s", f.Cause).At(e).In(e.Payload.Path)
}

// NotAsSealed is the cause of a flaw in which the payload has another hash than its entry.
const NotAsSealed = "the payload is not the one that was sealed"

// Task is an entry whose payload is to be checked.
type Task struct {
	*format.Entry
	previous *earlier // nil unless the entry is an amendment
	// mapping is in force at a checkpoint's last offset. It is nil if that is not known.
	mapping *format.Mapping
}

// CheckPayload makes all checks on a task's payload. The fast path for many small windows is
// window.Rules.CheckMany, followed by Differences and CheckAmendment.
func CheckPayload(ctx context.Context, from Opener, rules *window.Rules, t Task) (Flaw, error) {
	f, err := Inspect(ctx, from, t.Rules(rules), t.Entry)
	if err != nil || f.Kind != "" {
		return f, err
	}
	return CheckAmendment(ctx, from, t)
}

// Inspect streams e's payload and compares it with e. Without rules it checks only the hash.
func Inspect(ctx context.Context, from Opener, rules *window.Rules, e *format.Entry) (Flaw, error) {
	payload, err := OpenHashed(ctx, from, e.Payload)
	if errors.Is(err, fs.ErrNotExist) {
		return Flaw{finding.Missing, "the pack that holds the payload is gone"}, nil
	}
	if err != nil {
		return Flaw{}, err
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
			return Flaw{}, err
		} else if cause = Differences(e, &summary); cause == "" {
			return Flaw{}, nil
		}
		if payload, err = OpenHashed(ctx, from, e.Payload); err != nil {
			return Flaw{}, err
		}
		defer payload.Close()
	case e.Rejects != nil:
		cause = checkRejects(e.Rejects, payload)
	}
	sum, err := payload.Finish()
	switch {
	case err != nil:
		return Flaw{}, err
	case payload.bytes == 0:
		return Flaw{finding.Missing, "the pack ends before the payload"}, nil
	case sum != e.Payload.SHA256 || payload.bytes != e.Payload.Bytes:
		return Flaw{finding.Altered, strings.TrimSuffix(NotAsSealed+": "+cause, ": ")}, nil
	case cause != "":
		return Flaw{finding.Invalid, "the signed entry does not fit its payload: " + cause}, nil
	}
	return Flaw{}, nil
}

// Differences says how the checkpoint e differs from the summary of its payload, or returns "".
func Differences(e *format.Entry, got *window.Summary) string {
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

// checkRejects says how a payload of rejects differs from its entry, or returns "".
func checkRejects(want *format.Rejects, payload io.Reader) string {
	got := format.Rejects{Reasons: map[record.Reason]int64{}}
	lines := scanLines(payload, format.MaxRejectLineBytes)
	for lines.Scan() {
		line, ended := bytes.CutSuffix(lines.Bytes(), []byte("\n"))
		r, err := format.ParseReject(line)
		got.RecordCount++
		switch {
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

// CheckAmendment checks that the task's payload has every record of the revision before, if there
// is one. Both are sorted alike, so one pass is enough. The flaw is of kind NotChecked if either
// payload is not as it was sealed.
func CheckAmendment(ctx context.Context, from Opener, t Task) (Flaw, error) {
	if t.previous == nil {
		return Flaw{}, nil
	}
	uncompared := Flaw{finding.NotChecked, "it cannot be compared with the revision before, which is damaged"}
	var payloads [2]*Hashed
	for i, place := range []format.Payload{t.previous.Payload, t.Payload} {
		var err error
		if payloads[i], err = OpenHashed(ctx, from, place); errors.Is(err, fs.ErrNotExist) {
			return uncompared, nil
		} else if err != nil {
			return Flaw{}, err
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
	oldSum, oldErr := payloads[0].Finish()
	sum, err := payloads[1].Finish()
	switch {
	case oldErr != nil || err != nil:
		return Flaw{}, errors.Join(oldErr, err)
	case fingerprint.Of(oldSum) != t.previous.hashFingerprint || sum != t.Payload.SHA256 || old.Err() != nil:
		return uncompared, nil
	case !found:
		return Flaw{finding.Invalid, fmt.Sprintf("it lacks the record in line %d of the revision before", line)}, nil
	}
	return Flaw{}, nil
}
