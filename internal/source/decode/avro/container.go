package avro

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro/ocf"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	containerMagic = "Obj\x01"
	syncBytes      = 16
	maxHeaderBytes = 4 << 20
	maxBlockBytes  = 64 << 20 // both as stored and decompressed
)

var errDamaged = errors.New("it is damaged; write or copy it again")

// IsContainer reports whether a file that begins with start is an Avro container file. Four bytes suffice.
func IsContainer(start []byte) bool { return bytes.HasPrefix(start, []byte(containerMagic)) }

// ContainerRecord is one record of a container file. Its slices are valid until the next is read.
type ContainerRecord struct {
	JSON   []byte        // nil if there is a Reason
	Avro   []byte        // the record's own bytes, after decompression
	Reason record.Reason // why the record has no JSON
}

// ContainerReader reads an Avro container file, and holds one block of it at a time. The caller must
// bound how much it takes from a small file.
type ContainerReader struct {
	in      *bufio.Reader
	schema  format.Schema
	decoder *Decoder
	codec   ocf.Codec // nil if the file is not compressed
	sync    []byte

	stored bytes.Buffer
	block  []byte // what is unread of the current block
	left   int64  // the records in block
	json   []byte

	records, bytesIn int64
	err              error
}

// NewContainerReader reads the header of a container file.
func NewContainerReader(r io.Reader) (*ContainerReader, error) {
	c := &ContainerReader{in: bufio.NewReader(r)}
	if err := c.readHeader(); err != nil {
		return nil, fmt.Errorf("cannot read the header of the Avro file: %w", err)
	}
	return c, nil
}

// Schema returns the schema in the file's header.
func (c *ContainerReader) Schema() format.Schema { return c.schema }

// Close releases the decompressor. It does not close the file.
func (c *ContainerReader) Close() error {
	if c.codec == nil {
		return nil
	}
	return c.codec.Close()
}

// Next returns the next record, or io.EOF after the last. A record whose end cannot be found hides
// those after it, so it is an error and no reject. After an error, Next returns that error again.
func (c *ContainerReader) Next() (ContainerRecord, error) {
	if c.err != nil {
		return ContainerRecord{}, c.err
	}
	next, err := c.next()
	if c.err = err; err != nil && !errors.Is(err, io.EOF) {
		c.err = fmt.Errorf("cannot read record %d of the Avro file: %w", c.records+1, err)
	}
	c.records++
	return next, c.err
}

func (c *ContainerReader) next() (ContainerRecord, error) {
	for c.left == 0 {
		if err := c.readBlock(); err != nil {
			return ContainerRecord{}, err
		}
	}
	r := newReader(c.json[:0], c.block)
	r.value(c.decoder.root, 0)
	c.json = r.out
	c.left--
	switch {
	case r.stopped == record.TooLarge || r.stopped == record.TooDeep:
		return ContainerRecord{}, errors.New("its JSON is over 4 MiB, or nested over 64 deep; write the file without that record")
	case r.stopped != "" || c.left == 0 && len(r.in) > 0:
		return ContainerRecord{}, errDamaged
	}
	next := ContainerRecord{Avro: c.block[:len(c.block)-len(r.in)]}
	next.JSON, next.Reason = r.result(nil)
	c.block = r.in
	return next, nil
}

func (c *ContainerReader) readHeader() error {
	if start, err := c.read(int64(len(containerMagic))); err != nil {
		return err
	} else if !IsContainer(start) {
		return errors.New("it is no Avro container file")
	}
	metadata, err := c.readMetadata()
	if err != nil {
		return err
	}
	sync, err := c.read(syncBytes)
	if err != nil {
		return err
	}
	c.sync = bytes.Clone(sync)
	c.schema = format.Schema{Type: format.SchemaAvro, Text: metadata["avro.schema"]}
	if c.decoder, err = Compile(c.schema); err != nil {
		return err
	}
	switch name := metadata["avro.codec"]; name {
	case "", "null":
	case "deflate":
		c.codec = ocf.DeflateCodec(0)
	case "snappy":
		c.codec = ocf.SnappyCodec()
	case "zstandard":
		c.codec, err = ocf.ZstdCodec(nil, nil)
	default:
		err = fmt.Errorf("the codec %.40s is not supported; write the file with null, deflate, snappy or zstandard", text.Safe(name))
	}
	return err
}

func (c *ContainerReader) readMetadata() (map[string]string, error) {
	metadata := map[string]string{}
	for {
		count, err := c.readLong()
		if err == nil && count < 0 {
			count = -count
			_, err = c.readLong()
		}
		if err != nil || count == 0 {
			return metadata, err
		}
		for range count {
			key, err := c.readHeaderString()
			if err != nil {
				return nil, err
			}
			value, err := c.readHeaderString()
			if err != nil {
				return nil, err
			}
			if key == "avro.schema" || key == "avro.codec" {
				metadata[key] = value
			}
		}
	}
}

func (c *ContainerReader) readHeaderString() (string, error) {
	size, err := c.readLong()
	if err != nil {
		return "", err
	}
	if size > maxHeaderBytes-c.bytesIn {
		return "", errors.New("it is over 4 MiB; write the file with less metadata")
	}
	b, err := c.read(size)
	return string(b), err
}

func (c *ContainerReader) readBlock() error {
	if _, err := c.in.Peek(1); err != nil {
		return err
	}
	count, err := c.readLong()
	if err != nil {
		return err
	}
	size, err := c.readLong()
	if err != nil {
		return err
	}
	if size > maxBlockBytes {
		return errors.New("its block is over 64 MiB; write the file with smaller blocks")
	}
	stored, err := c.read(size + syncBytes)
	if err != nil {
		return err
	}
	block, synced := bytes.CutSuffix(stored, c.sync)
	if !synced {
		return errDamaged
	}
	if c.codec != nil && len(block) > 0 {
		if block, err = c.codec.(ocf.BoundedDecompressor).DecompressBounded(block, maxBlockBytes); err != nil {
			// The cause is left out: it names an option of the library, and may pass for the end of the file.
			return errors.New("its block is damaged, or over 64 MiB when decompressed; write the file again, with smaller blocks")
		}
	}
	// Records that take no bytes say nothing, and a block could claim any number of them.
	if count < 0 || count > int64(len(block)) || count == 0 && len(block) > 0 {
		return errDamaged
	}
	c.block, c.left = block, count
	return nil
}

func (c *ContainerReader) readLong() (int64, error) {
	start, err := c.in.Peek(binary.MaxVarintLen64)
	v, n := binary.Varint(start)
	if n <= 0 {
		return 0, shortRead(err)
	}
	c.bytesIn += int64(n)
	_, err = c.in.Discard(n)
	return v, err
}

// read returns n bytes, which are valid until the next read. It takes memory only as they arrive.
func (c *ContainerReader) read(n int64) ([]byte, error) {
	if n < 0 {
		return nil, errDamaged
	}
	c.stored.Reset()
	if _, err := io.CopyN(&c.stored, c.in, n); err != nil {
		return nil, shortRead(err)
	}
	c.bytesIn += n
	return c.stored.Bytes(), nil
}

func shortRead(err error) error {
	switch {
	case err == nil:
		return errDamaged
	case errors.Is(err, io.EOF):
		return errors.New("it is cut short; copy it again, or wait until it is written in full")
	}
	return err
}
