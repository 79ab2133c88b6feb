package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/epochseal/epochseal/internal/source/decode/jsonout"
)

// message says how to read one type of message.
type message struct {
	fields   []field // as declared
	numbers  map[protowire.Number]int32
	always   []int32 // the fields that are written even if they are absent
	required int
	form     form
}

type field struct {
	key      string // as JSON, with its colon
	kind     protoreflect.Kind
	wire     protowire.Type
	slot     int32 // the field's index, or that of the first in its oneof
	repeated bool
	isMap    bool
	required bool
	message  *message
	enum     *enum
}

type enum struct {
	names map[int32]string // as JSON
	first int32
}

// indexed is a message as Confluent's message indexes find it. A map's entry has an index, but no plan.
type indexed struct {
	plan   *message
	nested []indexed
}

// planner works from a queue, since a chain of types can be as long as the schema.
type planner struct {
	messages map[protoreflect.FullName]*message
	enums    map[protoreflect.FullName]*enum
	queue    []protoreflect.MessageDescriptor
}

func newPlanner() *planner {
	return &planner{messages: map[protoreflect.FullName]*message{}, enums: map[protoreflect.FullName]*enum{}}
}

// message returns a plan that is complete after finish.
func (p *planner) message(d protoreflect.MessageDescriptor) *message {
	m := p.messages[d.FullName()]
	if m == nil {
		m = &message{numbers: map[protowire.Number]int32{}, form: formOf(d)}
		p.messages[d.FullName()] = m
		p.queue = append(p.queue, d)
	}
	return m
}

func (p *planner) index(messages protoreflect.MessageDescriptors) []indexed {
	all := make([]indexed, messages.Len())
	for i := range all {
		if d := messages.Get(i); !d.IsMapEntry() {
			all[i] = indexed{plan: p.message(d), nested: p.index(d.Messages())}
		}
	}
	return all
}

func (p *planner) finish() {
	for len(p.queue) > 0 {
		d := p.queue[0]
		p.queue = p.queue[1:]
		m := p.messages[d.FullName()]
		for i := range d.Fields().Len() {
			p.addField(m, d.Fields().Get(i))
		}
	}
}

func (p *planner) addField(m *message, d protoreflect.FieldDescriptor) {
	index := int32(d.Index())
	f := field{
		key: jsonout.Key(string(d.Name())), kind: d.Kind(), wire: wireType(d.Kind()), slot: index,
		repeated: d.Cardinality() == protoreflect.Repeated, required: d.Cardinality() == protoreflect.Required, isMap: d.IsMap(),
	}
	if oneof := d.ContainingOneof(); oneof != nil {
		f.slot = int32(oneof.Fields().Get(0).Index())
	}
	if d.Message() != nil {
		f.message = p.message(d.Message())
	}
	if d.Enum() != nil {
		f.enum = p.enum(d.Enum())
	}
	if !d.HasPresence() {
		m.always = append(m.always, index)
	}
	if f.required {
		m.required++
	}
	m.numbers[d.Number()] = index
	m.fields = append(m.fields, f)
}

func (p *planner) enum(d protoreflect.EnumDescriptor) *enum {
	if e := p.enums[d.FullName()]; e != nil {
		return e
	}
	e := &enum{names: map[int32]string{}, first: int32(d.Values().Get(0).Number())}
	// Going backwards leaves each number with the first of its names.
	for i := d.Values().Len() - 1; i >= 0; i-- {
		value := d.Values().Get(i)
		e.names[int32(value.Number())] = jsonout.Quoted(string(value.Name()))
	}
	if d.FullName() == "google.protobuf.NullValue" {
		e.names[0] = "null"
	}
	p.enums[d.FullName()] = e
	return e
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

// packable reports whether several values of f may come in one run of bytes.
func (f *field) packable() bool {
	return f.repeated && f.wire != protowire.BytesType && f.wire != protowire.StartGroupType
}
