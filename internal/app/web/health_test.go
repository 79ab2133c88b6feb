package web

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/epochseal/epochseal/internal/app/drift"
	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/write/control"
)

// expectHealth checks the state, and then the kinds of the problems.
func (c *client) expectHealth(want string, phrases ...string) {
	c.t.Helper()
	c.get("status", 200, phrases...)
	h := c.page.health()
	got := string(h.State)
	for _, p := range h.Problems {
		got += " " + p.Kind
	}
	expect.Equal(c.t, "the health", got, want)
}

// sound returns a site with one log that is anchored.
func sound(t *testing.T) (*archives.Site, *archives.Log) {
	site := archives.New(t)
	return site, site.Log(0).Seal(archives.Reading("a", 0, "1")).Commit().Anchor()
}

func TestAPackThatIsLostOrChangedIsAFailureUntilItIsRestored(t *testing.T) {
	site, log := sound(t)
	c, pack := newClient(t, site, Options{}, "").catchUp(), log.Last().Pack
	c.expectHealth("ok", `"coverage":{"entries":2,"anchored":2,`)

	restore := edit(t, site, pack, ":1", ":10")
	c.catchUp().expectHealth("failed damage", "bytes, not the")
	expect.NoError(t, os.Remove(site.Path(pack)))
	c.catchUp().expectHealth("failed damage", "is missing")
	restore()
	c.wait(recheckEvery).expectHealth("ok")

	// An edit of the same length shows only to a request.
	restore = edit(t, site, pack, ":1", ":2")
	c.get("records"+first, 200, `"stored":"altered"`)
	c.wait(recheckEvery).expectHealth("failed damage", "not the ones that were sealed")
	restore()
	c.wait(recheckEvery).expectHealth("ok")

	expect.NoError(t, os.Remove(site.Path(log.ID.SegmentName(0))))
	c.catchUp().expectHealth("failed damage", "segment")
}

func TestARegisterThatDiffersFromTheLedgerIsAFailureAndGivesNoFigures(t *testing.T) {
	const period = "period?station=a&field=temperature"
	site, log := sound(t)
	r := site.Register().Start(nil).Summarize(archives.States(log)).Anchor(log)
	r.Correct(register.Correction{}, archives.Reading("a", 0, "1")).Anchor(log)
	c := newClient(t, site, Options{}, "").catchUp()
	c.expectHealth("ok")
	c.get(period, 200, `"excluded":1`)

	for entry := int64(2); entry >= 0; entry-- {
		expect.NoError(t, os.Remove(site.Path(register.SegmentName(archives.Pipeline, entry))))
		c = newClient(t, site, Options{}, "").catchUp()
		c.expectHealth("failed register", "but 3 are anchored")
		c.get(period, 409, "not known which values are excluded")
	}

	site.Register().Start(nil).Summarize(archives.States(log)).Summarize(archives.States(log))
	c.catchUp().expectHealth("failed register", "has forked from the ledger")
}

func TestAnchoringThatMakesNoProgressIsAWarning(t *testing.T) {
	site, log := sound(t)
	c := newClient(t, site, Options{}, "").catchUp()
	log.Seal(archives.Reading("a", 120, "1")).Commit()
	c.catchUp().expectHealth("ok", `"coverage":{"entries":3,"anchored":2,`)
	c.wait(anchorPatience).expectHealth("warning anchoring", "1 entry waiting")

	// A server that starts later knows from the register how long that has lasted.
	site.Register().Start(nil).Summarize(archives.States(log))
	newClient(t, site, Options{}, "").catchUp().expectHealth("warning anchoring")

	log.Anchor().Seal(archives.Reading("a", 240, "1")).Commit()
	c.catchUp().expectHealth("ok")
}

func TestAcceptedGapsAreAWarningAndAreListed(t *testing.T) {
	site, log := sound(t)
	log.Add(format.Gap{OffsetStart: 1, OffsetEnd: 40, Reason: "retention"}.Entry(), nil)
	log.Commit().Anchor()
	c := newClient(t, site, Options{}, "").catchUp()
	c.expectHealth("warning gaps", `"gaps":1`)
	c.get("gaps", 200, `{"gaps":[{"log":"readings/0","offsetStart":1,"offsetEnd":40,"reason":"retention"}],"total":1}`)
}

func TestPollsThatHangAreNotTakenForGoodNews(t *testing.T) {
	site, _ := sound(t)
	c := newClient(t, site, Options{}, "").catchUp()
	c.page.Close()
	c.clock.Advance(pollPatience + time.Second)
	c.expectHealth("failed archive ledger")

	unread := NewPage(PageConfig{Workspace: c.page.Workspace})
	expect.Equal(t, "the state before the first poll", unread.health().State, checking)
}

func TestTheHealthHasWhatTheProcessInTheFolderSays(t *testing.T) {
	site, _ := sound(t)
	c := newClient(t, site, Options{}, "").catchUp()
	file := status.NewFile(c.page.Workspace.Options)
	publish := func(change func(*status.Status)) {
		s := status.Status{Version: status.Version, Pipeline: archives.Pipeline, Time: c.clock.Now(), Node: &status.Node{Phase: status.Sealing}}
		change(&s)
		expect.NoError(t, file.Publish(s))
	}
	halted := status.Partition{Topic: "readings", Entries: 2, Problem: "offsets were lost", Live: &status.Live{Phase: control.Halted}}
	for want, change := range map[string]func(*status.Status){
		"ok":                func(*status.Status) {},
		"failed source":     func(s *status.Status) { s.Node.Problem = "cannot fetch on Kafka" },
		"failed partition":  func(s *status.Status) { s.Partitions = []status.Partition{halted} },
		"failed process":    func(s *status.Status) { s.Time = s.Time.Add(-time.Minute) },
		"warning anchoring": func(s *status.Status) { s.Anchoring.Problem = "the chain is stalled" },
		"warning register":  func(s *status.Status) { s.Register.Problem = "a pack is lost" },
		"warning attester": func(s *status.Status) {
			s.Register.Attesters = []status.Attester{{Kind: "witness", Problem: "refused"}}
		},
		"warning field-missing": func(s *status.Status) { s.Warnings = []drift.Warning{{Kind: drift.FieldMissing}} },
	} {
		publish(change)
		c.expectHealth(want, `"sealing":true`)
	}

	publish(func(*status.Status) {})
	expect.NoError(t, file.Close())
	c.expectHealth("failed process", "has died", `"sealing":false`)
	publish(func(s *status.Status) { s.Node.Phase = status.Stopping })
	expect.NoError(t, file.Close())
	c.expectHealth("ok", `"sealing":false`)
}

func TestAStrangerInTheGroupIsAFailure(t *testing.T) {
	var h health
	h.checkRunning(&status.Status{Node: &status.Node{Strangers: []string{"staging-0"}}})
	if len(h.Problems) != 1 || h.Problems[0].Severity != failed || !strings.Contains(h.Problems[0].What, "staging-0") {
		t.Errorf("problems: %+v", h.Problems)
	}
}
