package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/twmb/avro"
)

// recordSchema holds a generated record so that it decodes to the same canonical form.
const recordSchema = `{"type":"record","name":"Reading","fields":[{"name":"time","type":"string"},{"name":"station","type":"string"},
{"name":"temperature","type":"double"},{"name":"humidity","type":"int"},{"name":"pressure","type":"double"},{"name":"windSpeed","type":"double"},
{"name":"direction","type":"int"},{"name":"state","type":"string"}]}`

func asAvro() (func([]byte) ([]byte, error), error) {
	schema, err := avro.Parse(recordSchema)
	return func(text []byte) ([]byte, error) {
		var reading struct {
			Time        string  `json:"time"        avro:"time"`
			Station     string  `json:"station"     avro:"station"`
			Temperature float64 `json:"temperature" avro:"temperature"`
			Humidity    int32   `json:"humidity"    avro:"humidity"`
			Pressure    float64 `json:"pressure"    avro:"pressure"`
			WindSpeed   float64 `json:"windSpeed"   avro:"windSpeed"`
			Direction   int32   `json:"direction"   avro:"direction"`
			State       string  `json:"state"       avro:"state"`
		}
		if err := json.Unmarshal(text, &reading); err != nil {
			return nil, err
		}
		return schema.Encode(&reading)
	}, err
}

func renamed(text []byte) ([]byte, error) {
	return bytes.Replace(text, []byte(`"temperature"`), []byte(`"temp_c"`), 1), nil
}

// decode measures topics that need a decoder or a mapping, against Kafka Streams on the plain one. All must give the same roots.
func (b *bench) decode(ctx context.Context) (results []result, _ error) {
	spec, schemaFile := b.topicWindows(), b.Path("reading.avsc")
	broker, err := b.startBroker(ctx)
	if err != nil {
		return nil, err
	}
	encodeAvro, err := asAvro()
	if err := errors.Join(err, os.WriteFile(schemaFile, []byte(recordSchema), 0o600)); err != nil {
		return nil, err
	}
	if err := errors.Join(produceAs(ctx, broker, "avro", spec, encodeAvro), produceAs(ctx, broker, "renamed", spec, renamed)); err != nil {
		return nil, err
	}
	var contenders []*contender
	var targets []float64
	for i, c := range []struct {
		name   string
		target float64
		args   []string
	}{
		{"Avro", 3, []string{"avro", "--schema", schemaFile}},
		{"JSON with a field renamed", 3, []string{"renamed", "--map", ".temperature = .temp_c | del(.temp_c)"}},
		{"JSON with a field computed, in gojq", 0, []string{"renamed", "--map", ".temperature = .temp_c + 0 | del(.temp_c)"}},
	} {
		ours := b.afresh(c.name, b.Path(fmt.Sprint("sealed-", i)), 0, slices.Concat([]string{"run", "--until-end", "--brokers", broker, "--topics"}, c.args)...)
		contenders, targets = append(contenders, ours), append(targets, c.target)
		results = append(results, result{work: fmt.Sprintf("`run --until-end`, %s, %s", c.name, spec), ours: ours})
	}
	peer, err := b.raceStreams(ctx, broker, contenders...)
	if err != nil {
		return nil, err
	}
	for i := range results {
		results[i].against, results[i].goals = peer, []goal{lessCPU(results[i].ours, peer, targets[i])}
		if err == nil {
			err = b.sameRoots(ctx, b.Path(fmt.Sprint("sealed-", i)), peer.roots)
		}
	}
	return results, err
}
