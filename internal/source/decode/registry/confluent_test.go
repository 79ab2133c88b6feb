package registry_test

import (
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/decode/avro"
	"github.com/epochseal/epochseal/internal/source/decode/protobuf"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
	"github.com/epochseal/epochseal/internal/test/registrytest"
)

func TestWhatConfluentsSerializersWrote(t *testing.T) {
	for _, form := range []string{"text", "serialized"} {
		t.Run(form, func(t *testing.T) {
			data := registrytest.Generated()
			for i, schema := range data.Schemas {
				if form == "serialized" && schema.Serialized != "" {
					data.Schemas[i].Text = schema.Serialized
				}
			}
			client := connect(t, registry.Options{URL: registrytest.Start(t, registrytest.Options{}, data.Schemas...).URL})
			if len(data.Messages) < 20 {
				t.Fatalf("there are only %d messages", len(data.Messages))
			}
			for _, m := range data.Messages {
				if strings.HasSuffix(m.Topic, "-guid") != (m.Headers[registry.ValueHeader] != nil) {
					t.Errorf("%s has the headers %q", m.Topic, m.Headers)
				}
				if got := decode(t, client, m.Value, m.Headers[registry.ValueHeader]); got != m.ValueJSON {
					t.Errorf("%s: the value is\n%s, not\n%s", m.Topic, got, m.ValueJSON)
				}
				if m.Key == nil {
					continue
				}
				if got := decode(t, client, m.Key, m.Headers[registry.KeyHeader]); got != m.KeyJSON {
					t.Errorf("%s: the key is %s, not %s", m.Topic, got, m.KeyJSON)
				}
			}
		})
	}
}

func connect(t *testing.T, options registry.Options) *registry.Client {
	t.Helper()
	client, err := registry.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func decode(t *testing.T, client *registry.Client, data, header []byte) string {
	t.Helper()
	id, rest, ok := registry.Split(data, header)
	if !ok {
		t.Fatalf("%x with the header %x is not framed", data, header)
	}
	schema, err := client.Fetch(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	var decoder interface {
		AppendFramedJSON(dst, rest []byte) ([]byte, record.Reason)
	}
	if schema.Type == format.SchemaAvro {
		decoder, err = avro.Compile(schema)
	} else {
		decoder, err = protobuf.Compile(schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	json, reason := decoder.AppendFramedJSON(nil, rest)
	return string(json) + string(reason)
}
