package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/epochseal/epochseal/actors/pipeline"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	p, err := pipeline.Open(ctx, pipeline.Config{
		Dir:      dir,
		Pipeline: "cold-chain",
		Profile:  pipeline.Profile{Window: time.Hour, Aggregate: []string{"temperature"}},
	})
	if err != nil {
		log.Panic(err)
	}
	defer p.Close()

	totals, err := p.Seal(ctx, pipeline.Records(
		[]byte(`{"station":"fridge-7","time":"2024-03-01T10:00:00Z","temperature":4.1}`),
		[]byte(`{"station":"fridge-7","time":"2024-03-01T10:30:00Z","temperature":4.4}`),
		[]byte(`{"station":"fridge-7","time":"2024-03-01T11:00:00Z","temperature":4.2}`),
		[]byte(`{"station":"fridge-7","temperature":4.2}`),
	))
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%d records in %d windows, %d rejected\n", totals.Accepted, totals.Windows, totals.Rejected)
	// Output: 3 records in 2 windows, 1 rejected
}
