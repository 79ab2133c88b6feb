// Package record defines the types that sources, decoders and windows share: instants, window keys,
// chunks of source messages, batches of canonical records, and rejects.
package record

import (
	"cmp"
	"strings"
	"time"
)

// Instant is a point in time. Unlike time.Time it holds no pointer, so large slices of
// records cost the garbage collector nothing.
type Instant struct {
	Sec  int64 // since the Unix epoch
	Nsec int32 // in [0, 1e9)
}

// InstantOf converts t.
func InstantOf(t time.Time) Instant { return Instant{t.Unix(), int32(t.Nanosecond())} }

// Time returns i in UTC.
func (i Instant) Time() time.Time { return time.Unix(i.Sec, int64(i.Nsec)).UTC() }

// Millis returns i rounded down to a millisecond.
func (i Instant) Millis() Millis { return Millis(i.Sec*1000 + int64(i.Nsec/1e6)) }

// Compare orders instants, earliest first.
func (i Instant) Compare(j Instant) int {
	if i.Sec != j.Sec {
		return cmp.Compare(i.Sec, j.Sec)
	}
	return cmp.Compare(i.Nsec, j.Nsec)
}

// Millis counts milliseconds since the Unix epoch. Window bounds have this precision.
type Millis int64

// MillisOf returns t rounded down to a millisecond.
func MillisOf(t time.Time) Millis { return Millis(t.UnixMilli()) }

// Add returns m+d.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }

// Time returns m in UTC.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// String returns m in the canonical form of a time.
func (m Millis) String() string { return m.Time().Format(time.RFC3339Nano) }

// Key names a window within one source partition.
type Key struct {
	Station string
	Start   Millis
}

// Compare orders windows as a cut seals them: by station bytes, then by start.
func (k Key) Compare(l Key) int {
	if c := strings.Compare(k.Station, l.Station); c != 0 {
		return c
	}
	return cmp.Compare(k.Start, l.Start)
}
