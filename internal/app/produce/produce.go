// Package produce sends the records of files to a Kafka topic, for the produce command.
package produce

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/workspace"
)

// Options say which files go to which topic.
type Options struct {
	Workspace workspace.Options
	// Files sets Kafka.Dir.
	Kafka kafka.Connection
	// Topic defaults to the pipeline's name.
	Topic     string
	Arguments file.Arguments
	Reading   file.Options
	Logger    *slog.Logger
	// OnPlanned and OnProgress are optional. OnPlanned is called before anything is sent.
	OnPlanned  func(*file.Set)
	OnProgress func(done, total int64)
}

// Result counts what Files did.
type Result struct {
	Topic string `json:"topic"`
	// Stored counts the messages that the brokers acknowledged.
	Stored int64 `json:"produced"`
	// Unkeyed records have no station or cannot be read. They are sent as they are, so that
	// the pipeline keeps them as rejects.
	Unkeyed int64 `json:"unkeyed"`
	// TooLarge records do not fit a Kafka message, and are not sent.
	TooLarge int64 `json:"tooLarge"`
}

// Files writes the records of files to a topic, in order and keyed by station.
func Files(ctx context.Context, o Options) (Result, error) {
	w, err := workspace.Open(ctx, o.Workspace)
	if err != nil {
		return Result{}, err
	}
	o.Topic, o.Kafka.Dir = cmp.Or(o.Topic, w.Catalog.Pipeline), w.Options.Path()
	if err := kafka.CheckTopic(o.Topic); err != nil {
		return Result{}, err
	}
	// If no field was given and the pipeline exists, use the pipeline's station and time fields.
	if given := o.Reading.Given; given.StationField == "" && given.TimeField == "" {
		if stored, exists, err := w.StoredProfile(ctx); err != nil {
			return Result{}, err
		} else if exists {
			o.Reading.Profile = &stored
		}
	}
	set, err := file.Open(ctx, o.Arguments, o.Reading)
	if err != nil {
		return Result{}, err
	}
	defer set.Close()
	if o.OnPlanned != nil {
		o.OnPlanned(set)
	}
	s := &sender{Options: o, files: set.Files, result: Result{Topic: o.Topic}}
	return s.run(ctx)
}

func (s *sender) run(ctx context.Context) (Result, error) {
	client, err := kafka.Connect(ctx, s.Kafka, s.Logger)
	if err != nil {
		return s.result, err
	}
	defer client.Close()
	if err := client.Prepare(ctx, s.Topic); err != nil {
		return s.result, err
	}
	if s.producer, err = client.Producer(s.Topic); err != nil {
		return s.result, err
	}
	defer s.producer.Close()

	err = s.sendAll(ctx)
	s.result.Stored = s.producer.Stored()
	if err != nil && !fault.Permanent(err) {
		return s.result, fault.Haltf("%w; the brokers have stored %s, and producing the files again is safe, since duplicates change no root",
			err, text.Count(s.result.Stored, "record"))
	}
	if err == nil && s.result.TooLarge > 0 {
		err = fault.Usagef("left out %s over the 1 MiB that a Kafka message holds, first at %s line %d; all others were produced",
			text.Count(s.result.TooLarge, "record"), text.Safe(s.tooLargeIn.Name), s.tooLargeAt)
	}
	return s.result, err
}

type sender struct {
	Options
	files    []*file.File
	producer *kafka.Producer
	result   Result

	tooLargeIn *file.File
	tooLargeAt int64
}

func (s *sender) sendAll(ctx context.Context) error {
	for _, file := range s.files {
		if err := s.sendFile(ctx, file); err != nil {
			return err
		}
	}
	return s.producer.Flush(ctx)
}

func (s *sender) sendFile(ctx context.Context, file *file.File) error {
	stations, err := newStationFinder(file.Reading)
	if err != nil {
		return err
	}
	return file.EachChunk(ctx, func(chunk *record.Chunk) error {
		for i, key := range stations.keys(chunk) {
			if err := s.send(ctx, file, key, &chunk.Messages[i]); err != nil {
				return err
			}
		}
		if s.OnProgress != nil {
			s.OnProgress(file.Progress())
		}
		return nil
	})
}

func (s *sender) send(ctx context.Context, file *file.File, key []byte, m *record.Message) error {
	value, oversize := m.Value, false
	if m.Origin != nil && m.Origin.Reject != "" {
		value, oversize = m.Origin.Bytes, m.Origin.Oversize != nil
	}
	if oversize || len(key)+len(value) > kafka.MaxMessageBytes {
		if s.result.TooLarge++; s.result.TooLarge == 1 {
			s.tooLargeIn, s.tooLargeAt = file, m.Line
		}
		return nil
	}
	if key == nil {
		s.result.Unkeyed++
	}
	return s.producer.Send(ctx, key, bytes.Clone(value))
}

// stationFinder finds each record's station exactly as a pipeline will. It must ignore the time
// field, since which times are valid depends on a profile that the producer may not have. So it
// takes the time from Message.Timestamp, which is 0 for files and is always valid.
type stationFinder struct {
	decoder *canon.Decoder
	batch   record.Batch
}

func newStationFinder(reading file.Reading) (*stationFinder, error) {
	p := profile.Default()
	p.StationField, p.TimeField, p.TimeFrom = reading.StationField, reading.TimeField, profile.FromTimestamp
	decoder, err := canon.NewDecoder(p, nil)
	return &stationFinder{decoder: decoder}, err
}

// keys returns the station of each of a file's messages, or nil where there is none.
func (f *stationFinder) keys(chunk *record.Chunk) [][]byte {
	f.decoder.Decode(&record.Chunk{Messages: chunk.Messages, Kafka: true}, 0, &f.batch)
	stations := make([][]byte, len(f.batch.Windows))
	for i, window := range f.batch.Windows {
		stations[i] = []byte(window.Station)
	}
	keys := make([][]byte, len(chunk.Messages))
	for _, r := range f.batch.Records {
		keys[r.Offset-chunk.Messages[0].Offset] = stations[r.Window]
	}
	return keys
}
