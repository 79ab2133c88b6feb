package profile

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Hosts without a zone database must read the same times.

	"github.com/epochseal/epochseal/internal/base/fault"
)

var fixedOffset = regexp.MustCompile(`^(?i:UTC|GMT)?([+-])([01]?[0-9]|2[0-3])(?::?([0-5][0-9]))?$`)

// LoadZone reads a zone name such as Europe/Berlin, or a fixed offset such as +01:00 or
// UTC+1. The location's String is the spelling that profiles and imports record.
func LoadZone(name string) (*time.Location, error) {
	if m := fixedOffset.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[2])
		minutes, _ := strconv.Atoi("0" + m[3])
		seconds := hours*3600 + minutes*60
		if seconds == 0 {
			return time.UTC, nil
		}
		if m[1] == "-" {
			seconds = -seconds
		}
		spelling := time.Unix(0, 0).In(time.FixedZone("", seconds)).Format("-07:00")
		return time.FixedZone(spelling, seconds), nil
	}
	if strings.EqualFold(name, "UTC") || name == "Z" {
		return time.UTC, nil
	}
	// Refuse these names, because their meaning depends on the host's configuration.
	if name != "" && name != "Local" && name != "localtime" && name != "posixrules" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fault.Usagef("%s %q: use a zone name such as Europe/Berlin, or a fixed offset such as +01:00", fault.Flag("timezone"), name)
}
