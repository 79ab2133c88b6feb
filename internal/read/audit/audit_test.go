package audit_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/messages"
)

// scene is an operator's site, and the NATS server that it shares with auditors.
type scene struct {
	*archives.Site
	t      *testing.T
	server *natstest.Server
	config actors.AuditConfig
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{Site: archives.New(t), t: t, server: natstest.Start(t)}
	s.config = actors.AuditConfig{NATS: s.server.Address, Archive: s.Path(""), Ledger: s.Dir + "/ledger", PublicKeys: []string{s.Signer.Public + "\n"}, Logger: natstest.Quiet}
	return s
}

func (s *scene) must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

func seal(log *archives.Log, stations ...string) *archives.Log {
	for _, station := range stations {
		log.Seal(archives.Reading(station, int(log.Next), "1"))
	}
	return log.Commit()
}

func brief(v messages.Verdict) string {
	text := fmt.Sprint(v.Scope, " ", v.Index, " ", v.Outcome)
	for _, finding := range v.Findings {
		text += " " + finding.Kind
	}
	if v.Anchor != nil {
		text += " anchored"
	}
	return text
}

func (s *scene) toEnd() (verdicts []messages.Verdict, _ error) {
	config := s.config
	config.UntilEnd = true
	for verdict, err := range actors.Audit(s.t.Context(), config) {
		if err != nil {
			return verdicts, err
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

// expect runs a new auditor to the end.
func (s *scene) expect(want ...string) {
	s.t.Helper()
	verdicts, err := s.toEnd()
	s.must(err)
	var got []string
	for _, verdict := range verdicts {
		got = append(got, brief(verdict))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("verdicts (-want +got):\n%s%+v", diff, verdicts)
	}
}

// follow starts an auditor that goes on, and returns a check of its next verdict.
func (s *scene) follow() (next func(want string)) {
	ctx, cancel := context.WithTimeout(s.t.Context(), testproc.Timeout)
	pull, stop := iter.Pull2(actors.Audit(ctx, s.config))
	s.t.Cleanup(func() { cancel(); stop() })
	seen := map[string]bool{}
	return func(want string) {
		s.t.Helper()
		verdict, err, ok := pull()
		for ok && seen[brief(verdict)] {
			verdict, err, ok = pull()
		}
		seen[want] = true
		if !ok || err != nil || brief(verdict) != want {
			s.t.Fatalf("got %+v, %v; want %s", verdict, err, want)
		}
	}
}

func (s *scene) send(events ...string) {
	var batch []bus.Message
	for _, event := range events {
		batch = append(batch, bus.Message{Subject: messages.Subject(archives.Pipeline, messages.KindSealed, "a"), Data: []byte(event)})
	}
	s.must(s.server.Connect().Publish(s.t.Context(), batch))
}

func eventFor(segment *format.Segment, claim *messages.Checkpoint) string {
	return string(format.Canonical(messages.Event{Version: 1, Kind: messages.KindSealed, Segment: segment.Number, Head: segment.Head.Note, Checkpoint: claim}))
}

func TestVerdictsAreAsSpecified(t *testing.T) {
	s := newScene(t)
	s.config.Ledger = ""
	seal(s.Log(0).Reject("junk"), "a").Seal(archives.Reading("b", 0, "1")).Falsify(func(w *format.Window) { w.Root[0]++ }).Commit()
	s.expect("rejects 1 passed", "window 2 passed", "window 3 failed invalid")
	var all bytes.Buffer
	for _, message := range s.server.Stored(messages.KindVerdict) {
		// The wording of a detail is not part of the format.
		text, _, cut := strings.Cut(string(message.Data), `"detail":"`)
		if cut {
			_, rest, _ := strings.Cut(string(message.Data), `"}],`)
			text += `"detail":"…"}],` + rest
		}
		fmt.Fprintf(&all, "%s\n%s\n", message.Subject, text)
	}
	testenv.Golden(t, "../../../messages/testdata/verdicts.txt", all.Bytes())
}

func TestResumesAndFindsWhatWasNeverAnnounced(t *testing.T) {
	s := newScene(t)
	log := seal(s.Log(0), "a", "b")
	s.expect("window 1 passed", "window 2 passed")
	s.expect()
	seal(seal(log, "a").Anchor(), "c")
	s.expect("window 3 passed anchored", "window 4 passed", "log 3 passed anchored")
	s.config.Group = "other"
	s.expect("window 1 passed anchored", "window 2 passed anchored", "window 3 passed anchored", "window 4 passed", "log 3 passed anchored")
}

func TestVerdictThatWasNotReadComesAgain(t *testing.T) {
	s := newScene(t)
	seal(s.Log(0), "a", "b")
	for range actors.Audit(t.Context(), s.config) {
		break
	}
	s.expect("window 1 passed", "window 2 passed")
}

func TestForgedEventsNeitherPassNorStopIt(t *testing.T) {
	s := newScene(t)
	log, next := seal(s.Log(0), "a"), s.follow()
	next("window 1 passed")
	stranger := archives.New(t)
	stranger.Signer = archives.Key(2)
	forged := seal(stranger.Log(0), "x", "y", "z").Last()
	seal(seal(log, "b"), "c")
	s.send("", "{", "[]", `{"head":7}`, `{"head":"x","segment":-1}`, strings.Repeat("[", 100_000), eventFor(forged, nil),
		strings.Replace(eventFor(log.Last(), nil), `"segment":2`, `"segment":-9`, 1), eventFor(log.Last(), &messages.Checkpoint{Station: "invented"}))
	next("window 2 passed")
	next("window 3 passed")
	log.Anchor()
	next("log 3 passed anchored")
	for _, verdict := range natstest.Read[messages.Verdict](s.server, messages.KindVerdict) {
		if verdict.Outcome != messages.Passed || verdict.Checkpoint != nil && len(verdict.Checkpoint.Station) > 1 {
			t.Errorf("published %+v", verdict)
		}
	}
}

func TestGoesOnAfterAnOutageOfNATS(t *testing.T) {
	s := newScene(t)
	log, next := seal(s.Log(0), "a"), s.follow()
	next("window 1 passed")
	s.server.Stop()
	seal(log, "b")
	s.server.Resume()
	s.send(eventFor(log.Last(), nil))
	next("window 2 passed")
}

func TestDamageFailsItsOwnWindow(t *testing.T) {
	s := newScene(t)
	log := seal(seal(seal(s.Log(0), "a"), "b"), "c")
	s.must(os.WriteFile(s.Path(log.Segments[0].Pack), []byte(archives.Reading("a", 0, "2")+"\n"), 0o644))
	s.must(os.Remove(s.Path(log.Segments[1].Pack)))
	s.expect("window 1 failed altered", "window 2 failed missing", "window 3 passed")
}

func TestRemembersTheLastHead(t *testing.T) {
	s := newScene(t)
	log := seal(seal(s.Log(0), "a"), "b")
	s.expect("window 1 passed", "window 2 passed")
	s.must(os.Remove(s.Path(log.ID.SegmentName(1))))
	s.expect("log 2 failed rolled-back")
	log.Segments = log.Segments[:1]
	seal(log, "c", "d")
	s.expect("log 3 failed forked")
	s.must(os.RemoveAll(s.Path(log.ID.Folder())))
	if verdicts, _ := s.toEnd(); len(verdicts) != 1 || brief(verdicts[0]) != "log 2 failed missing" {
		t.Errorf("without the log: %+v", verdicts)
	}
}

func TestHeadsFromElsewhereAreHeldAgainstTheArchive(t *testing.T) {
	other := seal(archives.New(t).Log(0), "x", "y").Last()
	t.Run("in an event", func(t *testing.T) {
		s := newScene(t)
		seal(s.Log(0), "a")
		s.send(eventFor(other, nil))
		s.expect("window 1 passed", "log 2 failed rolled-back")
	})
	t.Run("on the ledger, below the greatest", func(t *testing.T) {
		s := newScene(t)
		s.Publish(ledger.HeadItem(other.Head))
		seal(s.Log(0), "a", "b", "c").Anchor()
		if verdicts, err := s.toEnd(); err != nil || brief(verdicts[0]) != "log 3 failed forked" {
			t.Errorf("%+v, %v", verdicts, err)
		}
	})
}

func TestAnotherKeyPassesNothing(t *testing.T) {
	s := newScene(t)
	seal(s.Log(0), "a")
	s.config.PublicKeys = []string{archives.Key(2).Public}
	s.expect("log 1 failed wrong-key")
}

func TestGroupGivesEachVerdictOnce(t *testing.T) {
	s := newScene(t)
	for partition := range int32(6) {
		seal(s.Log(partition), "a", "b")
	}
	var members sync.WaitGroup
	for range 3 {
		members.Go(func() {
			if _, err := s.toEnd(); err != nil {
				t.Error(err)
			}
		})
	}
	members.Wait()
	var got []string
	for _, verdict := range natstest.Read[messages.Verdict](s.server, messages.KindVerdict) {
		got = append(got, verdict.Origin+" "+brief(verdict))
	}
	slices.Sort(got)
	if len(got) != 12 || len(slices.Compact(got)) != 12 {
		t.Errorf("got %q", got)
	}
}

func TestWrongSettingsAreUsageErrors(t *testing.T) {
	s := newScene(t)
	good := s.config
	for want, change := range map[string]func(){
		"nothing of pipeline": func() {},
		"public key, signer":  func() { s.config.PublicKeys = nil },
		"malformed":           func() { s.config.PublicKeys = []string{"junk"} },
		"audit group":         func() { s.config.Group = "a.b" },
		"needs NATS":          func() { s.config.NATS = "" },
	} {
		s.config = good
		change()
		if _, err := s.toEnd(); fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFailureShowsAtEachStartUntilItIsMended(t *testing.T) {
	s := newScene(t)
	s.config.Ledger = ""
	pack := s.Path(seal(s.Log(0), "a").Last().Pack)
	s.must(os.Rename(pack, pack+".away"))
	s.expect("window 1 failed missing")
	s.expect("window 1 failed missing")
	s.must(os.Rename(pack+".away", pack))
	s.expect("window 1 passed")
	s.expect()
}

func TestARivalHeadFromAnEventIsNotForgotten(t *testing.T) {
	s := newScene(t)
	s.config.Ledger = ""
	seal(s.Log(0), "a")
	s.expect("window 1 passed")
	s.send(eventFor(seal(archives.New(t).Log(0), "rival").Last(), nil))
	s.expect("log 1 failed forked")
	s.expect("log 1 failed forked")
}

func TestARivalHeadIsFoundUnderAnyNumberOfOthers(t *testing.T) {
	s := newScene(t)
	log := seal(s.Log(0), "a")
	items := []ledger.Item{ledger.HeadItem(seal(archives.New(t).Log(0), "rival").Last().Head)}
	for head := log.Last().Head.Head; len(items) < 300; head.Settled++ {
		items = append(items, ledger.HeadItem(testenv.Must(head.Sign(s.Signer))))
		log.Next = head.Settled
	}
	log.Commit()
	s.Publish(items...)
	verdicts, err := s.toEnd()
	s.must(err)
	expect.Equal(t, "the first verdict", brief(verdicts[0]), "log 1 failed forked")
}
