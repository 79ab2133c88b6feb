package control

import (
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/source/decode"
)

// Conversion is what a command asks for of the way from messages to checkpoints. Its zero value asks for no change.
type Conversion struct {
	// Decoding is nil unless it was given. A topic then keeps the one that it has, and a file is read as plain JSON.
	// The same goes for its decoder alone.
	Decoding *format.Decoding
	// Aggregate has fields to aggregate, which may go beyond the profile's. One that a log has taken on stays.
	Aggregate []string
	// AcceptChange lets a log that exists take on another decoding, and any log further fields.
	AcceptChange bool
	// Registry is nil unless it was given.
	Registry decode.Registry
}

// Mapping returns the mapping that a log is to have, without its offset, given the one that it has. A new log has that
// of its topic's first partition. It fails if that is a change which was not accepted.
func (c Conversion) Mapping(log format.LogID, p *profile.Profile, has *format.Mapping, isNew bool) (format.Mapping, error) {
	wanted := format.Mapping{Version: format.MappingVersion, Decoding: has.Decoding, Aggregate: p.Beyond(slices.Concat(has.Aggregate, c.Aggregate))}
	isFile := log.Topic == format.FilesTopic
	if isFile {
		wanted.Decoding = format.PlainJSON
	}
	if c.Decoding != nil {
		wanted.Decoding = c.Decoding.Or(wanted.Decoding)
	}
	if c.AcceptChange {
		return wanted, nil
	}
	// A release may improve a preset. A topic goes on with the text in its log, until the change is accepted.
	if wanted.Preset != nil && has.Preset != nil && wanted.Preset.Name == has.Preset.Name && !isFile {
		wanted.Preset = has.Preset
	}
	switch {
	case !slices.Equal(wanted.Aggregate, has.Aggregate):
		added := new(p.Aggregating(has.Aggregate)).Beyond(wanted.Aggregate)
		return wanted, fault.Usagef("log %s does not aggregate %q; to do so from here on, add %s, which auditors will see", log, added, fault.Flag("accept-change"))
	case !wanted.Equal(has.Decoding) && !isNew && !isFile:
		return wanted, fault.Usagef("the messages of log %s are %s; to have them %s from here on, add %s, which auditors will see",
			log, has.Decoding, wanted.Decoding, fault.Flag("accept-change"))
	}
	return wanted, nil
}
