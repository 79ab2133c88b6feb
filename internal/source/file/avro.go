package file

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/avro"
)

// avroText is the text of an Avro container file: each record's JSON on a line. A record that has no
// JSON is "!", its reject code, a space and its bytes in Base64.
type avroText struct {
	packed    io.Reader
	container *avro.ContainerReader
	line      []byte
	rest      []byte
}

func (t *avroText) Close() error {
	if t.container == nil {
		return nil
	}
	return t.container.Close()
}

func (t *avroText) Read(p []byte) (_ int, err error) {
	if t.container == nil {
		if t.container, err = avro.NewContainerReader(t.packed); err != nil {
			return 0, fault.Usagef("%w", err)
		}
	}
	if len(t.rest) == 0 {
		next, err := t.container.Next()
		if errors.Is(err, io.EOF) {
			return 0, err
		} else if err != nil {
			return 0, fault.Usagef("%w", err)
		}
		if t.line = append(t.line[:0], next.JSON...); next.Reason != "" {
			t.line = base64.StdEncoding.AppendEncode(append(t.line, "!"+next.Reason+" "...), next.Avro)
		}
		t.line = append(t.line, '\n')
		t.rest = t.line
	}
	n := copy(p, t.rest)
	t.rest = t.rest[n:]
	return n, nil
}

// avroRejects rejects the lines of avroText that are not JSON.
type avroRejects struct{ converter }

func (c avroRejects) convert(dst, line []byte) ([]byte, record.Reason) {
	if rest, isReject := bytes.CutPrefix(line, []byte("!")); isReject {
		code, _, _ := bytes.Cut(rest, []byte(" "))
		return dst, record.Reason(code)
	}
	return c.converter.convert(dst, line)
}

// sniffAvro reads a container file through, since a damaged block hides all the records after it.
func (s *sniffer) sniffAvro(ctx context.Context) error {
	if o := &s.options; o.Encoding != "" || o.Separator != "" || o.Decimal != "" || o.Records != "" || len(o.Columns) > 0 || o.HeaderLine != 0 || formOfDecoder[o.Decode] != "" {
		return fault.Usagef("it is an Avro file, to which the flags about text, tables and other decoders do not apply; leave them out")
	}
	s.reading.Form, s.reading.Encoding = Avro, utf8Name
	_, err := s.readThrough(ctx)
	return err
}
