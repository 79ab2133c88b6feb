package main

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/epochseal/epochseal/internal/test/expect"
)

// tourRequests has a request for each route, with parameters that bring out its optional members.
var tourRequests = []string{
	"/", "/receipt-checker.html", "/healthz", "/readyz", "/metrics",
	"/api/v1/status",
	"/api/v1/stations?limit=1",
	"/api/v1/windows?station=north",
	"/api/v1/series?station=north&field=temperature",
	"/api/v1/window?station=north&at=2024-01-01",
	"/api/v1/window?station=north&at=2024-01-01T04:00Z",
	"/api/v1/checkpoint?station=garden&at=2024-01-01",
	"/api/v1/union?station=north&at=2024-01-01",
	"/api/v1/records?station=garden&at=2024-01-01&limit=1",
	"/api/v1/payload?station=garden&at=2024-01-01",
	"/api/v1/proof?station=garden&at=2024-01-01",
	"/api/v1/receipt?station=garden&at=2024-01-01&record=0",
	"/api/v1/checkpoint", // This one is refused, and shows the form of an error.
}

// addRoutes adds the routes that a command's server answers, and the members of the API's answers.
func (tr tour) addRoutes(command, address string) {
	awaitHTTP(tr.t, address, "/readyz", "ok")
	for _, request := range tourRequests {
		status, body, err := get(tr.t.Context(), address, request)
		expect.NoError(tr.t, err)
		route, _, _ := strings.Cut(request, "?")
		if status == http.StatusOK {
			tr.addf("route %s %s", command, route)
		}
		if strings.HasPrefix(route, "/api/") {
			tr.addJSON(route, body)
		}
	}
}

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE (epochseal_.*)$`)
	metricSample = regexp.MustCompile(`(?m)^(epochseal_\w+)\{(.*)\}`)
	metricLabel  = regexp.MustCompile(`(\w+)="`)
)

// addMetrics adds a command's metrics with their types and labels, once they contain every phrase.
func (tr tour) addMetrics(command, address string, phrases ...string) {
	body := awaitHTTP(tr.t, address, "/metrics", phrases...)
	for _, match := range metricType.FindAllStringSubmatch(body, -1) {
		tr.addf("metric %s %s", command, match[1])
	}
	for _, sample := range metricSample.FindAllStringSubmatch(body, -1) {
		for _, label := range metricLabel.FindAllStringSubmatch(sample[2], -1) {
			tr.addf("metric %s %s label %s", command, sample[1], label[1])
		}
	}
}

// addNATS adds the streams, buckets, subjects and keys on a server, and the members of its events.
func (tr tour) addNATS(address string) {
	connection, err := nats.Connect("nats://" + address)
	expect.NoError(tr.t, err)
	defer connection.Close()
	js, err := jetstream.New(connection)
	expect.NoError(tr.t, err)
	ctx := tr.t.Context()
	for name := range js.StreamNames(ctx).Name() {
		stream, err := js.Stream(ctx, name)
		expect.NoError(tr.t, err)
		info := stream.CachedInfo()
		tr.addf("nats stream %s %s", name, strings.Join(info.Config.Subjects, " "))
		if name == "KV_epochseal_weather_leases" {
			continue // A lease exists only while it is held.
		}
		for sequence := info.State.FirstSeq; sequence <= info.State.LastSeq; sequence++ {
			message, err := stream.GetMsg(ctx, sequence)
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				continue // A bucket keeps only the last value of each key.
			}
			expect.NoError(tr.t, err)
			tr.addf("nats subject %s", message.Subject)
			tr.addJSON(name, string(message.Data))
		}
	}
}
