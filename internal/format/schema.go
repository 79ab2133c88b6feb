package format

import (
	"crypto/sha256"
	"fmt"
	"unicode/utf8"
)

// MaxSchemaBytes bounds the texts and names of a Schema together.
const MaxSchemaBytes = 1 << 20

// The types of schema.
const (
	SchemaAvro     = "avro"
	SchemaProtobuf = "protobuf"
	SchemaJSON     = "json"
)

// Schema is all that it takes to decode a message, so that an audit needs no registry.
type Schema struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// References are all that Text needs, directly or not. Each comes after those that it needs itself.
	References []SchemaReference `json:"references,omitempty"`
	// Message is the full name of the Protobuf message of a local schema. Framed messages name their own.
	Message string `json:"message,omitzero"`
}

// SchemaReference is a schema that another refers to by name: an Avro type, or a Protobuf file.
type SchemaReference struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Valid reports whether an entry can hold s.
func (s *Schema) Valid() bool {
	size, valid := 0, s.Type != ""
	texts := []string{s.Type, s.Text, s.Message}
	for _, reference := range s.References {
		texts = append(texts, reference.Name, reference.Text)
	}
	for _, text := range texts {
		size, valid = size+len(text), valid && utf8.ValidString(text)
	}
	return valid && size <= MaxSchemaBytes+len(s.Type)
}

// ShortHash tells schemas apart for people. It is the first 16 bytes of the hash of the schema's RFC 8785 text.
func (s *Schema) ShortHash() string { return fmt.Sprintf("%.16x", sha256.Sum256(Canonical(s))) }

// SchemaEntry is the entry that gives a registry's schema, for the messages that name its id from an offset on.
type SchemaEntry struct {
	FirstOffset int64 `json:"firstOffset"`
	// ID is a decimal number or a GUID.
	ID     string `json:"id"`
	Schema Schema `json:"schema"`
}

// Entry encodes s.
func (s SchemaEntry) Entry() Entry {
	return Entry{Raw: wrap(KindSchema, s, Payload{}), Kind: KindSchema, Schema: &s}
}

func (s SchemaEntry) valid() bool { return inRange(s.FirstOffset) && s.ID != "" && s.Schema.Valid() }
