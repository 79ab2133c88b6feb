package export

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format/profile"
)

// maxFieldBytes bounds the name of a column that a record brings about.
const maxFieldBytes = 256

// fieldReader takes records apart. The zero value is ready to use.
type fieldReader struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
}

// read calls visit with each field of a canonical record, by its dotted path, and with the field's JSON text, which
// is valid only during the call. An object is a field only if it is empty, or its path is over maxFieldBytes.
func (r *fieldReader) read(text []byte, visit func(field string, value jsontext.Value)) error {
	r.input = *bytes.NewBuffer(text)
	r.decoder.Reset(&r.input, jsontext.AllowDuplicateNames(true)) // A canonical record has none, and looking for them takes time.
	return r.readObject("", visit)
}

func (r *fieldReader) readObject(prefix string, visit func(string, jsontext.Value)) error {
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	if r.decoder.PeekKind() == '}' && prefix != "" {
		visit(prefix[:len(prefix)-len(".")], jsontext.Value("{}"))
	}
	for {
		key, err := r.decoder.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		field := prefix + profile.Path{key.String()}.String()
		if err := r.readMember(field, visit); err != nil {
			return err
		}
	}
}

func (r *fieldReader) readMember(field string, visit func(string, jsontext.Value)) error {
	if r.decoder.PeekKind() == '{' && len(field) <= maxFieldBytes {
		return r.readObject(field+".", visit)
	}
	value, err := r.decoder.ReadValue()
	if err == nil {
		visit(field, value)
	}
	return err
}
