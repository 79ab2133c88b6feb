// Package avro turns Avro messages and container files into plain JSON, by the rules in docs/decoders.md.
package avro

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode/schematext"
)

// These bound the JSON of a schema with its references, once it is pared.
const (
	maxSchemaDepth  = 400 // A record in a union takes four levels.
	maxSchemaValues = 100_000
)

// logicalKey is the attribute under which the parser is shown a logicalType. It does not know
// that name, so only this package decides which logical types hold.
const logicalKey = "epochseal.logicalType"

// Compile prepares to read what was written with a schema.
func Compile(schema format.Schema) (*Decoder, error) {
	if schema.Type != format.SchemaAvro {
		return nil, fmt.Errorf("the schema is of type %s, not Avro; choose the decoder of that type", text.Safe(schema.Type))
	}
	if err := schematext.CheckSize(schema); err != nil {
		return nil, err
	}
	root, err := compile(schema)
	if err != nil {
		return nil, fmt.Errorf("the Avro schema is not valid: %s", text.Safe(err.Error()))
	}
	return &Decoder{root: root}, nil
}

// ReadSchemaFile reads and checks an .avsc file.
func ReadSchemaFile(path string) (format.Schema, error) {
	source, err := schematext.ReadFile(path)
	if err != nil {
		return format.Schema{}, err
	}
	schema := format.Schema{Type: format.SchemaAvro, Text: source}
	if _, err := Compile(schema); err != nil {
		return format.Schema{}, fmt.Errorf("%s: %w", path, err)
	}
	return schema, nil
}

// compile parses the references and then the schema as the fields of one record. Each is then
// parsed once, however many others refer to it.
func compile(schema format.Schema) (*node, error) {
	var sources []string
	seen := map[string]bool{}
	for _, reference := range schema.References {
		if !seen[reference.Text] {
			seen[reference.Text] = true
			sources = append(sources, reference.Text)
		}
	}
	var fields []any
	var p parer
	for i, source := range append(sources, schema.Text) {
		tree, err := parseJSON(source)
		if err != nil {
			return nil, err
		}
		if err := p.pare(tree, 1); err != nil {
			return nil, err
		}
		fields = append(fields, map[string]any{"name": "schema" + strconv.Itoa(i), "type": tree})
	}
	whole, err := json.Marshal(map[string]any{"type": "record", "name": "_epochseal_", "fields": fields})
	if err != nil {
		return nil, err
	}
	parsed, err := avro.Parse(string(whole), avro.WithLaxNames(nil))
	if err != nil {
		return nil, err
	}
	named := planner{}
	var root *node
	for _, field := range parsed.Root().Fields {
		if root, err = named.plan(&field.Type, ""); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func parseJSON(source string) (any, error) {
	var tree any
	if err := json.Unmarshal([]byte(source), &tree); err != nil {
		return nil, errors.New("it is not JSON, nests too deeply or has an attribute twice; " + jsonPlace(err, source))
	}
	return tree, nil
}

// jsonPlace says where a JSON error is. The library's own message can be as long as the schema.
func jsonPlace(err error, source string) string {
	offset := len(source)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = min(offset, int(syntax.ByteOffset))
	}
	return "see line " + strconv.Itoa(1+strings.Count(source[:offset], "\n"))
}

// parer counts the values that it has kept.
type parer struct{ values int }

// pare removes the attributes that do not bear on reading. Registries accept defaults that do not
// fit their field, and what was written with such a schema is sound.
func (p *parer) pare(tree any, depth int) error {
	if p.values++; p.values > maxSchemaValues {
		return fmt.Errorf("it has over %d JSON values; remove unused types", maxSchemaValues)
	}
	if depth > maxSchemaDepth {
		return fmt.Errorf("it is nested over %d deep", maxSchemaDepth)
	}
	switch tree := tree.(type) {
	case string:
		if len(tree) > schematext.MaxNameBytes {
			return fmt.Errorf("a name is over %d bytes", schematext.MaxNameBytes)
		}
	case []any:
		for _, item := range tree {
			if err := p.pare(item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		logical, _ := tree["logicalType"].(string)
		for key, value := range tree {
			switch key {
			case "type", "name", "namespace", "fields", "items", "values", "symbols", "size", "precision", "scale":
				if err := p.pare(value, depth+1); err != nil {
					return err
				}
			default:
				delete(tree, key)
			}
		}
		if logical != "" {
			tree[logicalKey] = logical
		}
	}
	return nil
}
