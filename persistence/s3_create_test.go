package persistence_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/persistence"
)

// mockStore has every object, and answers each PUT with the status that put returns for its path.
func mockStore(t *testing.T, put func(path string) int) persistence.Archive {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
		if r.Method == http.MethodPut {
			w.WriteHeader(put(r.URL.Path))
		}
	}))
	t.Cleanup(server.Close)
	s3test.Writer.Become(t)
	return openArchive(t, s3test.Location(server.Listener.Addr().String(), "p"))
}

func TestOnlyAFailedConditionMeansThatAnObjectExists(t *testing.T) {
	statuses := map[int]bool{http.StatusPreconditionFailed: true, http.StatusConflict: true, http.StatusForbidden: false, http.StatusNotImplemented: false}
	if testenv.Thorough() {
		statuses[http.StatusServiceUnavailable] = false // The client tries this one again for some seconds.
	}
	for status, exists := range statuses {
		err := createText(t, mockStore(t, func(string) int { return status }), "x", "text")
		if err == nil || errors.Is(err, fs.ErrExist) != exists {
			t.Errorf("status %d: %v", status, err)
		}
	}
}

func raceCreates(t *testing.T, a persistence.Archive) error {
	return a.(interface {
		RaceCreates(context.Context, string) error
	}).RaceCreates(t.Context(), "weather")
}

func TestAStoreThatLetsTwoRacersWinIsRefused(t *testing.T) {
	var created sync.Map
	expect.NoError(t, raceCreates(t, mockStore(t, func(path string) int {
		if _, taken := created.LoadOrStore(path, true); taken {
			return http.StatusPreconditionFailed
		}
		return http.StatusOK
	})))
	expect.Fault(t, raceCreates(t, mockStore(t, func(string) int { return http.StatusOK })), fault.Usage, "two simultaneous requests")
}
