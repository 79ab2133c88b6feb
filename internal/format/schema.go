package format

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
