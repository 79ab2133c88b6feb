package file

import (
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestOnlyVersion2JoinsAMAndPM(t *testing.T) {
	f := open(t, "station,date,clock,half,v\na,2024-07-14,12:30,AM,1\n", Options{TimeColumns: []string{"date", "clock", "half"}})
	if records, _ := canonical(t, f, Options{}); f.Reading.Version != 2 || !strings.Contains(records, "2024-07-14T00:30:00Z") {
		t.Errorf("version %d gives %s", f.Reading.Version, records)
	}
	f.Reading.HalfDay = false
	testenv.Must(0, f.Use(testenv.Must(f.Reading.marshal())))
	if s := testenv.Must(f.Sample(t.Context())); f.Reading.Version != 1 || len(s.Rejects) != 1 || s.Rejects[0].Reason != record.BadTime {
		t.Errorf("version %d gives %+v", f.Reading.Version, s)
	}
}
