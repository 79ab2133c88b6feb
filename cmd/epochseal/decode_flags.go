package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/epochseal/epochseal/internal/app/run"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/base/tlsfiles"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/source/decode/preset"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
)

// addDecodeFlags adds the flags that say how messages become records, as far as files and topics share them.
func addDecodeFlags(command *cobra.Command, o *decode.Options, acceptChange *bool) {
	flags := command.Flags()
	flags.StringVar(&o.Decode, "decode", "", "`form` of the messages: "+strings.Join(decode.Decoders, ", ")+" (default json)")
	flags.StringVar(&o.Precision, "precision", "", "`unit` of the times in line protocol: ns, us, ms or s (default ns)")
	flags.StringVar(&o.Preset, "preset", "", "mapping for a known kind of message, by `name`: "+strings.Join(preset.Names(), ", "))
	flags.StringVar(&o.Map, "map", "", "jq `program` that yields the records of each message, after any preset")
	flags.StringVar(&o.MapFile, "map-file", "", "`file` that holds that program")
	flags.BoolVar(acceptChange, "accept-change", false, "take on a further field in --aggregate, or another decoder or mapping for a topic, with an entry that auditors see")
	completeWith(command, "decode", decode.Decoders...)
	completeWith(command, "preset", preset.Names()...)
	completeWith(command, "precision", "ns", "us", "ms", "s")
}

// addTopicDecodeFlags adds all that run takes to convert messages. The result completes o once flags are parsed.
func addTopicDecodeFlags(command *cobra.Command, o *run.Options) func() error {
	var all decode.Options
	var byTopic topicMappings
	flags := command.Flags()
	addDecodeFlags(command, &all, &o.Conversion.AcceptChange)
	flags.StringVar(&all.DecodeKey, "decode-key", "", "`form` of the keys: schema, text or hex (default: schema if the values name theirs, and else text)")
	completeWith(command, "decode-key", format.KeyBySchema, format.KeyAsText, format.KeyAsHex)
	flags.StringVar(&all.Schema, "schema", "", "`file`, .avsc or .proto, by which all messages are decoded, in place of a registry")
	flags.StringVar(&all.SchemaMessage, "schema-message", "", "`name` of the message in that .proto file, if it has several")
	flags.Var(&byTopic, "mappings", "for each topic, settings in place of --decode, --preset, --map and the like; best given in the config file")
	openRegistry := addRegistryFlags(command)
	return func() (err error) {
		if o.Conversion.Decoding, err = all.Resolve(); err != nil {
			return err
		}
		o.TopicDecodings = map[string]*format.Decoding{}
		for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
			// A topic that is listed with nothing is one of plain JSON.
			if o.TopicDecodings[topic], err = cmp.Or(byTopic[topic], decode.Options{Decode: format.DecodeJSON}).Resolve(); err != nil {
				return fault.Errorf("the mapping of topic %s: %w", text.Safe(topic), err)
			}
		}
		o.Conversion.Registry, err = openRegistry()
		return err
	}
}

// topicMappings is a flag whose value is YAML.
type topicMappings map[string]decode.Options

func (*topicMappings) Type() string   { return "yaml" }
func (*topicMappings) String() string { return "" }

func (m *topicMappings) Set(value string) error {
	decoder := yaml.NewDecoder(strings.NewReader(value))
	decoder.KnownFields(true)
	if err := decoder.Decode(m); err != nil {
		return fmt.Errorf("write `TOPIC: {preset: NAME}` for each topic, with any of decode, decode-key, precision, schema, schema-message, preset, map and map-file: %s",
			strings.NewReplacer(" in type decode.Options", "", "decode.Options", "settings", "main.topicMappings", "topics").Replace(err.Error()))
	}
	return nil
}

// addRegistryFlags adds the flags that say how to reach a schema registry. The result gives nil if none is named.
func addRegistryFlags(command *cobra.Command) func() (decode.Registry, error) {
	var o registry.Options
	var ca, cert, key string
	flags := command.Flags()
	flags.StringVar(&o.URL, "schema-registry", "", "`URL` of the schema registry, for Avro or Protobuf that names its schema")
	flags.StringVar(&o.User, "schema-registry-user", "", "`user` or API key for the registry")
	flags.StringVar(&o.Password, "schema-registry-password", "", "its `password`; best given as EPOCHSEAL_SCHEMA_REGISTRY_PASSWORD")
	flags.StringVar(&o.Token, "schema-registry-token", "", "bearer `token` in place of those; best given as EPOCHSEAL_SCHEMA_REGISTRY_TOKEN")
	flags.StringVar(&ca, "schema-registry-ca", "", "PEM `file` of the authority that vouches for the registry (default: the system's)")
	flags.StringVar(&cert, "schema-registry-cert", "", "PEM `file` of the client certificate for mutual TLS")
	flags.StringVar(&key, "schema-registry-key", "", "PEM `file` of that certificate's key")
	return func() (_ decode.Registry, err error) {
		switch {
		case o.URL == "" && o.User+o.Password+o.Token+ca+cert+key != "":
			return nil, fault.Usagef("there are settings for a schema registry, but none is named; give --schema-registry URL")
		case o.URL == "":
			return nil, nil
		case ca+cert+key != "":
			if o.TLS, err = tlsfiles.Client("--schema-registry", ca, cert, key); err != nil {
				return nil, err
			}
		}
		client, err := registry.New(o)
		if err != nil {
			return nil, fault.Usagef("%w", err)
		}
		return client, nil
	}
}
