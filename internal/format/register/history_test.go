package register_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func replay(segments []*register.Segment) (h register.History, err error) {
	h.Pipeline = archives.Pipeline
	for i := 0; i < len(segments) && err == nil; i++ {
		err = h.Add(segments[i])
	}
	return h, err
}

func requireFinding(t *testing.T, err error, kind finding.Kind, phrase string) {
	t.Helper()
	if f, found := errors.AsType[finding.Finding](err); !found || f.Kind != kind || !strings.Contains(f.Error(), phrase) {
		t.Errorf("got %v; want a finding of kind %s that says %q", err, kind, phrase)
	}
}

func TestEachRuleStopsTheEntryThatBreaksIt(t *testing.T) {
	first, second, third := archives.Key(1), archives.Key(2), archives.Key(3)
	type teller = func(*archives.Register, register.Logs)
	listing := func(change func(register.Logs) register.Logs) teller {
		return func(r *archives.Register, logs register.Logs) { r.Summarize(change(logs)) }
	}
	claiming := func(change func(*register.LogState)) teller {
		return listing(func(logs register.Logs) register.Logs { logs[1].Segments++; change(&logs[1]); return logs })
	}
	handing := func(h register.Handover, signers ...keyfile.Signer) teller {
		return func(r *archives.Register, logs register.Logs) {
			r.Append(register.Entry{Handover: &h}, logs, signers...)
		}
	}
	renamed := testenv.Must(trust.ParseKey(first.Public)).Public("fresh")
	for name, c := range map[string]struct {
		tell teller
		kind finding.Kind
		says string
	}{
		"a second start": {func(r *archives.Register, logs register.Logs) { r.Start(logs) }, finding.Invalid, "and no other"},
		"a summary by the retired key": {func(r *archives.Register, logs register.Logs) {
			r.Append(register.Entry{Summary: new(logs.Summary(nil, new(register.Decisions)))}, logs, first)
		}, finding.WrongKey, "not signed"},
		"false counts": {func(r *archives.Register, logs register.Logs) {
			r.Append(register.Entry{Summary: &register.Summary{Gaps: 1}}, logs, second)
		}, finding.Invalid, "not the sums"},

		"a handover without the outgoing key": {handing(register.Handover{Key: third.Public}, third), finding.WrongKey, "not signed"},
		"a handover without the next key":     {handing(register.Handover{Key: third.Public}, second), finding.WrongKey, "not signed"},
		"a handover by the retired key":       {handing(register.Handover{Key: third.Public}, first, third), finding.WrongKey, "not signed"},
		"a key that returns":                  {handing(register.Handover{Key: first.Public}, second, first), finding.Invalid, "signed before"},
		"a key that returns renamed":          {handing(register.Handover{Key: renamed, Lost: true}, first), finding.Invalid, "signed before"},
		"an earlier key that returns":         {handing(register.Handover{Key: archives.Key(9).Public, Lost: true}, archives.Key(9)), finding.Invalid, "signed before"},

		"a dropped log":       {listing(func(l register.Logs) register.Logs { return l[:1] }), finding.Invalid, "drops log"},
		"a repeated log":      {listing(func(l register.Logs) register.Logs { return append(l, l[1]) }), finding.Invalid, "repeated"},
		"logs out of order":   {listing(func(l register.Logs) register.Logs { return register.Logs{l[1], l[0]} }), finding.Invalid, "out of order"},
		"a foreign log":       {claiming(func(l *register.LogState) { l.Log.Pipeline = "zoo" }), finding.Invalid, "another pipeline"},
		"a negative number":   {claiming(func(l *register.LogState) { l.OffsetBase = -1 }), finding.Invalid, "out of range"},
		"fewer segments":      {claiming(func(l *register.LogState) { l.Segments = 1 }), finding.Invalid, "takes back"},
		"fewer entries":       {claiming(func(l *register.LogState) { l.Size-- }), finding.Invalid, "takes back"},
		"less settled":        {claiming(func(l *register.LogState) { l.Settled-- }), finding.Invalid, "takes back"},
		"fewer gaps":          {claiming(func(l *register.LogState) { l.Gaps-- }), finding.Invalid, "takes back"},
		"fewer rejects":       {claiming(func(l *register.LogState) { l.Rejects-- }), finding.Invalid, "takes back"},
		"another root":        {claiming(func(l *register.LogState) { l.Root[0]++ }), finding.Invalid, "takes back"},
		"growth from nothing": {claiming(func(l *register.LogState) { l.Segments--; l.Size++ }), finding.Invalid, "takes back"},
	} {
		t.Run(name, func(t *testing.T) {
			r := honestRegister(t)
			c.tell(r, slices.Clone(r.Last().Logs))
			h, err := replay(r.Segments)
			requireFinding(t, err, c.kind, c.says)
			expect.Equal(t, "the entries that hold", h.Size(), 3)
		})
	}
}

