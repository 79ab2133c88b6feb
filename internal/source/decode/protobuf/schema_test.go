package protobuf

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/registrytest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func noImports(string) (string, error) { return "", fs.ErrNotExist }

func TestBadSchemas(t *testing.T) {
	for schema, want := range map[string]string{
		proto3 + "\nmessage M { int32 a = ; }":                                                      "<schema>:2:",
		proto3 + `message M { Missing a = 1; }`:                                                     "Missing",
		proto3 + `message M { int32 a = 1; int32 b = 1; }`:                                          "conflicting",
		proto3 + `message M { int32 a = 1; int32 a = 2; }`:                                          "already declared",
		proto3 + `message M { enum E {} E e = 1; }`:                                                 "at least one value",
		proto3 + `import "a.proto"; message M {}`:                                                   "a.proto is missing",
		proto3 + `import "loop.proto"; message M {}`:                                                "leads back to itself",
		proto3 + `enum E { A = 0; }`:                                                                "declares no message",
		proto3 + `package p; message ` + strings.Repeat("M", 511) + ` {}`:                           "over 512 bytes",
		strings.Repeat("message M {", 40) + strings.Repeat("}", 40):                                 "nest",
		strings.Repeat(" ", format.MaxSchemaBytes):                                                  "over 1 MiB",
		`/* " */ option a = '\'"//'; // '` + "\n" + strings.Repeat("{", 101):                        "nested over 100",
		strings.Repeat(";", maxMarks+1):                                                             "punctuation",
		"////":                                                                                      "neither",
		proto3 + `message M { repeated AEntry a = 1; message AEntry { option map_entry = true; } }`: "map",
		proto3 + `message M { repeated AEntry a = 1; message AEntry { option map_entry = true; int32 value = 2; int32 key = 1; } }`:          "map",
		proto3 + `message M { repeated AEntry a = 1; message AEntry { option map_entry = true; int32 key = 1; int32 value = 2; M m = 3; } }`: "map",
	} {
		s := schemaOf(schema)
		s.References = []format.SchemaReference{{Name: "loop.proto", Text: `import "loop.proto";`}}
		if _, err := Compile(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.150s gives %v, without %q", schema, err, want)
		}
	}
	if _, err := Compile(format.Schema{Type: format.SchemaAvro, Text: chain}); err == nil {
		t.Error("an Avro schema passed for Protobuf")
	}
}

func TestPublicImportsTakeNoExponentialTime(t *testing.T) {
	var schema format.Schema
	imports := ""
	for i := range 50 {
		name := fmt.Sprintf("%d.proto", i)
		schema.References = append(schema.References, format.SchemaReference{Name: name, Text: proto3 + imports})
		imports += fmt.Sprintf("import public %q;", name)
	}
	schema.Type, schema.Text = format.SchemaProtobuf, proto3+imports+"message M {}"
	if _, err := Compile(schema); err != nil {
		t.Error(err)
	}
}

func TestReadSchemaFile(t *testing.T) {
	folder := registrytest.ProtoFiles(t)
	site, place := filepath.Join(folder, "site.proto"), filepath.Join(folder, "common", "place.proto")
	save := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	placeText := string(testenv.Must(os.ReadFile(place)))
	save(place, "\ufeff"+strings.ReplaceAll(placeText, "\n", "\r\n"))
	sample := registrytest.Generated().Topic("protobuf-nested-guid")[0]
	for _, name := range []string{"site.Site.Sample", ".site.Site.Sample", "Site.Sample"} {
		schema, err := ReadSchemaFile(site, name)
		want := format.SchemaReference{Name: "common/place.proto", Text: placeText}
		if err != nil || schema.Message != "site.Site.Sample" || len(schema.References) != 1 || schema.References[0] != want {
			t.Fatalf("%s gives %+v, %v", name, schema, err)
		}
		if got := decode(t, testenv.Must(Compile(schema)).AppendJSON, string(sample.Value)); got != sample.ValueJSON {
			t.Errorf("got %s", got)
		}
	}
	if schema, err := ReadSchemaFile(filepath.Join(folder, "reading.proto"), ""); err != nil || schema.Message != "weather.Reading" {
		t.Errorf("the only message is %q, %v", schema.Message, err)
	}
	for _, name := range []string{"", "Other"} {
		if _, err := ReadSchemaFile(site, name); err == nil || !strings.HasSuffix(err.Error(), "site.Key, site.Site, site.Site.Sample, site.Everything") {
			t.Errorf("%q gives %v", name, err)
		}
	}
	save(place, proto3+`import "../reading.proto"; message M {}`)
	if _, err := ReadSchemaFile(place, ""); err == nil || !strings.Contains(err.Error(), "outside the schema's folder") {
		t.Errorf("an import from above gives %v", err)
	}
}

func TestBuiltInTypesNeverChange(t *testing.T) {
	var listing []byte
	for _, file := range googleFiles {
		if _, err := link(fmt.Sprintf("import %q; message M {}", file.Path()), noImports, nil); err != nil {
			t.Error(err)
		}
		p := newPlanner()
		for _, m := range declared(nil, file.Messages()) {
			plan := p.message(m)
			p.finish()
			if _, listed := wellKnown[m.FullName()]; listed && plan.form == object {
				t.Errorf("%s has lost its shape", m.FullName())
			}
			listing = fmt.Append(listing, m.FullName())
			for i, f := range plan.fields {
				listing = fmt.Appendf(listing, " %d%s%s", m.Fields().Get(i).Number(), f.key, f.kind)
				if f.enum != nil {
					listing = fmt.Appendf(listing, "(%d)", len(f.enum.names))
				}
			}
			listing = append(listing, '\n')
		}
	}
	testenv.Golden(t, "testdata/built-in.txt", listing)
}
