package bundle

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// encodings are those in which editors and shells save text, each with the bytes that a bundle then starts with.
var encodings = []struct {
	start, how string
	encoding.Encoding
}{
	{"\xef\xbb\xbf", "with a byte order mark", unicode.UTF8BOM},
	{"\xff\xfe", "as UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)},
	{"\xfe\xff", "as UTF-16", unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)},
	{"{\x00", "as UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\x00{", "as UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// savedAsText says how a program that took a bundle for text has changed it. It returns "" if none has, or if
// the file is no bundle in any case. A failure to read is left for the Reader to report.
func savedAsText(file io.ReaderAt, size int64) (how string) {
	raw := bufio.NewReader(io.NewSectionReader(file, 0, size))
	start, _ := raw.Peek(3)
	var text io.Reader = raw
	for _, e := range encodings {
		if bytes.HasPrefix(start, []byte(e.start)) {
			text, how = e.NewDecoder().Reader(raw), e.how
		}
	}
	first, _ := bufio.NewReader(io.LimitReader(text, maxLineBytes)).ReadBytes('\n')
	if how == "" && bytes.HasSuffix(first, []byte("\r\n")) {
		how = "with CRLF line ends"
	}
	if how == "" || kindOf(first) != kindHeader {
		return ""
	}
	return how
}
