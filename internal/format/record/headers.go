package record

import (
	"encoding/binary"
	"iter"
)

// Headers are those of a Kafka message, as Kafka sends them: each key and each value behind its length. They are read
// only if a decoder or a mapping asks for them.
type Headers []byte

// With returns h with one more header. A nil value stays nil.
func (h Headers) With(key string, value []byte) Headers {
	h = append(binary.AppendVarint(h, int64(len(key))), key...)
	if value == nil {
		return binary.AppendVarint(h, -1)
	}
	return append(binary.AppendVarint(h, int64(len(value))), value...)
}

// All yields each key and value in order, as far as they are well formed.
func (h Headers) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := h; ; {
			var fields [2][]byte
			for i := range fields {
				length, size := binary.Varint(rest)
				if size <= 0 || length > int64(len(rest)-size) {
					return
				}
				if rest = rest[size:]; length >= 0 {
					fields[i], rest = rest[:length], rest[length:]
				}
			}
			if !yield(fields[0], fields[1]) {
				return
			}
		}
	}
}

// Last returns the value of the last header with that key, or nil.
func (h Headers) Last(key string) (last []byte) {
	for k, value := range h.All() {
		if string(k) == key {
			last = value
		}
	}
	return last
}
