package window

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
)

func TestViolations(t *testing.T) {
	first, second := string(payloadOf(reading(0, 1, 0))), string(payloadOf(reading(0, 2, 0)))
	edited := func(old, replacement string) string { return first + strings.Replace(second, old, replacement, 1) }
	for _, test := range []struct {
		payload string
		line    int64
		cause   string
	}{
		{"", 1, causeEmpty},
		{edited("\n", ""), 2, causeUnended},
		{first + strings.Repeat("x", 2*record.MaxBytes), 2, causeTooLong},
		{first + first, 2, causeRepeated},
		{second + first, 2, causeUnsorted},
		{string(payloadOf(reading(500, 1, 0))) + second, 2, causeUnsorted},
		{first + "\n", 2, "not-json"},
		{edited("\n", "\r\n"), 2, "canonical"},
		{edited(":2,", ":2.0,"), 2, "canonical"},
		{edited(":2,", ":9007199254740993,"), 2, "canonical"},
		{edited(`"s"`, `"\u0073"`), 2, "canonical"},
		{edited("00Z", "00.0Z"), 2, "canonical"},
		{edited(`"note"`, `"received"`), 2, "canonical"},
		{edited(`"note"`, `"z"`), 2, "canonical"},
		{edited(`"s"`, `"t\n"`), 2, `station "t\n", not s`},
		{string(payloadOf(reading(-1, 1, 0))), 1, "outside the window"},
		{first + string(payloadOf(reading(7200_000, 1, 0))), 2, "outside the window"},
	} {
		_, streamed := rules.Check(testKey, strings.NewReader(test.payload))
		_, inMemory := rules.CheckBytes(testKey, []byte(test.payload))
		for _, err := range []error{streamed, inMemory} {
			v, ok := errors.AsType[*Violation](err)
			if !ok || v.Line != test.line || !strings.Contains(v.Cause, test.cause) || fault.ClassOf(err) != fault.Evidence {
				t.Errorf("%.200q gave %v, want line %d: %s", test.payload, err, test.line, test.cause)
			}
		}
	}
}

func TestOrderIsCheckedAcrossBlocks(t *testing.T) {
	line := payloadOf(reading(0, 1, blockBytes*3/4))
	_, err := rules.Check(testKey, bytes.NewReader(bytes.Repeat(line, 2)))
	if err == nil || err.Error() != "line 2: "+causeRepeated {
		t.Errorf("got %v", err)
	}
}

func TestDamagedPayloadIsNeverBuiltOn(t *testing.T) {
	damaged := append(payloadOf(reading(5, 1, 0)), payloadOf(reading(1, 1, 0))...)
	_, sealErr := rules.Seal(bufferOf(reading(0, 1, 0)), bytes.NewReader(damaged), io.Discard)
	_, unionErr := Union(rules, []io.Reader{bytes.NewReader(damaged)}, io.Discard)
	var linesErr error
	for _, err := range rules.Lines(bytes.NewReader(damaged)) {
		linesErr = err
	}
	for i, err := range []error{sealErr, unionErr, linesErr, rules.Prune(bufferOf(reading(9, 1, 0)), bytes.NewReader(damaged))} {
		if v, ok := errors.AsType[*Violation](err); !ok || v.Line != 2 {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}

func compareChecks(t *testing.T, jobs []Job) {
	t.Helper()
	rules.CheckMany(jobs)
	for i, job := range jobs {
		want, wantErr := rules.CheckBytes(job.Key, job.Payload)
		streamed, streamedErr := rules.Check(job.Key, bytes.NewReader(job.Payload))
		if !reflect.DeepEqual(job.Summary, want) || !reflect.DeepEqual(streamed, want) ||
			fmt.Sprint(job.Err) != fmt.Sprint(wantErr) || fmt.Sprint(streamedErr) != fmt.Sprint(wantErr) {
			t.Errorf("job %d: CheckMany gave %+v, %v\nCheck %+v, %v\nCheckBytes %+v, %v", i, job.Summary, job.Err, streamed, streamedErr, want, wantErr)
		}
	}
}

func TestCheckManyMatchesCheck(t *testing.T) {
	var jobs []Job
	for i := range 2*GroupSize + 5 {
		var records []string
		for j := range 1 + i%17 {
			records = append(records, reading(j, i, 50+i%10/9*4000))
		}
		payload := payloadOf(records...)
		if i%7 == 0 {
			payload = payload[:len(payload)-1]
		}
		jobs = append(jobs, Job{Key: testKey, Payload: payload})
	}
	compareChecks(t, jobs)
}

// FuzzCheck checks that sealing the records of any accepted payload gives that payload again.
func FuzzCheck(f *testing.F) {
	f.Add(payloadOf(reading(0, 1, 0), reading(0, -999, 3), reading(1500, 20, 9)))
	f.Fuzz(func(t *testing.T, payload []byte) {
		jobs := []Job{{Key: testKey, Payload: payload}}
		compareChecks(t, jobs)
		if jobs[0].Err != nil {
			return
		}
		if _, sealed := referenceSeal(strings.Split(string(payload), "\n")); !bytes.Equal(sealed, payload) {
			t.Errorf("%q passed, but seals to %q", payload, sealed)
		}
	})
}
