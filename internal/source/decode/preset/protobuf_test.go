package preset_test

import (
	"encoding/hex"
	"testing"

	"github.com/epochseal/epochseal/internal/source/decode/mapping"
	"github.com/epochseal/epochseal/internal/source/decode/preset"
	"github.com/epochseal/epochseal/internal/source/decode/protobuf"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestSparkplugFromItsBytes(t *testing.T) {
	payload := testenv.Must(hex.DecodeString("08e807" + // the timestamp 1000
		"120a" + "0a0161" + "2009" + "6566664640" + // a, a Float of 3.1
		"120d" + "0a0162" + "2003" + "4a00" + "50feffffff0f" + // b, an Int32 of -2 with empty properties
		"1208" + "0a0163" + "18dc0b" + "7000" + // c, false at 1500
		"1801")) // the sequence number
	p, _ := preset.Get("sparkplug-b-protobuf")
	decoder, err := protobuf.Compile(*p.Schema)
	expect.NoError(t, err)
	value, reason := decoder.AppendJSON(nil, payload)
	expect.Equal(t, "the reason", reason, "")
	check(t, p.Name, mapping.Input{Key: []byte(`"spBv1.0/g/DDATA/n/d"`)}, example{
		string(value), `{"a":3.1,"b":-2,"station":"g/n/d","time":"1970-01-01T00:00:01Z"} {"c":false,"station":"g/n/d","time":"1970-01-01T00:00:01.500Z"}`,
	})
}
