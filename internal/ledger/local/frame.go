package local

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/epochseal/epochseal/internal/ledger"
)

// The local ledger's file is a preamble and then a frame for each transaction:
//
//	header | index | items | the frame's offset
//
// The index has a hash and an item's offset for each key, so a search reads no item but
// those it finds. The closing offset lets a reader walk backward. docs/format.md has the bytes.
const (
	localMagic    = "epochseal local ledger 1\n"
	preambleBytes = int64(len(localMagic) + 2*idBytes + 1)
	idBytes       = 16

	frameMagic      = "\xffTX\n"
	headerBytes     = 72
	indexEntryBytes = 8
	itemPrefixBytes = 8
	trailerBytes    = 8
	maxFrameBytes   = 64 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.BigEndian
	errFrame   = errors.New("malformed transaction")
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// header starts a frame.
type header struct {
	Magic      [4]byte
	Nonce      [24]byte
	Offset     int64
	Number     int64
	Time       int64
	IndexBytes uint32
	ItemBytes  uint32
	IndexSum   uint32
	_          uint32 // The header's own checksum follows these zeros.
}

func (h *header) index() int64 { return h.Offset + headerBytes }
func (h *header) items() int64 { return h.index() + int64(h.IndexBytes) }
func (h *header) end() int64   { return h.items() + int64(h.ItemBytes) + trailerBytes }

// txID ends with the frame's offset, so finding a transaction takes no search.
func (h *header) txID() string {
	return hex.EncodeToString(order.AppendUint64(h.Nonce[:], uint64(h.Offset)))
}

func offsetOf(txID string) (offset int64, ok bool) {
	id, err := hex.DecodeString(txID)
	if err != nil || len(id) != 32 {
		return 0, false
	}
	return int64(order.Uint64(id[24:])), true
}

// parseHeader reads the header of a frame at offset.
func parseHeader(b []byte, offset int64) (h header, ok bool) {
	if len(b) < headerBytes || !bytes.HasPrefix(b, []byte(frameMagic)) || order.Uint32(b[headerBytes-4:]) != checksum(b[:headerBytes-4]) {
		return h, false
	}
	_, err := binary.Decode(b, order, &h)
	return h, err == nil && h.Offset == offset && h.IndexBytes%indexEntryBytes == 0 && h.end()-offset <= maxFrameBytes
}

// encodeFrame builds in buffer the frame of transaction number, to be written at offset.
func encodeFrame(buffer []byte, items []ledger.Item, offset, number, now int64) ([]byte, header) {
	h := header{Magic: [4]byte([]byte(frameMagic)), Offset: offset, Number: number, Time: now}
	rand.Read(h.Nonce[:])
	size := 0
	for _, item := range items {
		h.IndexBytes += uint32(len(item.Keys) * indexEntryBytes)
		size += itemPrefixBytes + 4 + 2*len(item.Keys) + item.Size()
	}
	start := headerBytes + int(h.IndexBytes)
	b := slices.Grow(buffer[:0], start+size+trailerBytes)[:start]
	index := b[headerBytes:headerBytes]
	for _, item := range items {
		at := len(b)
		b = order.AppendUint32(b[:at+itemPrefixBytes], uint32(len(item.Keys)))
		for _, key := range item.Keys {
			b = append(order.AppendUint16(b, uint16(len(key))), key...)
			index = order.AppendUint32(order.AppendUint32(index, checksum(b[len(b)-len(key):])), uint32(at-start))
		}
		b = append(b, item.Text...)
		order.PutUint32(b[at:], uint32(len(b)-at-itemPrefixBytes))
		order.PutUint32(b[at+4:], checksum(b[at+itemPrefixBytes:]))
	}
	h.ItemBytes, h.IndexSum = uint32(size), checksum(index)
	_, _ = binary.Encode(b, order, &h) // Fails only for a short buffer.
	order.PutUint32(b[headerBytes-4:], checksum(b[:headerBytes-4]))
	return order.AppendUint64(b, uint64(offset)), h
}

// cutItem checks the first item in b, and returns its body and what follows it.
func cutItem(b []byte) (body, rest []byte, err error) {
	if len(b) < itemPrefixBytes || int64(order.Uint32(b)) > int64(len(b)-itemPrefixBytes) {
		return nil, nil, errFrame
	}
	end := itemPrefixBytes + int(order.Uint32(b))
	if body = b[itemPrefixBytes:end]; len(body) < 4 || checksum(body) != order.Uint32(b[4:]) {
		return nil, nil, errFrame
	}
	return body, b[end:], nil
}

// filed returns what all items of the frame have in common.
func (h *header) filed() ledger.Filed {
	return ledger.Filed{TxID: h.txID(), Publisher: ledger.Local, Confirmations: 1, Block: h.Number, BlockTime: h.Time}
}

func parseItem(body []byte) (ledger.Item, error) {
	count, text, at := order.Uint32(body), string(body), 4
	keys := make([]string, 0, min(count, maxKeys))
	for range count {
		if len(body)-at < 2 || int(order.Uint16(body[at:])) > len(body)-at-2 {
			return ledger.Item{}, errFrame
		}
		end := at + 2 + int(order.Uint16(body[at:]))
		keys, at = append(keys, text[at+2:end]), end
	}
	return ledger.Item{Keys: keys, Text: text[at:]}, nil
}
