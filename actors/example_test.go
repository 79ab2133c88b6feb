package actors_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/testkit"
)

func ExampleAudit() {
	ctx := context.Background()
	pipeline, stop := sealSomeReadings(ctx)
	defer stop()

	config := actors.AuditConfig{
		NATS:       pipeline.NATS,
		Archive:    pipeline.Archive,
		Ledger:     pipeline.Ledger,
		PublicKeys: []string{pipeline.PublicKey},
		UntilEnd:   true, // Leave this out to follow the pipeline for as long as ctx lasts.
	}
	for verdict, err := range actors.Audit(ctx, config) {
		if err != nil {
			log.Panic(err)
		}
		if verdict.Outcome != messages.Passed {
			fmt.Println("alarm:", verdict.Origin, verdict.Index, verdict.Findings)
		} else if c := verdict.Checkpoint; c != nil {
			fmt.Println(c.Station, c.WindowStart.Format(time.RFC3339), "has the proven mean", c.Aggregates["temperature"].Mean)
		}
	}
	// Output:
	// harbor 2024-01-01T00:00:00Z has the proven mean 2.5
	// summit 2024-01-01T00:00:00Z has the proven mean -7
}

// sealSomeReadings stands in for an operator.
func sealSomeReadings(ctx context.Context) (_ *testkit.Pipeline, stop func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	pipeline, err := testkit.StartPipeline(ctx, dir)
	if err != nil {
		log.Panic(err)
	}
	err = pipeline.Seal(ctx,
		`{"station":"harbor","time":"2024-01-01T00:10:00Z","temperature":2}`,
		`{"station":"summit","time":"2024-01-01T00:10:00Z","temperature":-7}`,
		`{"station":"harbor","time":"2024-01-01T00:20:00Z","temperature":3}`)
	if err != nil {
		log.Panic(err)
	}
	return pipeline, func() {
		pipeline.Close()
		os.RemoveAll(dir)
	}
}
