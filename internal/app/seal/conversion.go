package seal

import (
	"strings"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode"
)

// prepareConversion has detection and the checks see the records that sealing will make of the files' messages.
func (j *job) prepareConversion() error {
	if j.Conversion.Decoding == nil {
		return nil
	}
	d := j.Conversion.Decoding.Or(format.PlainJSON)
	// The reader of a container file knows its schema, and gives JSON.
	if j.Reading.Decode = d.Decode; d.Decode == format.DecodeAvro {
		d.Decode = format.DecodeJSON
	}
	if j.Conversion.Decoding = &d; d == format.PlainJSON {
		j.Reading.Decode = strings.TrimPrefix(j.Reading.Decode, format.DecodeJSON)
		return nil
	}
	plan, err := decode.Preview(format.FilesTopic, d)
	if err != nil {
		return err
	}
	j.converter = plan.Converter()
	j.Reading.Convert = func(message []byte, yield func([]byte)) record.Reason {
		j.misreadsTime = j.misreadsTime || decode.MisreadsTime(d, message)
		return plan.Convert(&record.Message{Value: message}, 0, false, yield)
	}
	return nil
}
