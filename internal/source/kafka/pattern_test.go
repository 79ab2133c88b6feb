package kafka_test

import (
	"slices"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/source/kafka"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestPatternsMatchWholeNamesAndNothingInternal(t *testing.T) {
	names := []string{"a", "ab", "b", "sensors.x", "old.sensors.x", "_schemas", "__consumer_offsets"}
	for text, want := range map[string][]string{
		"": nil, "a|ab": {"a", "ab"}, `sensors\..*`: {"sensors.x"}, "^b$": {"b"}, "sensors": nil, "_.*": nil, "a.*?": {"a", "ab"}, ".*": names[:5],
	} {
		pattern := testenv.Must(kafka.ParsePattern(text))
		expect.Equal(t, text, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !pattern.Matches(name) }), want)
	}
	_, err := kafka.ParsePattern("*.sensors")
	expect.Fault(t, err, fault.Usage, "--topic-pattern", "regular expression")
}
