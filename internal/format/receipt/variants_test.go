package receipt_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// variant is a change to the golden receipt. The browser's checker is tested with the same ones.
type variant struct {
	Name  string `json:"name"`
	Holds bool   `json:"holds"`
	// Put replaces the first Find.
	Find string `json:"find"`
	Put  string `json:"put"`
	// Signatures more are added to the head, each of SignatureBytes zeros behind its key id.
	Signatures     int    `json:"signatures"`
	SignatureBytes int    `json:"signatureBytes"`
	Encoding       string `json:"encoding"`
}

var encodings = map[string]encoding.Encoding{
	"": encoding.Nop, "utf-8-bom": unicode.UTF8BOM,
	"utf-16le": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "utf-16be": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

func TestVariantsOfTheGoldenReceipt(t *testing.T) {
	golden := string(testenv.Must(os.ReadFile("testdata/receipt.json")))
	keys := testenv.Must(trust.Parse(string(testenv.Must(os.ReadFile("testdata/signer.pub")))))
	for line := range bytes.Lines(testenv.Must(os.ReadFile("testdata/variants.ndjson"))) {
		var v variant
		expect.NoError(t, json.Unmarshal(line, &v, json.RejectUnknownMembers(true)))
		if !strings.Contains(golden, v.Find) {
			t.Fatalf("%s: the receipt has no %q", v.Name, v.Find)
		}
		text := strings.Replace(golden, v.Find, v.Put, 1)
		for i := range v.Signatures {
			signature := base64.StdEncoding.EncodeToString(make([]byte, 4+v.SignatureBytes))
			text = strings.Replace(text, `\n",`, fmt.Sprintf(`\n— w%d %s\n",`, i, signature), 1)
		}
		r, err := receipt.Read(strings.NewReader(testenv.Must(encodings[v.Encoding].NewEncoder().String(text))))
		if err == nil {
			_, err = receipt.Check(r, keys)
		}
		if (err == nil) != v.Holds {
			t.Errorf("%s: %v", v.Name, err)
		}
	}
}
