package web

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/write/control"
)

// stillPartition is a partition actor at one moment.
type stillPartition struct {
	control.Partition
	status  control.PartitionStatus
	open    []control.OpenWindow
	rejects []record.Reject
}

func (p *stillPartition) Status() control.PartitionStatus { return p.status }

func (p *stillPartition) OpenWindows(context.Context, string) ([]control.OpenWindow, error) {
	return p.open, nil
}

func (p *stillPartition) PendingRejects(context.Context) ([]record.Reject, error) {
	return slices.Clone(p.rejects), nil
}

func (c *client) run(log format.LogID) *stillPartition {
	partition := &stillPartition{status: control.PartitionStatus{Log: log}}
	c.page.Partitions = func() []control.Partition { return []control.Partition{partition} }
	return partition
}

func openAt(hour int) control.OpenWindow {
	return control.OpenWindow{Key: record.Key{Station: "a", Start: record.MillisOf(archives.Start.Add(time.Duration(hour) * time.Hour))}, Records: 1}
}

func TestAWindowIsListedExactlyOnceOnItsWayFromOpenToSealed(t *testing.T) {
	site, log := sound(t)
	c := newClient(t, site, Options{}, "").catchUp()
	partition := c.run(log.ID)
	partition.open = []control.OpenWindow{openAt(2)}
	c.get("windows?station=a", 200, `"total":1`, `"openTotal":1`)

	// The page has not polled since, and the actor first lists the durable window once more.
	partition.status.Head = log.Seal(archives.Reading("a", 120, "2")).Commit().Last().Head.Head
	c.get("windows?station=a", 200, `"total":2`, `"openTotal":0`)
	partition.open, partition.status.Head = nil, log.Seal(archives.Reading("a", 240, "2")).Commit().Last().Head.Head
	c.get("window?station=a&at=2024-01-01T04:00Z", 200)

	partition.open = []control.OpenWindow{openAt(6), openAt(8), openAt(10)}
	c.get("windows?station=a&limit=1&openOffset=1", 200, `"open":[{"log":"readings/0","windowStart":"2024-01-01T08:00:00Z"`, `"records":1}],"openTotal":3`)
	c.get("stations?state=open", 200, `"open":3`)
}

func TestRejectsArePagedFromThePendingOnesBack(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Reject("zero", "one").Commit().Reject("two", "\xff").Commit()
	c := newClient(t, site, Options{}, "").catchUp()
	partition := c.run(log.ID)
	partition.rejects = []record.Reject{{Offset: 4, Reason: record.Tombstone}, {Offset: 5, Reason: record.NoTime, Data: []byte("a" + strings.Repeat("ü", shownRejectBytes))}}
	for query, want := range map[string]string{
		"": "5 4 3 2 1 0 of 6, 2 pending", "offset=1&limit=2": "4 3 of 6, 2 pending", "offset=3&limit=2": "2 1 of 6, 2 pending", "offset=6": "of 6, 2 pending",
		"reason=not-json&offset=1": "2 1 0 of 4, 0 pending", "reason=tombstone": "4 of 1, 1 pending", "log=readings/1": "of 0, 0 pending",
	} {
		answer, got := decoded[rejectsAnswer](c, "rejects?"+query), ""
		for _, r := range answer.Rejects {
			got += fmt.Sprint(r.Offset, " ")
		}
		expect.Equal(t, query, got+fmt.Sprintf("of %d, %d pending", answer.Total, answer.Pending), want)
	}
	c.get("rejects", 200, `üü","length":8193}`, `"explanation":"the message has no value","pending":true,"length":0}`, `"base64":"/w=="`, `"pending":false,"text":"zero"`)

	partition.rejects = []record.Reject{{Offset: 3, Reason: record.NotJSON}}
	c.get("rejects", 200, `"total":4,"pending":0`)
	edit(t, site, log.Last().Pack, "two", "owt")
	c.get("rejects", 200, `"text":"one"`, `"problem":"the rejects in pack`)
}