func TestAnExcerptCanLeaveOutSummariesButNoHandover(t *testing.T) {
	site := archives.New(t)
	logs := archives.States(site.Log(0).Commit())
	r := site.Register().Start(nil).Summarize(logs).HandOver(logs, archives.Key(2), false).Summarize(logs).HandOver(logs, archives.Key(3), true).Summarize(logs)
	follow := func(indexes ...int) error {
		steps, before := []register.Step{}, int64(0)
		for _, i := range indexes {
			step := register.Step{Segment: r.Segments[i].Stored()}
			if size := int64(i) + 1; before > 0 && before < size {
				step.Path = testenv.Must(site.Catalog.Register().Extension(t.Context(), before, size))
			}
			steps, before = append(steps, step), int64(i)+1
		}
		_, err := (&register.History{Pipeline: archives.Pipeline}).Follow(steps, true)
		return err
	}
	expect.NoError(t, follow(0, 2, 4, 5))
	requireFinding(t, follow(0, 4, 5), finding.Invalid, "entry 2 is the last to name a key")
	requireFinding(t, follow(0, 2, 5), finding.WrongKey, "not signed")
	requireFinding(t, follow(2, 4, 5), finding.Forked, "does not continue")
	requireFinding(t, follow(0, 1, 1), finding.Forked, "does not extend")
}

// Key n takes over in entry n, and the handover names a log of n+1 entries.
func TestTrustIsAsAPlainReadingOfTheChain(t *testing.T) {
	const handovers = 3
	for lost := range 1 << handovers {
		site := archives.New(t)
		site.Signer = archives.Key(0)
		log := site.Log(0).Commit()
		r := site.Register().Start(archives.States(log))
		for n := 1; n <= handovers; n++ {
			r.HandOver(archives.States(log.Seal(archives.Reading("a", n, "1")).Commit()), archives.Key(byte(n)), lost>>(n-1)&1 == 1)
		}
		log.Seal(archives.Reading("b", 0, "1")).Commit()
		h := testenv.Must(replay(r.Segments))
		for pin := range handovers + 1 {
			reach := pin
			for reach < handovers && lost>>reach&1 == 0 {
				reach++
			}
			keys, err := h.Trust(testenv.Must(trust.New(archives.Key(byte(pin)).Public)))
			expect.Equal(t, "trust ends early", err != nil, reach < handovers)
			for signer := range handovers + 1 {
				for n, segment := range log.Segments {
					head := testenv.Must(segment.Head.Sign(archives.Key(byte(signer))))
					_, exactly := keys.Signers(head)
					_, upTo := keys.UpToHandover().Signers(head)
					what := fmt.Sprintf("lost %03b, key %d pinned: key %d counts for head %d", lost, pin, signer, n)
					expect.Equal(t, what, exactly == nil, signer == reach || signer < reach && n == signer+1)
					expect.Equal(t, what+" with a proof", upTo == nil, signer == reach || signer < reach && n <= signer+1)
				}
			}
		}
		_, err := h.Trust(testenv.Must(trust.New(archives.Key(7).Public)))
		requireFinding(t, err, finding.WrongKey, "no trusted key")
	}
}

func TestAKeyFromBeforeTheRegisterVouchesForNoLaterKey(t *testing.T) {
	h := testenv.Must(replay(honestRegister(t).Segments))
	keys, err := h.Trust(testenv.Must(trust.New(archives.Key(9).Public)))
	requireFinding(t, err, finding.WrongKey, "no trusted key")
	expect.Equal(t, "the keys", keys.Public(), []string{archives.Key(9).Public})
}
