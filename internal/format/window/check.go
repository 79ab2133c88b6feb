package window

import (
	"fmt"
	"io"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/record"
)

// Check streams the payload of the window key and recomputes its Summary. The error wraps a
// *Violation unless the records are canonical, sorted, distinct and of that window. Any other error
// comes from reading payload.
func (r *Rules) Check(key record.Key, payload io.Reader) (Summary, error) {
	c := cursor{rules: r, worker: r.acquire(), input: payload}
	defer c.close()
	return c.check(key)
}

// CheckBytes is Check for a payload in memory.
func (r *Rules) CheckBytes(key record.Key, payload []byte) (Summary, error) {
	c := cursor{rules: r, worker: r.acquire(), unread: payload}
	defer c.close()
	return c.check(key)
}

func (c *cursor) check(key record.Key) (Summary, error) {
	if err := c.countAll(key, c.worker.hash); err != nil {
		return Summary{}, err
	}
	return c.worker.finish(), nil
}

// countAll checks and counts the whole payload, and passes each block of it to hash.
func (c *cursor) countAll(key record.Key, hash func(block []byte)) error {
	for c.err == nil && c.fill() {
		hash(c.countBlock(key))
	}
	if c.err == nil && c.number == 0 {
		c.fail(causeEmpty)
	}
	return c.err
}

// countBlock checks and counts the complete lines in c.unread, and returns their bytes. For a
// payload in memory it stops after blockBytes, so that the block is still in the CPU cache when it
// is hashed.
func (c *cursor) countBlock(key record.Key) []byte {
	block, size := c.unread, 0
	end := c.rules.profile.WindowEnd(key.Start)
	for (size < blockBytes || c.input != nil) && c.advance() {
		if string(c.station) != key.Station {
			c.err = violation(c.number, fmt.Sprintf("the record is of station %s, not %s", text.Safe(string(c.station)), text.Safe(key.Station)))
			break
		}
		if t := c.line.Time.Millis(); t < key.Start || t >= end {
			c.err = violation(c.number, fmt.Sprintf("the record's time, %s, is outside the window from %s to %s", t, key.Start, end))
			break
		}
		c.worker.count(c.line.Time, c.line.Text, c.values())
		size += len(c.line.Text) + 1
	}
	return block[:size]
}
