package file

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Encodings that are detected, by their WHATWG names. Windows-1252 includes Latin-1's letters.
const (
	utf8Name   = "utf-8"
	utf16LE    = "utf-16le"
	utf16BE    = "utf-16be"
	latin1Name = "windows-1252"
)

var byteOrderMark = []byte("\ufeff")

func encodingName(label string) (string, error) {
	if strings.EqualFold(label, "latin-1") {
		label = "latin1"
	}
	if encoding, err := htmlindex.Get(label); err == nil {
		if name, err := htmlindex.Name(encoding); err == nil && name != "replacement" {
			return name, nil
		}
	}
	return "", fault.Usagef("--encoding %q: use a name such as utf-8, utf-16le, latin1, windows-1250 or shift_jis", label)
}

// decoded converts content from the named encoding to UTF-8. It does not touch UTF-8 content, so
// that records with invalid bytes are rejected instead of repaired.
func decoded(content io.Reader, name string) (io.Reader, error) {
	if name == utf8Name {
		return content, nil
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(content, encoding.NewDecoder()), nil
}

// encodingOfHead detects an encoding from a byte order mark, or from the zero bytes of UTF-16.
// It returns "" if head has neither.
func encodingOfHead(head []byte) string {
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(head, byteOrderMark):
		return utf8Name
	case bytes.HasPrefix(head, []byte("\xff\xfe")), zeros[1] > len(head)/4 && zeros[0] <= len(head)/64:
		return utf16LE
	case bytes.HasPrefix(head, []byte("\xfe\xff")), zeros[0] > len(head)/4 && zeros[1] <= len(head)/64:
		return utf16BE
	}
	return ""
}

// encodingStats counts non-ASCII bytes to distinguish UTF-8 from Latin-1. It must see the whole
// file, because the first such byte may be at the end.
type encodingStats struct {
	multibyte int64 // valid multi-byte UTF-8 characters
	stray     int64 // other bytes above ASCII
	binary    bool  // whether a stray byte is implausible in Latin-1 text
	partial   []byte
}

func (c *encodingStats) Write(p []byte) (int, error) {
	c.add(p)
	return len(p), nil
}

func (c *encodingStats) add(p []byte) {
	if len(c.partial) > 0 {
		p, c.partial = append(c.partial, p...), nil
	}
	for len(p) > 0 {
		for len(p) >= 32 && (binary.LittleEndian.Uint64(p)|binary.LittleEndian.Uint64(p[8:])|
			binary.LittleEndian.Uint64(p[16:])|binary.LittleEndian.Uint64(p[24:]))&0x8080808080808080 == 0 {
			p = p[32:]
		}
		for len(p) > 0 && p[0] < utf8.RuneSelf {
			p = p[1:]
		}
		if !utf8.FullRune(p) {
			c.partial = bytes.Clone(p)
			return
		}
		_, size := utf8.DecodeRune(p)
		if size > 1 {
			c.multibyte++
		} else {
			c.stray++
			c.binary = c.binary || strings.IndexByte("\x81\x8d\x8f\x90\x9d\xff", p[0]) >= 0
		}
		p = p[size:]
	}
}

// encoding returns the likely encoding. A mix of valid and invalid UTF-8 counts as damaged UTF-8,
// so that its bad records are rejected instead of garbled.
func (c *encodingStats) encoding() string {
	if c.stray > 0 && c.multibyte == 0 && !c.binary {
		return latin1Name
	}
	return utf8Name
}

var unsupportedFormats = []struct{ prefix, advice string }{
	{"PK\x03\x04", "it is a ZIP archive inside another archive; unpack it first"},
	{"\x1f\x8b", "it is compressed twice; unpack it first"},
	{"BZh91AY", "it is compressed with bzip2; unpack it, or pipe `bzcat` into -"},
	{"\xfd7zXZ", "it is compressed with xz; unpack it, or pipe `xzcat` into -"},
	{"7z\xbc\xaf", "it is a 7z archive; unpack it first"},
	{"\xd0\xcf\x11\xe0", "it is a spreadsheet or another office document; save it as CSV"},
	{"PAR1", "it is Parquet; export it as CSV or NDJSON"},
	{"\xff\xfe\x00\x00", "it is UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "it is UTF-32; save it as UTF-8"},
	{"%PDF", "it is a PDF document, not CSV or JSON"},
}

// checkIsText returns an error if head, the start of a file, shows a binary format.
func checkIsText(head []byte, encoding string) error {
	for _, unsupported := range unsupportedFormats {
		if bytes.HasPrefix(head, []byte(unsupported.prefix)) {
			return fault.Usagef("%s", unsupported.advice)
		}
	}
	const tarMagicAt = 257
	if bytes.HasPrefix(head[min(len(head), tarMagicAt):], []byte("ustar")) {
		return fault.Usagef("it is a tar archive; unpack it and give the folder")
	}
	controls := 0
	for _, c := range head {
		if c < '\t' || c > '\r' && c < 0x1a {
			controls++
		}
	}
	if encoding != utf16LE && encoding != utf16BE && controls > 8+len(head)/32 {
		return fault.Usagef("it is binary, not CSV, JSON or an Avro container file")
	}
	return nil
}
