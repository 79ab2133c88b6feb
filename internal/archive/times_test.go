package archive_test

import (
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestADateIsTheFirstInstantOfItsDay(t *testing.T) {
	for _, c := range [][3]string{
		{"Europe/Berlin", "2026-03-29", "2026-03-29T00:00:00+01:00"},
		{"America/Havana", "2024-03-10", "2024-03-10T01:00:00-04:00"},   // Midnight is skipped.
		{"America/Havana", "2024-11-03", "2024-11-03T00:00:00-04:00"},   // It comes twice.
		{"America/Santiago", "2024-04-07", "2024-04-07T00:00:00-04:00"}, // The hour before it comes twice.
		{"Pacific/Apia", "2011-12-30", "2011-12-31T00:00:00+14:00"},     // The whole day is skipped.
		{"Asia/Kathmandu", "2040-01-01", "2040-01-01T00:00:00+05:45"},
		{"Europe/Berlin", "2040-12-31", "2040-12-31T00:00:00+01:00"},
		{"Europe/Berlin", "2041-01-01", "2041-01-01T00:00:00+01:00"},
		{"Europe/Berlin", "2026-07-01 12:00-03", "2026-07-01T12:00:00-03:00"},
	} {
		got := testenv.Must(archive.ParseTimeIn(c[1], testenv.Must(profile.LoadZone(c[0]))))
		expect.Equal(t, c[1]+" in "+c[0], got.Format(time.RFC3339), c[2])
	}
}
