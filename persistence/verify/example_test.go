package verify_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/epochseal/epochseal/actors/pipeline"
	"github.com/epochseal/epochseal/persistence"
	"github.com/epochseal/epochseal/persistence/verify"
)

func ExampleArchive() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	publicKey := sealSomeReadings(ctx, dir)

	archive, err := persistence.OpenArchive(ctx, filepath.Join(dir, "archive")) // or an s3:// URL
	if err != nil {
		log.Panic(err)
	}
	options := verify.Options{PublicKeys: []string{publicKey}, Ledger: filepath.Join(dir, "ledger"), RequireAnchored: true}
	report, err := verify.Archive(ctx, archive, options)
	fmt.Println(report.Outcome, report.Records, err)

	// Someone removes the records.
	if err := os.RemoveAll(filepath.Join(dir, "archive", "weather", "packs")); err != nil {
		log.Panic(err)
	}
	report, err = verify.Archive(ctx, archive, options)
	if errors.Is(err, verify.ErrEvidence) {
		for _, f := range report.Findings {
			fmt.Println(f.Kind, f.Station, f.WindowStart)
		}
	}
	// Output:
	// passed 2 <nil>
	// missing harbor 2024-01-01T00:00:00Z
	// missing summit 2024-01-01T06:00:00Z
}

// sealSomeReadings stands in for an operator, and returns the public key.
func sealSomeReadings(ctx context.Context, dir string) string {
	p, err := pipeline.Open(ctx, pipeline.Config{Dir: dir})
	if err != nil {
		log.Panic(err)
	}
	defer p.Close()
	if _, err := p.Seal(ctx, pipeline.Records(
		[]byte(`{"station":"harbor","time":"2024-01-01T00:10:00Z","temperature":2}`),
		[]byte(`{"station":"summit","time":"2024-01-01T06:10:00Z","temperature":-7}`),
	)); err != nil {
		log.Panic(err)
	}
	return p.PublicKey()
}
