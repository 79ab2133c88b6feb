package export

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// NDJSON writes a line for each record: its canonical text, with two more members that say whether it is excluded, and why.
func NDJSON(ctx context.Context, out io.Writer, s Selection) (Written, error) {
	c, err := s.open(ctx)
	if err != nil {
		return Written{}, err
	}
	defer c.close()
	buffered := bufio.NewWriterSize(out, 64<<10)
	written, err := c.eachRecord(ctx, func(r *sealedRecord) error {
		line, err := appendLine(buffered.AvailableBuffer(), r)
		if err == nil {
			_, err = buffered.Write(line)
		}
		return err
	})
	if err != nil {
		return written, err
	}
	return written, buffered.Flush()
}

func appendLine(line []byte, r *sealedRecord) (_ []byte, err error) {
	if line, err = appendRenamed(line, r.text); err != nil {
		return nil, err
	}
	line = line[:len(line)-len("}")]
	if len(r.corrections) == 0 {
		return append(line, `,"`+excludedName+`":false,"`+correctionsName+`":[]}`+"\n"...), nil
	}
	corrections, err := json.Marshal(r.corrections)
	line = append(line, `,"`+excludedName+`":true,"`+correctionsName+`":`...)
	return append(append(line, corrections...), "}\n"...), err
}

// appendRenamed appends a canonical record, with each of its members under its exportedName.
func appendRenamed(line, text []byte) ([]byte, error) {
	if !bytes.Contains(text, []byte(`"_`)) {
		return append(line, text...), nil
	}
	members, copied := jsontext.NewDecoder(bytes.NewBuffer(text)), 0
	_, err := members.ReadToken()
	for err == nil && members.PeekKind() == '"' {
		var quoted jsontext.Value
		if quoted, err = members.ReadValue(); err != nil {
			break
		}
		// The names that change have no escapes in canonical text.
		name, end := string(quoted[1:len(quoted)-1]), int(members.InputOffset())-1
		line, copied = append(append(line, text[copied:end-len(name)]...), exportedName(name)...), end
		err = members.SkipValue()
	}
	return append(line, text[copied:]...), err
}
