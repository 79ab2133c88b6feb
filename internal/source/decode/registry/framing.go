// Package registry reads Confluent's framing of Kafka messages, and fetches schemas from a schema registry.
package registry

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/google/uuid"
)

// The Kafka headers that name the schema of a message's value and of its key.
const (
	ValueHeader = "__value_schema_id"
	KeyHeader   = "__key_schema_id"
)

// The first byte of each form of an ID.
const (
	numberMagic = 0
	guidMagic   = 1
)

// ID names a schema in a registry, by number or by GUID. It is comparable.
type ID struct {
	guid   uuid.UUID
	number uint32
	isGUID bool
}

// String returns the decimal number, or the GUID in lower case with hyphens.
func (id ID) String() string {
	if id.isGUID {
		return id.guid.String()
	}
	return strconv.FormatUint(uint64(id.number), 10)
}

// ParseID reads exactly what String returns.
func ParseID(s string) (ID, error) {
	var id ID
	if number, err := strconv.ParseUint(s, 10, 31); err == nil {
		id = ID{number: uint32(number)}
	} else if guid, err := uuid.Parse(s); err == nil {
		id = ID{guid: guid, isGUID: true}
	}
	if id.String() != s {
		return ID{}, fmt.Errorf("%.64q is no schema id; give a decimal number, or a GUID in lower case", s)
	}
	return id, nil
}

// Split returns the schema that a message's value or key names, and what a decoder's
// AppendFramedJSON takes. The header is the value of ValueHeader or KeyHeader, or nil. If there is
// one, data has no prefix. Split allocates only to join Protobuf's indexes in a header with the body.
func Split(data, header []byte) (id ID, rest []byte, ok bool) {
	const guidEnd = 1 + len(uuid.UUID{})
	switch {
	case header == nil:
		return cutNumber(data)
	case len(header) >= guidEnd && header[0] == guidMagic:
		id, rest = ID{guid: uuid.UUID(header[1:guidEnd]), isGUID: true}, header[guidEnd:]
	default:
		if id, rest, ok = cutNumber(header); !ok {
			return ID{}, nil, false
		}
	}
	if len(rest) == 0 {
		return id, data, true
	}
	return id, slices.Concat(rest, data), true
}

func cutNumber(b []byte) (id ID, rest []byte, ok bool) {
	if len(b) < 5 || b[0] != numberMagic {
		return ID{}, nil, false
	}
	// A registry's ids are signed. It would take a larger number for a wrong path, not for an unknown schema.
	number := binary.BigEndian.Uint32(b[1:])
	if number > math.MaxInt32 {
		return ID{}, nil, false
	}
	return ID{number: number}, b[5:], true
}
