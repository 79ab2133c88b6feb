package format

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// ProfileName names the object that fixes a pipeline's profile.
func ProfileName(pipeline string) string { return pipeline + "/profile.json" }

// KeyName names the nth public key, from 0, with which a pipeline has been signed.
func KeyName(pipeline string, n int) string { return fmt.Sprintf("%s/keys/%04d.pub", pipeline, n) }

// LogsFolder holds a folder per topic, and in that a folder per partition.
func LogsFolder(pipeline string) string { return pipeline + "/logs" }

// Folder holds the log's segments. A leading dot is escaped, since it would hide the folder.
func (id LogID) Folder() string {
	topic := id.Topic
	if rest, hidden := strings.CutPrefix(topic, "."); hidden {
		topic = "=" + rest
	}
	return fmt.Sprintf("%s/%s/%d", LogsFolder(id.Pipeline), topic, id.Partition)
}

// ParseFolder returns the log that has these folder names under LogsFolder.
func ParseFolder(pipeline, topic, partition string) (LogID, error) {
	if rest, hidden := strings.CutPrefix(topic, "="); hidden {
		topic = "." + rest
	}
	return ParseOrigin("epochseal/" + pipeline + "/" + topic + "/" + partition)
}

// SegmentName names the log's nth segment, from 0.
func (id LogID) SegmentName(n int64) string { return id.Folder() + "/" + SegmentBase(n) }

// SegmentBase is the last part of a segment's name.
func SegmentBase(n int64) string { return fmt.Sprintf("%012d.segment", n) }

// ParseSegmentBase is the inverse of SegmentBase.
func ParseSegmentBase(base string) (n int64, ok bool) {
	n, err := strconv.ParseInt(strings.TrimSuffix(base, ".segment"), 10, 64)
	return n, err == nil && n >= 0 && SegmentBase(n) == base
}

// PackHash returns the hash that names the pack of entries' payloads, or zero if they have none.
// Hashing the payloads' hashes binds the name to the content without reading it again.
func PackHash(entries []Entry) (sum Hash) {
	h, empty := sha256.New(), true
	for i := range entries {
		if payload := &entries[i].Payload; payload.Bytes > 0 {
			h.Write(payload.SHA256[:])
			empty = false
		}
	}
	if !empty {
		h.Sum(sum[:0])
	}
	return sum
}

// PackName names the pack with the given hash, or is empty if that is zero.
func PackName(pipeline string, hash Hash) string {
	if hash == (Hash{}) {
		return ""
	}
	sum := hex.EncodeToString(hash[:])
	return PacksFolder(pipeline) + "/" + sum[:2] + "/" + sum + ".ndjson"
}

// ParsePackName returns the hash in the name of a pack, or zero if there is none.
func ParsePackName(name string) (hash Hash) {
	if !decodeHash(&hash, []byte(strings.TrimSuffix(path.Base(name), ".ndjson"))) {
		return Hash{}
	}
	return hash
}

// PacksFolder holds a folder for the first two digits of each pack's name.
func PacksFolder(pipeline string) string { return pipeline + "/packs" }
