package lies

import (
	"bytes"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// batched seals three records from one message.
func batched(s *scene) { s.Map(archives.Batches).SealBatch(three...) }

// batchedLater has its mapping in a segment that a filtered run skips.
func batchedLater(s *scene) {
	s.Seal(reading("c", 0, "3")).Commit().Map(archives.Batches).Commit().SealBatch(three...)
}

// widened adds a further aggregate, and changes the text of the aggregates that follow.
func widened(old, changed string) func(*scene) {
	return func(s *scene) {
		s.Map(format.PlainJSON, "humidity").Seal(archives.WithHumidity(three[0], "40"))
		s.Falsify(func(w *format.Window) { w.Aggregates = bytes.Replace(w.Aggregates, []byte(old), []byte(changed), 1) })
	}
}

// humidityOf40 is the further aggregate of widened.
const humidityOf40 = `"humidity":{"count":1,"max":"40","mean":"40","min":"40","sum":"40"},`

// schemas gives a schema under each id, and then tells the truth.
func schemas(padding int, ids ...string) func(*scene) {
	return func(s *scene) {
		for _, id := range ids {
			s.Add(format.SchemaEntry{ID: id, Schema: format.Schema{Type: format.SchemaAvro, Text: `"string"` + strings.Repeat("\n", padding)}}.Entry(), nil)
		}
		honest(s)
	}
}

func TestEveryCheckerPassesAnEntryLargerThanAMessageOfNATS(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	// Each newline takes two bytes in the entry.
	s := lie{tell: schemas(600_000, "1")}.stage(t)
	for checker, check := range checkers {
		expect.Equal(t, "the objections of "+checker, check(s), "")
	}
}
