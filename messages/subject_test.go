package messages_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
)

func TestSubjectsAreStable(t *testing.T) {
	for station, token := range map[string]string{
		"00433": "00433", "a-B_c": "a-B_c", "": "%", "%": "%25", "a.b *>": "a%2Eb%20%2A%3E", "Köln\r\n": "K%C3%B6ln%0D%0A",
	} {
		if got := messages.Subject("weather", messages.KindSealed, station); got != "epochseal.weather.sealed."+token {
			t.Errorf("%q has the subject %s", station, got)
		}
	}
}

func TestAnyStationIsOneTokenAndComesBack(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		station := string(rapid.SliceOf(rapid.Byte()).Draw(t, "station"))
		subject := messages.Subject("p", messages.KindVerdict, station)
		if strings.Count(subject, ".") != 3 || strings.ContainsAny(subject, "*> \t\r\n\x00") {
			t.Fatalf("subject %q", subject)
		}
		if pipeline, kind, got, err := messages.ParseSubject(subject); pipeline != "p" || kind != messages.KindVerdict || got != station || err != nil {
			t.Fatalf("%q gives %q, %q, %q, %v", subject, pipeline, kind, got, err)
		}
	})
}

func TestOnlyOurOwnSpellingParses(t *testing.T) {
	for _, subject := range []string{"", "epochseal.p.sealed", "epochseal.p.sealed.", "other.p.sealed.a", "epochseal.p.sealed.a.b", "epochseal.p.sealed.%41", "epochseal.p.sealed.%2e", "epochseal.p.sealed.%2", "epochseal.p.sealed.*"} {
		if _, _, station, err := messages.ParseSubject(subject); err == nil {
			t.Errorf("%q gives the station %q", subject, station)
		}
	}
}
