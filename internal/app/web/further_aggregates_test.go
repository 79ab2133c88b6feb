package web

import (
	"net/http"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/archives"
)

func TestFurtherAggregatesAreListedFromTheirMappingOn(t *testing.T) {
	site := archives.New(t)
	humid := func(station string, minute int, temperature, humidity string) string {
		return archives.WithHumidity(archives.Reading(station, minute, temperature), humidity)
	}
	log := site.Log(0).Seal(humid("a", 0, "1", "30")).Seal(humid("a", 120, "2", "30")).Seal(humid("b", 0, "3", "30")).Commit()
	log.Map(format.PlainJSON, "humidity").Commit().Seal(humid("a", 240, "4", "40")).Commit()
	site.Log(1).Seal(humid("a", 241, "5", "50")).Commit()
	c := newClient(t, site, Options{}, "").catchUp()
	c.get("status", http.StatusOK, `"furtherAggregates":["humidity"]`)
	c.get("windows?station=a", http.StatusOK, `"values":{"temperature":{"count":1,"min":1,`, `"values":{"temperature":{"count":1,"min":2,`, `"humidity":{"count":1,"min":40,`)
	c.get("series?station=a&field=humidity", http.StatusOK, `"valued":0`, `"values":{"count":1,"min":40,`)
	c.get("series?station=b&field=humidity", http.StatusOK, `"valued":0`)
	c.get("series?station=b&field=temperature", http.StatusOK, `"min":3,`)
	c.get("union?station=a&at=2024-01-01T04:00:00Z", http.StatusOK, `"humidity":{"count":2,"max":"50"`)
}
