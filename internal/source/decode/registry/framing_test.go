package registry

import "testing"

func TestSplit(t *testing.T) {
	const guid, guidText = "\x010123456789abcdef", "30313233-3435-3637-3839-616263646566"
	for _, c := range []struct {
		data     string
		header   []byte
		id, rest string
	}{
		{"\x00\x00\x00\x01\x02body", nil, "258", "body"},
		{"\x00\x7f\xff\xff\xff", nil, "2147483647", ""},
		{"\x00\x00\x00\x00\x07", []byte(guid), guidText, "\x00\x00\x00\x00\x07"},
		{"body", []byte(guid + "\x02\x04"), guidText, "\x02\x04body"},
		{"body", []byte("\x00\x00\x00\x00\x07"), "7", "body"},
		{data: "\x00\x80\x00\x00\x00"},
		{data: "\x00\x00\x00\x01"},
		{data: guid + "body"},
		{data: `{"a":1}`},
		{data: "\x00\x00\x00\x00\x07", header: []byte{}},
		{data: "\x00\x00\x00\x00\x07", header: []byte(guid[:16])},
	} {
		id, rest, ok := Split([]byte(c.data), c.header)
		if ok != (c.id != "") || ok && (id.String() != c.id || string(rest) != c.rest) {
			t.Errorf("%q with %q gives %s, %q, %t", c.data, c.header, id, rest, ok)
		}
		if parsed, err := ParseID(id.String()); err != nil || parsed != id {
			t.Errorf("%s parses as %s, %v", id, parsed, err)
		}
	}
	for _, bad := range []string{"", "07", "-1", "2147483648", "../1", "urn:uuid:" + guidText} {
		if _, err := ParseID(bad); err == nil {
			t.Errorf("%q passes for an id", bad)
		}
	}
}
