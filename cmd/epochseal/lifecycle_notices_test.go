package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/write/lifecycle"
)

func (c *cli) unfinishedRemovals() []status.Removal {
	c.t.Helper()
	return objects[status.Status](c.ok("status", "--json"))[0].UnfinishedRemovals
}

// interrupt has a removal crash at its first write to the named folder.
func (c *cli) interrupt(request lifecycle.Request, folder string) {
	c.t.Helper()
	errCrash := fault.Haltf("the process has crashed")
	err := removeWith(c.t.Context(), c.watched(func(name string) error {
		if strings.HasPrefix(name, "weather/"+folder+"/") {
			return errCrash
		}
		return nil
	}), request)
	if !errors.Is(err, errCrash) {
		c.t.Fatalf("the removal did not crash: %v", err)
	}
}

func TestStatusSaysHowToFinishARemoval(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newCLI(t)
	c.ok("seal", c.file("first.ndjson", flatReadings(0, 4, tenant, neighbor)), "--window", "1h", "--anchor=heads", "--accept-reading")
	expiry, next := lifecycle.Request{Before: flatsStart.Add(time.Hour), Reason: "it's old"}, objects[status.Status](c.ok("status", "--json"))[0].Register.Entries
	c.interrupt(expiry, "register")
	expect.Equal(t, "the marker", testenv.Must(os.ReadFile(c.path(fmt.Sprintf("archive/weather/removing/%012d", next)))), []byte{})
	expect.Equal(t, "what is unfinished before it is in the register", c.unfinishedRemovals(), nil)

	c.interrupt(expiry, "packs")
	expect.Equal(t, "what is unfinished", c.unfinishedRemovals(), []status.Removal{{Entry: next, Before: expiry.Before, Reason: expiry.Reason}})
	c.interrupt(eraseTenant, "packs")
	c.ok("status").says(`epochseal expire --before 2020-01-01T01:00:00Z --reason 'it'\''s old' --pipeline weather --dir `+c.path(""),
		"epochseal erase --station NAME --from START --to END --reason 'request 114' --pipeline weather")
	c.ok("expire", "--before", "2020-01-01T01:00:00Z", "--reason", expiry.Reason)
	if left := c.unfinishedRemovals(); len(left) != 1 || left[0].Reason != eraseReason {
		t.Errorf("after the expiry, only the erasure should be unfinished: %v", left)
	}
	c.ok("erase", "--station", tenant, "--reason", eraseReason)
	expect.Equal(t, "the markers", testenv.Must(filepath.Glob(c.path("archive/weather/removing/*"))), nil)
}

func TestARemovalThatTheLedgerLacksIsNotAnchored(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, removal := range [][]string{{"expire", "--before", "2020-01-01T01:00:00Z"}, {"erase", "--station", tenant}} {
		c := newCLI(t)
		c.ok("seal", c.file("first.ndjson", flatReadings(0, 4, tenant, neighbor)), "--window", "1h", "--anchor=heads", "--accept-reading")
		ledgerFile := c.path("ledger/epochseal.ledger")
		before := testenv.Must(os.ReadFile(ledgerFile))
		c.ok(append(removal, "--reason", "asked for")...)
		c.ok("verify", "--require-anchored").says("all anchored")

		expect.NoError(t, os.WriteFile(ledgerFile, before, 0o644))
		c.ok("verify").says("no confirmed head covers the correction or removal", "some entries not yet anchored")
		c.exit(1, "verify", "--require-anchored")
		c.exit(1, "verify", "--require-anchored", "--station", tenant)
		c.ok("verify", "--require-anchored", "--station", neighbor, "--from", "2020-01-01T02:00:00Z")
		c.ok("anchor", "--anchor=heads")
		c.ok("verify", "--require-anchored")
	}
}

func TestAReceiptsVerdictSaysWhatHasBecomeOfItsRevision(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, removal := range [][]string{{"expire", "--before", "2020-01-02"}, {"erase", "--station", tenant}} {
		c := newCLI(t)
		c.ok("seal", c.file("first.ndjson", flatReadings(0, 2, tenant)), "--window", "1h", "--station-field", "station")
		prove := func() string {
			return c.file("receipt.json", c.ok("prove", "--station", tenant, "--at", "2020-01-01T00:00Z").stdout)
		}
		outdated := func(receipt string) (details string) {
			for _, notice := range objects[receiptVerdict](c.ok("verify-receipt", receipt, "--json", "--archive", c.path("archive")))[0].Notices {
				if notice.Kind == finding.Outdated {
					details += notice.Detail
				}
			}
			return details
		}
		first := prove()
		expect.Equal(t, "the notice at first", outdated(first), "")
		c.ok("seal", c.file("late.ndjson", lateReading(tenant)))
		expect.Equal(t, "the notice after an amendment", outdated(first), "the receipt is of revision 0, and the window now has revision 1, with 4 records")
		expect.Equal(t, "the notice for the amendment", outdated(prove()), "")
		c.ok(append(removal, "--reason", eraseReason)...)
		expect.Equal(t, "the notice after the removal", outdated(first), "the receipt's revision has been removed since, so the archive no longer has this record")
		c.ok("seal", c.file("again.ndjson", lateReading(tenant)+"\n"))
		c.ok("verify-receipt", first, "--archive", c.path("archive")).says("outdated: station "+tenant, "has been removed since, and the window was sealed afresh", "PASSED")
		expect.Equal(t, "the notice for what was sealed afresh", outdated(prove()), "")
	}
}
