package file

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func messagesOf(t *testing.T, f *File) (messages []string) {
	t.Helper()
	testenv.Must(0, eachChunk(t, f, 0, func(chunk *record.Chunk) {
		for _, m := range chunk.Messages {
			messages = append(messages, string(m.Value))
		}
	}))
	return messages
}

func TestMessagesPassUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		decode, content string
		want            []string
	}{
		"line protocol": {"line-protocol", "\ufeff# a comment\r\nm,a=b v=1 5\r\n \r\nm v=NaN 6", []string{"m,a=b v=1 5", "m v=NaN 6"}},
		"text":          {"text", "21.5\n#7 \n", []string{"21.5", "#7 "}},
		"packs":         {"senml", "[{\"n\":\"]\"},\n{\"v\":1}]\n[{\"v\":2}]", []string{"[{\"n\":\"]\"},\n{\"v\":1}]", `[{"v":2}]`}},
		"ndjson":        {"json", `{"when":"13.01.2024"}` + "\n" + `{"a":1}`, []string{`{"when":"13.01.2024"}`, `{"a":1}`}},
		"one envelope":  {"json", `{"id":"a","rows":[{"time":"2024-01-13"}]}`, []string{`{"id":"a","rows":[{"time":"2024-01-13"}]}`}},
		"table":         {"json", "v;time;station\n1,5;13.01.2024;007\n", []string{`{"v":1.5,"time":"13.01.2024","station":"007"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, c.content, Options{Decode: c.decode})
			requireFit(t, f, profile.Default())
			if diff := cmp.Diff(c.want, messagesOf(t, f)); diff != "" || f.Reading.Version != 2 {
				t.Errorf("read as %s:\n%s", f.stored, diff)
			}
		})
	}
	_, err := tryOpen(t, "1\n", Options{Decode: "text", Station: "a"})
	requireUsage(t, err, "--station")
}

func TestTheSampleHasWhatConvertYields(t *testing.T) {
	f := open(t, "1 2\nbad\n3\n", Options{Decode: "text", Convert: func(message []byte, yield func([]byte)) record.Reason {
		if string(message) == "bad" {
			return record.NotJSON
		}
		for word := range bytes.FieldsSeq(message) {
			yield([]byte(`{"v":` + string(word) + `}`))
		}
		return ""
	}})
	sample := testenv.Must(f.Sample(t.Context()))
	if got := string(bytes.Join(sample.Values, nil)); got != `{"v":1}{"v":2}{"v":3}` || len(sample.Rejects) != 1 || sample.Rejects[0].Line != 2 {
		t.Errorf("the sample has %s and the rejects %+v", got, sample.Rejects)
	}
	if got := strings.Join(messagesOf(t, f), "|"); got != "1 2|bad|3" {
		t.Errorf("the messages are %s", got)
	}
}
