package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode/avro"
	"github.com/epochseal/epochseal/internal/source/decode/preset"
	"github.com/epochseal/epochseal/internal/source/decode/protobuf"
	"github.com/epochseal/epochseal/internal/source/decode/textform"
)

// Options are a decoding as people give it, under the names of its flags.
type Options struct {
	Decode        string `yaml:"decode"`
	DecodeKey     string `yaml:"decode-key"`
	Precision     string `yaml:"precision"`
	Schema        string `yaml:"schema"`
	SchemaMessage string `yaml:"schema-message"`
	Preset        string `yaml:"preset"`
	Map           string `yaml:"map"`
	MapFile       string `yaml:"map-file"`
}

// Resolve reads the files that o names, and returns a decoding that compiles. It returns nil if nothing is given. Its
// Decode is empty if only a mapping is, which leaves a topic its decoder. The errors are of class fault.Usage.
func (o Options) Resolve() (*format.Decoding, error) {
	if o == (Options{}) {
		return nil, nil
	}
	d := &format.Decoding{Decode: o.Decode, Key: o.DecodeKey, Precision: o.Precision}
	for _, step := range []func(*format.Decoding) error{o.readSchema, o.readProgram, o.usePreset} {
		if err := step(d); err != nil {
			return nil, fault.Usagef("%w", err)
		}
	}
	if program := preset.DefaultFor(d.Decode); program != "" && d.Preset == nil && d.Program == "" {
		d.Preset = &format.Preset{Name: d.Decode, Program: program}
	}
	_, err := Preview("", d.Or(format.PlainJSON))
	return d, err
}

var decoderOfEnding = map[string]string{".avsc": format.DecodeAvro, ".proto": format.DecodeProtobuf}

func (o Options) readSchema(d *format.Decoding) (err error) {
	if o.Schema != "" {
		d.Decode, d.Schema = cmp.Or(d.Decode, decoderOfEnding[strings.ToLower(filepath.Ext(o.Schema))]), new(format.Schema)
	}
	switch {
	case o.SchemaMessage != "" && (o.Schema == "" || d.Decode != format.DecodeProtobuf):
		return errors.New("--schema-message chooses among the messages of a .proto file; give that with --schema")
	case o.Schema == "":
	case d.Decode == format.DecodeAvro:
		*d.Schema, err = avro.ReadSchemaFile(o.Schema)
	case d.Decode == format.DecodeProtobuf:
		*d.Schema, err = protobuf.ReadSchemaFile(o.Schema, o.SchemaMessage)
	default:
		return errors.New("--schema is for --decode avro or --decode protobuf; give one of those")
	}
	if err != nil {
		return fmt.Errorf("--schema: %w", err)
	}
	return nil
}

// readProgram gives one text however an editor has saved it, since any other would be a change of the mapping.
func (o Options) readProgram(d *format.Decoding) error {
	program := o.Map
	if o.MapFile != "" {
		if o.Map != "" {
			return errors.New("give the mapping once: with --map or with --map-file")
		}
		file, err := os.Open(o.MapFile)
		if err != nil {
			return fmt.Errorf("--map-file: %w", err)
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), 4*format.MaxProgramBytes))
		if err != nil {
			return fmt.Errorf("--map-file: %w", err)
		}
		program = string(data)
	}
	if d.Program = strings.TrimSpace(strings.ReplaceAll(program, "\r\n", "\n")); d.Program == "" && o.Map+o.MapFile != "" {
		return errors.New("the mapping is empty; write a jq program, or leave it out")
	}
	return nil
}

func (o Options) usePreset(d *format.Decoding) error {
	if o.Preset == "" {
		return nil
	}
	p, known := preset.Get(o.Preset)
	if !known {
		return fmt.Errorf("--preset %q: choose among %s", o.Preset, strings.Join(preset.Names(), ", "))
	}
	if d.Preset = (&format.Preset{Name: p.Name, Program: p.Program}); p.Decode != format.DecodeJSON {
		d.Decode = cmp.Or(d.Decode, p.Decode)
	}
	if d.Decode == p.Decode && d.Schema == nil {
		d.Schema = p.Schema
	}
	return nil
}

// MisreadsTime reports whether a message of line protocol has a time in 1970, though d was given no precision. The
// time is then in another unit than nanoseconds.
func MisreadsTime(d format.Decoding, message []byte) (misread bool) {
	if d.Decode == format.DecodeLineProtocol && d.Precision == "" {
		textform.LineProtocol(message, time.Nanosecond, func(value []byte) {
			_, timestamp, _ := bytes.Cut(value[max(0, len(value)-len(`"timestamp":"1970-01-01T00:00:00.000000000Z"}`)):], []byte(`"timestamp":"`))
			misread = bytes.HasPrefix(timestamp, []byte("1970-"))
		})
	}
	return misread
}

// ErrPrecision is the refusal of messages for which MisreadsTime holds.
var ErrPrecision = fault.Usagef("the times of this line protocol would be in 1970, so nothing was sealed; give their unit with --precision s, ms, us or ns")
