package avro

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro/ocf"

	"github.com/epochseal/epochseal/internal/test/registrytest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const marker = "a 16-byte marker"

func header(schema, codec string) string {
	return containerMagic + longs(2) + sized("avro.schema") + sized(schema) + sized("avro.codec") + sized(codec) + longs(0) + marker
}

func block(count int64, stored string) string { return longs(count) + sized(stored) + marker }

// readAll returns each record's JSON, or its reject code and bytes.
func readAll(file []byte) (records []string, err error) {
	c, err := NewContainerReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	for {
		next, err := c.Next()
		switch {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return records, err
		case next.Reason != "":
			records = append(records, string(next.Reason)+" "+string(next.Avro))
		default:
			records = append(records, string(next.JSON))
		}
	}
}

func TestContainersThatFastavroWrote(t *testing.T) {
	var codecs []string
	for _, c := range registrytest.Generated().Containers {
		codecs = append(codecs, c.Codec)
		if got, err := readAll(c.Data); err != nil || !slices.Equal(got, c.Records) || !IsContainer(c.Data[:4]) {
			t.Errorf("%s: got %q, %v", c.Codec, got, err)
		}
	}
	if !slices.Equal(codecs, []string{"null", "deflate", "snappy", "zstandard"}) || IsContainer([]byte("Obj,")) {
		t.Errorf("the codecs are %q, or text passes for a container", codecs)
	}
}

func TestAFileThatIsCutShortIsAnError(t *testing.T) {
	head := header(`"int"`, "null")
	file := head + block(2, longs(1, 1000))
	for length := range len(file) {
		if _, err := readAll([]byte(file[:length])); (err == nil) != (length == len(head)) {
			t.Errorf("%d bytes of %d give %v", length, len(file), err)
		}
	}
}

func TestARecordWithoutJSONIsRejectedAlone(t *testing.T) {
	got, err := readAll([]byte(header(`"string"`, "null") + block(0, "") + block(3, sized("a")+sized("\xff")+sized("b"))))
	if want := []string{`"a"`, "invalid-utf8 \x02\xff", `"b"`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadContainers(t *testing.T) {
	head := header(`"int"`, "null")
	for _, c := range [][2]string{
		{header(`"int"`, "xz"), "codec xz is not supported"},
		{header(`"what"`, "null"), "schema is not valid"},
		{containerMagic + longs(1, 1<<40), "over 4 MiB"},
		{head + longs(1, 1<<40), "over 64 MiB"},
		{head + longs(1, -syncBytes), "damaged"},
		{head + block(1, longs(1, 2)), "damaged"},
		{head + block(0, longs(1)), "damaged"},
		{head + block(2, longs(1000)), "record 2 "},
		{head + block(-1, longs(1)), "damaged"},
		{head + longs(1) + sized(longs(1)) + "another sync mark", "damaged"},
		{header(`"null"`, "null") + block(1<<60, ""), "damaged"},
		{header(nulls, "null") + block(1, longs(1<<60, 0)), "JSON is over 4 MiB"},
		{header(`"int"`, "deflate") + block(1, "\x00"), "damaged"},
		{header(`"int"`, "snappy") + block(1, "\xff\xff\xff\x7f----"), "over 64 MiB when decompressed"},
	} {
		if _, err := readAll([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%q gives %v, without %q", c[0], err, c[1])
		}
	}
}

func TestDecompressionBombs(t *testing.T) {
	testenv.Slow(t)
	zstandard := ocf.MustZstdCodec(nil, nil)
	defer zstandard.Close()
	for _, codec := range []ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), zstandard} {
		stored := testenv.Must(codec.Compress(make([]byte, maxBlockBytes+1)))
		got, err := readAll([]byte(header(`"int"`, codec.Name()) + block(maxBlockBytes+1, string(stored))))
		if len(got) > 0 || err == nil || !strings.Contains(err.Error(), "over 64 MiB") {
			t.Errorf("%s: got %d records, and %v", codec.Name(), len(got), err)
		}
	}
}

func FuzzContainer(f *testing.F) {
	for _, c := range registrytest.Generated().Containers {
		f.Add(c.Data)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if records, err := readAll(file); err == nil && len(records) > 0 {
			if _, err := readAll(file[:len(file)-1]); err == nil {
				t.Error("the file is also whole without its last byte")
			}
		}
	})
}
