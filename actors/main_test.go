package actors_test

import (
	"flag"
	"log"
	"testing"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

// TestMain lowers the number of cases per property, because each case runs several actors.
// A thorough run keeps rapid's default of 100, and -rapid.checks overrides both.
func TestMain(m *testing.M) {
	if !testenv.Thorough() {
		if err := flag.Set("rapid.checks", "25"); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
