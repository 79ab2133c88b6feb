package receipt_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/register"
)

// scene is what a case arranges. It starts as the honest receipt without a timestamp, for a verifier who
// pins the new key and requires nobody.
type scene struct {
	*draft
	trusting
	// tamper changes the receipt after it is signed, and put replaces the first find in its text.
	tamper    func(*receipt.Receipt)
	find, put string
	browser   *verdict

	// rival is of a history in which the record has another value.
	rival       *draft
	goldenToken []byte
	authority   string
}

type attestedCase struct {
	name string
	verdict
	arrange func(*scene)
}

func attestedCases() []attestedCase {
	return slices.Concat(keyCases(), stepCases(), entryCases(), linkCases(), witnessCases(), auditorCases(), timestampCases(), keptHeadCases(), formCases())
}

func restsOn(parties string) verdict {
	return verdict{passed, "Trust: this rests on the operator's pinned key" + parties + "."}
}

func fails(phrase string) verdict { return verdict{failed, phrase} }

var (
	keyAlone      = restsOn(" alone, as of 2024-01-01T06:04:00Z by the operator's own clock")
	firstSummary  = restsOn(" alone, as of 2024-01-01T06:02:00Z by the operator's own clock")
	northAndSouth = restsOn(", and on witnesses north and south as of 2024-01-01T06:04:02Z")
	retiredKey    = fails("signed by a key that was retired before it")
	unsignedEntry = fails("not signed by the key that the register names for it")
	takesBack     = fails("takes back what an earlier entry says")
	noRegister    = fails("it carries nothing of the register")
	onlyNorth     = fails("only north cosigned it")
	noAuditor     = fails("auditor acme vouches for none of this")
)

// twoOfThree is a policy with a log line for the given key and origin.
func twoOfThree(key operator, origin string) string {
	return fmt.Sprintf("log %s\nwitness south %s\nwitness north %s https://north.example\nwitness west %s\ngroup two 2 north south west\nquorum two\n",
		key.key().Public(origin), south.public(), north.public(), west.public())
}

func (s *scene) requireWitnesses() { s.Policy = twoOfThree(newKey, origin) }

func (s *scene) requireAuditor() { s.Auditors = acme.public() }

func (s *scene) loseOldKey() { s.entry(3).Handover.Lost, s.entry(3).signers = true, []operator{newKey} }

// cutAt ends the register with the summary of the given size, which nobody has attested.
func (s *scene) cutAt(summary int64, steps ...int64) {
	s.summary, s.steps, s.cosignings = summary, steps, nil
}

// sealLate makes the receipt one for the window that was sealed after the handover.
func (s *scene) sealLate(signer operator) { s.station, s.segment, s.signer = "late", 4, signer }

// startLate makes the register start when the old key has already been replaced.
func (s *scene) startLate() {
	start := s.entry(1)
	start.Start.Key, start.Start.EarlierKeys, start.logs, start.signers = newKey.public(), []string{oldKey.public()}, s.list(4, 2), []operator{newKey}
	s.entries = []planned{*start, *s.entry(4)}
	s.cutAt(2, 1, 2)
}

func (s *scene) dropRegister() {
	s.Keys = oldKey.public()
	s.tamper = func(r *receipt.Receipt) { r.Version, r.Register, r.Links = format.Version, nil, nil }
}

// editCosignature changes the cosignature of south.
func (s *scene) editCosignature(edit func(*attestation.Cosignature)) {
	s.tamper = func(r *receipt.Receipt) { edit(r.Register.Attestations[2].Cosignature) }
}

func keyCases() []attestedCase {
	return []attestedCase{
		{"the new key is pinned", keyAlone, func(*scene) {}},
		{"the old key is pinned", keyAlone, func(s *scene) { s.Keys = oldKey.public() }},
		{"the key is pinned under another name", keyAlone, func(s *scene) { s.Keys = newKey.key().Public("pinned") }},
		{"the head is signed under another name", keyAlone, func(s *scene) { s.signerName = "elsewhere" }},
		{"a stranger's key is pinned", fails("no trusted key signed the register"), func(s *scene) { s.Keys = otherKey.public() }},
		{"a stranger signed the head", fails("not signed by a trusted key"), func(s *scene) { s.signer = otherKey }},
		{"a pinned key outside the chain signed the head", keyAlone, func(s *scene) { s.signer, s.Keys = otherKey, s.Keys+"\n"+otherKey.public() }},
		{"the new key's head with the old key pinned", keyAlone, func(s *scene) { s.sealLate(newKey); s.Keys = oldKey.public() }},
		{"the old key's head at its handover", keyAlone, func(s *scene) { s.segment = 2 }},
		{"the old key's head past its handover", retiredKey, func(s *scene) { s.sealLate(oldKey) }},
		{"the old key's head past its handover with the old key pinned", retiredKey, func(s *scene) { s.sealLate(oldKey); s.Keys = oldKey.public() }},
		{"the old key's head has more entries than at its handover", retiredKey, func(s *scene) {
			s.sealLate(oldKey)
			s.entry(3).logs[0].Settled = s.entry(4).logs[0].Settled
		}},
		{"the old key's head has settled more than at its handover", retiredKey, func(s *scene) { s.segment = 2; s.entry(3).logs[0].Settled-- }},
		{"the old key's head of a log that its handover lacks", retiredKey, func(s *scene) { s.entry(3).logs = s.entry(3).logs[1:] }},
		{"a lost key's successor is pinned", keyAlone, (*scene).loseOldKey},
		{"a lost key is pinned", fails("replaced without the outgoing key's signature"), func(s *scene) { s.loseOldKey(); s.Keys = oldKey.public() }},
		{"a lost key and its successor are pinned", keyAlone, func(s *scene) { s.loseOldKey(); s.Keys += "\n" + oldKey.public() }},
		{"the pinned key is lost in a second handover", fails("replaced without the outgoing key's signature"), func(s *scene) {
			s.entry(5).Entry, s.entry(5).signers = register.Entry{Handover: &register.Handover{Key: otherKey.public(), Lost: true}}, []operator{otherKey}
		}},
		{"the first of three keys is pinned", keyAlone, func(s *scene) {
			s.entry(5).Entry, s.entry(5).signers = register.Entry{Handover: &register.Handover{Key: otherKey.public()}}, []operator{newKey, otherKey}
			s.Keys = oldKey.public()
		}},
		{"a retired key returns under another name", fails("has signed before"), func(s *scene) {
			s.entry(5).Entry, s.entry(5).signers = register.Entry{Handover: &register.Handover{Key: oldKey.key().Public("again")}}, []operator{newKey, oldKey}
		}},
		{"the outgoing key did not sign the handover", unsignedEntry, func(s *scene) { s.entry(3).signers = []operator{newKey} }},
		{"the next key did not sign the handover", unsignedEntry, func(s *scene) { s.entry(3).signers = []operator{oldKey} }},
		{"a stranger signed the start", unsignedEntry, func(s *scene) { s.entry(1).signers = []operator{otherKey} }},
		{"the retired key signed a summary", unsignedEntry, func(s *scene) { s.entry(4).signers = []operator{oldKey} }},
		{"an earlier key's head from before the start", firstSummary, (*scene).startLate},
		{"an earlier key's head past the start", retiredKey, func(s *scene) { s.startLate(); s.sealLate(oldKey) }},
		{"only an earlier key is pinned", fails("no trusted key signed the register"), func(s *scene) { s.startLate(); s.Keys = oldKey.public() }},
		{"the start names a key twice", fails("names a key twice"), func(s *scene) { s.entry(1).Start.EarlierKeys = []string{oldKey.key().Public("twin")} }},
		{"version 1 with the key pinned under another name", restsOn(" alone, and nothing says as of when"), func(s *scene) {
			s.dropRegister()
			s.Keys = oldKey.key().Public(origin)
		}},
		{"version 1 with only the new key pinned", fails("if the key was rotated, ask for"), func(s *scene) { s.dropRegister(); s.Keys = newKey.public() }},
	}
}

func stepCases() []attestedCase {
	notExtended := fails("does not extend the register's head")
	return []attestedCase{
		{"every entry is a step", keyAlone, func(s *scene) { s.steps = []int64{1, 2, 3, 4, 5} }},
		{"a summary from before the handover", firstSummary, func(s *scene) { s.cutAt(2, 1, 2, 3) }},
		{"the register ends before the pinned key", fails("no trusted key signed the register"), func(s *scene) { s.cutAt(2, 1, 2) }},
		{"the handover is dropped", unsignedEntry, func(s *scene) { s.steps, s.Keys = []int64{1, 4, 5}, oldKey.public() }},
		{"the handover is dropped, and the old key signs on", fails("is the last to name a key"), func(s *scene) {
			s.cutAt(4, 1, 4)
			s.sealLate(oldKey)
			s.entry(4).signers, s.Keys = []operator{oldKey}, oldKey.public()
		}},
		{"the start is dropped", fails("does not continue the register"), func(s *scene) { s.steps = []int64{3, 4, 5} }},
		{"there are no steps", fails("is absent"), func(s *scene) { s.cutAt(4) }},
		{"two steps are swapped", notExtended, func(s *scene) { s.steps = []int64{1, 3, 5, 4} }},
		{"a step is repeated", notExtended, func(s *scene) { s.steps = []int64{1, 3, 4, 4, 5} }},
		{"a step has a wrong path", notExtended, func(s *scene) { s.tamper = func(r *receipt.Receipt) { r.Register.Steps[2].Path[0][0]++ } }},
		{"a step has no path", notExtended, func(s *scene) { s.tamper = func(r *receipt.Receipt) { r.Register.Steps[1].Path = nil } }},
		{"a step is of another history", notExtended, func(s *scene) {
			s.cutAt(4, 1, 3, 4)
			s.tamper = func(r *receipt.Receipt) { r.Register.Steps[2] = s.rival.excerpt().Steps[2] }
		}},
		{"the first step has a path", fails("the first step has a path"), func(s *scene) {
			s.tamper = func(r *receipt.Receipt) { r.Register.Steps[0].Path = r.Register.Steps[1].Path }
		}},
		{"an entry was changed", fails("does not give the root in its head"), func(s *scene) { s.find, s.put = "06:04:00.75Z", "05:04:00.75Z" }},
		{"a frontier is too long", fails("does not give the root in its head"), func(s *scene) {
			s.tamper = func(r *receipt.Receipt) { r.Register.Steps[0].Segment.Frontier = format.Path{{}} }
		}},
		{"a list was changed", fails("not the one that its entry names"), func(s *scene) {
			s.tamper = func(r *receipt.Receipt) { r.Register.Steps[1].Segment.Logs[0].Settled++ }
		}},
		{"a head has the signature of another", fails("sign"), func(s *scene) {
			s.tamper = func(r *receipt.Receipt) {
				r.Register.Steps[2].Segment.Head = s.head(4).Text() + "\n" + s.head(5).Signatures()
			}
		}},
		{"a head has a fourth line", fails("a signed note of three lines"), func(s *scene) {
			s.tamper = func(r *receipt.Receipt) {
				r.Register.Steps[2].Segment.Head = s.head(4).Text() + "settled 1\n\n" + s.head(4).Signatures()
			}
		}},
		{"a head has a foreign origin", fails("another origin"), func(s *scene) { s.entry(5).origin = "example.org/other" }},
		{"the start names a foreign origin", fails("another origin"), func(s *scene) { s.entry(1).Start.Origin = "example.org/other" }},
		{"the summary is no step", fails("is absent, or does not end in a summary"), func(s *scene) { s.summary = 2 }},
		{"the summary is a handover", fails("is absent, or does not end in a summary"), func(s *scene) { s.summary = 3 }},
		{"a segment is of a later version", verdict{unchecked, "version 2"}, func(s *scene) {
			s.tamper = func(r *receipt.Receipt) { r.Register.Steps[3].Segment.Version++ }
		}},
	}
}

func entryCases() []attestedCase {
	edit := func(size int, find, put string) func(*scene) {
		return func(s *scene) { s.entry(size).find, s.entry(size).put = find, put }
	}
	malformed, disordered, wrongSums := fails("its entry "), fails("repeated, out of order or of another pipeline"), fails("not the sums over its logs")
	succeed := func(s *scene, reason string) {
		s.entry(1).Start.Continues, s.entry(1).logs = &register.Predecessor{Pipeline: "climate", Reason: reason}, s.list(5, 3)
		for i := range s.entry(1).logs {
			s.entry(1).logs[i].Log.Pipeline = "climate"
		}
	}
	return []attestedCase{
		{"the register is of another pipeline", fails("the entry is of pipeline climate"), edit(1, `"pipeline":"weather"`, `"pipeline":"climate"`)},
		{"an entry is of an unknown kind", verdict{unchecked, `kind "transfer"`}, edit(5, `"summary"`, `"transfer"`)},
		{"an entry is of a later version", verdict{unchecked, "version 2"}, edit(5, `"version":1`, `"version":2`)},
		{"an entry is of version 0", malformed, edit(5, `"version":1`, `"version":0`)},
		{"an entry has an unknown member", malformed, edit(5, `{`, `{"a":1,`)},
		{"an entry is not canonical", malformed, edit(5, `{`, `{ `)},
		{"an entry's time has an offset", malformed, edit(5, `.75Z`, `.75+01:00`)},
		{"a handover lacks the member lost", malformed, edit(3, `"lost":false,`, ``)},
		{"a handover names a malformed key", malformed, edit(3, `"key":"epochseal`, `"key":"renamed`)},
		{"a summary miscounts its rejects", wrongSums, func(s *scene) { s.entry(4).Summary.Rejects = 0 }},
		{"a summary miscounts its gaps", wrongSums, func(s *scene) { s.entry(4).Summary.Gaps = 1 }},
		{"a summary counts an erasure where there is no decision", wrongSums, func(s *scene) { s.entry(4).Summary.Erasures = 1 }},
		{"there is a second start", fails("and no other, must be the start"), func(s *scene) { s.entry(5).Entry, s.entry(5).signers = s.entry(1).Entry, []operator{oldKey, newKey} }},
		{"a list is out of order", disordered, func(s *scene) { slices.Reverse(s.entry(5).logs) }},
		{"a list has a log twice", disordered, func(s *scene) { s.entry(5).logs = append(s.entry(5).logs, s.entry(5).logs[1]) }},
		{"a list has a log without segments", fails("is out of range"), func(s *scene) { s.entry(3).logs[1].Segments = 0 }},
		{"a list drops a log", takesBack, func(s *scene) { s.entry(5).logs = s.entry(5).logs[:1] }},
		{"a list goes back", takesBack, func(s *scene) { s.entry(5).logs = s.list(4, 3) }},
		{"a list changes a root", takesBack, func(s *scene) { s.entry(5).logs[0].Segments++; s.entry(5).logs[0].Root[0]++ }},
		{"a list changes a log without a new segment", takesBack, func(s *scene) { s.entry(5).logs[0].Settled++ }},
		{"the pipeline continues another", keyAlone, func(s *scene) { succeed(s, "The backup was stale.") }},
		{"the pipeline continues another for no reason", fails("its entry"), func(s *scene) { succeed(s, " ") }},
		{"a successor has earlier keys", malformed, func(s *scene) { succeed(s, "Why not."); s.entry(1).Start.EarlierKeys = []string{otherKey.public()} }},
		{"the start has another pipeline's logs", disordered, func(s *scene) { succeed(s, ""); s.entry(1).Start.Continues = nil }},
	}
}

func linkCases() []attestedCase {
	notLinked := func(entry int) verdict {
		return fails(fmt.Sprintf("its head is not consistent with the one in entry %d of the register", entry))
	}
	miscounted := fails("does not have one link for each step")
	// The steps are the start, the handover, the summary and a later one.
	edit := func(change func(attestation.Links) attestation.Links) func(*scene) {
		return func(s *scene) { s.tamper = func(r *receipt.Receipt) { r.Links = change(r.Links) } }
	}
	spoil := func(step int) func(*scene) {
		return edit(func(l attestation.Links) attestation.Links { l[step][0][0]++; return l })
	}
	put := func(step int, path format.Path) func(*scene) {
		return edit(func(l attestation.Links) attestation.Links { l[step] = path; return l })
	}
	// The register only grows, but after the summary of size 2 it goes on with a log that was sealed again.
	reseal := func(s *scene) {
		s.sealed, s.entries = s.rival.sealed, slices.Concat(s.entries[:2], s.rival.entries[2:])
		s.Head, s.steps = s.head(2).Note, []int64{1, 2, 3, 4, 5}
	}
	return []attestedCase{
		{"the head is newer than the summary", firstSummary, func(s *scene) { s.cutAt(2, 1, 2, 3); s.segment, s.signer = 4, newKey }},
		{"the checkpoint is beyond the summary", fails("the checkpoint is newer than the register's summary"), func(s *scene) {
			s.sealLate(newKey)
			s.entry(4).logs = s.list(4, 2)
		}},
		{"the link to the summary is wrong", notLinked(3), spoil(2)},
		{"the link to an earlier step is wrong", notLinked(2), spoil(1)},
		{"the link to a later step is wrong", notLinked(4), spoil(3)},
		{"a link is empty", notLinked(3), put(2, nil)},
		{"a link is too long", notLinked(3), edit(func(l attestation.Links) attestation.Links { l[2] = append(l[2], format.Hash{}); return l })},
		{"equal heads have a link", notLinked(3), func(s *scene) { s.sealLate(newKey); put(2, format.Path{{}})(s) }},
		{"a step that lacks the log has a link", fails("a link to entry 0 of the register, which lacks its log"), put(0, format.Path{{}})},
		{"two links are swapped", notLinked(2), edit(func(l attestation.Links) attestation.Links { l[1], l[2] = l[2], l[1]; return l })},
		{"there are no links", miscounted, edit(func(l attestation.Links) attestation.Links { return l[:0] })},
		{"there is a link too few", miscounted, edit(func(l attestation.Links) attestation.Links { return l[:3] })},
		{"there is a link too many", miscounted, edit(func(l attestation.Links) attestation.Links { return append(l, nil) })},
		{"the record was sealed again", notLinked(2), func(s *scene) { s.sealed = s.rival.sealed }},
		{"the record was sealed again under a head of the summary's size", notLinked(2), func(s *scene) { s.sealed, s.segment, s.signer = s.rival.sealed, 4, newKey }},
		{"the log was sealed again and summed up after the kept head", notLinked(1), reseal},
		{"the log was sealed again to a greater size than under the kept head", notLinked(1), func(s *scene) { reseal(s); s.segment, s.signer = 4, newKey }},
		{"the log was sealed again, and the kept head is left out", fails("does not show that its register has the kept head"), func(s *scene) {
			reseal(s)
			s.steps = []int64{1, 3, 4, 5}
		}},
		{"the kept head is after the summary, and has a larger log of another history", notLinked(3), func(s *scene) {
			s.entries = slices.Concat(s.entries[:3], s.rival.entries[3:])
			s.cutAt(2, 1, 2, 3, 4)
			s.Head = s.head(4).Note
		}},
		{"a witnessed step has a larger log of another history", notLinked(3), func(s *scene) {
			s.entries, s.summary, s.steps = slices.Concat(s.entries[:3], s.rival.entries[3:]), 2, []int64{1, 2, 3, 4, 5}
			s.requireWitnesses()
		}},
		{"the old key's head is not of the log that it handed over", notLinked(2), func(s *scene) { s.entry(3).logs = s.rival.list(4, 2) }},
		{"the summary lacks the log", fails("the register's summary lacks its log"), func(s *scene) { s.cutAt(2, 1, 2, 3); s.entry(2).logs = s.entry(2).logs[1:] }},
	}
}

func witnessCases() []attestedCase {
	forged := fails("the cosignature of south.example does not hold")
	noLogLine := fails("no log line of the policy names this register")
	return []attestedCase{
		{"two of three witnesses", northAndSouth, (*scene).requireWitnesses},
		{"the newest quorum counts", restsOn(", and on witnesses south and west as of 2024-01-01T06:05:03Z"), func(s *scene) {
			s.requireWitnesses()
			s.cosignings = append(s.cosignings, cosigning{attestation.Witness, west, 5, morning(400)})
		}},
		{"one witness is the quorum", restsOn(", and on witness s as of 2024-01-01T06:05:03Z"), func(s *scene) { s.Policy = "witness s " + south.public() + "\nquorum s\n" }},
		{"a witness's name could disguise itself", restsOn(`, and on witness "\"s\u202e" as of 2024-01-01T06:05:03Z`), func(s *scene) {
			s.Policy = "witness \"s\u202e " + south.public() + "\nquorum \"s\u202e\n"
		}},
		{"the quorum is none", keyAlone, func(s *scene) { s.Policy = "witness s " + south.public() + "\nquorum none\n" }},
		{"the policy has no quorum", verdict{unchecked, "no quorum line"}, func(s *scene) { s.Policy = "# Nobody yet.\n" }},
		{"no witness cosigned", fails("no witness of the policy has cosigned it"), func(s *scene) { s.requireWitnesses(); s.cosignings = s.cosignings[:1] }},
		{"one witness is short", onlyNorth, func(s *scene) { s.requireWitnesses(); s.cosignings = s.cosignings[:2] }},
		{"one witness cosigned two steps", onlyNorth, func(s *scene) { s.requireWitnesses(); s.cosignings[2].by = north }},
		{"one witness cosigned under two names", onlyNorth, func(s *scene) { s.requireWitnesses(); s.cosignings[2].by = cosigner{south.name, north.seed} }},
		{"a witness cosigned a step before the summary", onlyNorth, func(s *scene) { s.requireWitnesses(); s.cosignings[2].size = 3 }},
		{"a witness's cosignature is filed as an auditor's", onlyNorth, func(s *scene) {
			s.requireWitnesses()
			s.cosignings[2].kind, s.cosignings[2].size = attestation.Auditor, 4
		}},
		{"a cosignature is of a head that is no step", fails("which is absent"), func(s *scene) { s.steps = s.steps[:3] }},
		{"a cosignature of an earlier step is filed under a later one", fails("is of a head of size 3, not 5"), func(s *scene) {
			s.requireWitnesses()
			s.editCosignature(func(c *attestation.Cosignature) { *c = *s.cosignings[2].of(s.head(3)) })
		}},
		{"a witness cosigned another history", fails("cosigned another history"), func(s *scene) {
			s.requireWitnesses()
			s.editCosignature(func(c *attestation.Cosignature) { *c = *s.cosignings[2].of(s.rival.head(5)) })
		}},
		{"a cosignature is forged", forged, func(s *scene) {
			s.requireWitnesses()
			s.editCosignature(func(c *attestation.Cosignature) { c.Note = s.head(5).Note + south.line(s.rival.head(5).Text(), 1) })
		}},
		{"a forged line follows a sound one, and nobody is required", forged, func(s *scene) {
			s.editCosignature(func(c *attestation.Cosignature) { c.Note += south.line("another text\n", 1) })
		}},
		{"a cosignature has no line by its key", forged, func(s *scene) { s.editCosignature(func(c *attestation.Cosignature) { c.Note = s.head(5).Note }) }},
		{"a cosignature's line does not end", forged, func(s *scene) {
			s.editCosignature(func(c *attestation.Cosignature) { c.Note = strings.TrimSpace(c.Note) })
		}},
		{"a cosignature has 257 lines", forged, func(s *scene) {
			s.editCosignature(func(c *attestation.Cosignature) { c.Note += strings.Repeat("x\n", 255) })
		}},
		{"a cosignature is of another kind", fails("is not a cosignature"), func(s *scene) { s.editCosignature(func(c *attestation.Cosignature) { c.Kind = "receipt" }) }},
		{"a cosignature has the time 0", forged, func(s *scene) { s.cosignings[2].at = time.Unix(0, 0) }},
		{"a cosignature is of the year 10000", forged, func(s *scene) { s.cosignings[2].at = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC) }},
		{"the earlier of a witness's two lines counts", restsOn(", and on witnesses north and south as of 2024-01-01T06:00:01Z"), func(s *scene) {
			s.requireWitnesses()
			s.editCosignature(func(c *attestation.Cosignature) { c.Note += south.line(s.head(5).Text(), morning(1).Unix()) })
		}},
		{"a cosignature names an operator's key", fails("the cosignature is malformed"), func(s *scene) {
			s.editCosignature(func(c *attestation.Cosignature) { c.Key = newKey.public() })
		}},
		{"a cosignature is of a later version", verdict{unchecked, "version 2"}, func(s *scene) { s.editCosignature(func(c *attestation.Cosignature) { c.Version++ }) }},
		{"the log line has the old key", northAndSouth, func(s *scene) { s.Policy = twoOfThree(oldKey, origin) }},
		{"the log line has a foreign origin", noLogLine, func(s *scene) { s.Policy = twoOfThree(newKey, "example.org/other") }},
		{"the log line has a stranger's key", noLogLine, func(s *scene) { s.Policy = twoOfThree(otherKey, origin) }},
		{"version 1 for a quorum", noRegister, func(s *scene) { s.dropRegister(); s.Policy = "witness s " + south.public() + "\nquorum s\n" }},
		{"version 1 for a log line", noRegister, func(s *scene) { s.dropRegister(); s.Policy = "log " + oldKey.key().Public(origin) + "\nquorum none\n" }},
	}
}

func auditorCases() []attestedCase {
	audited := restsOn(", and on auditor acme as of 2024-01-01T06:04:09Z")
	return []attestedCase{
		{"an auditor", audited, (*scene).requireAuditor},
		{"an auditor is named twice", audited, func(s *scene) { s.Auditors = acme.public() + "\r\n" + acme.public() }},
		{"witnesses and two auditors", restsOn(", on witnesses north and south as of 2024-01-01T06:04:02Z, on auditor zenith as of 2024-01-01T06:10:00Z, and on auditor acme as of 2024-01-01T06:04:09Z"), func(s *scene) {
			s.requireWitnesses()
			s.Auditors, s.cosignings = zenith.public()+"\n"+acme.public(), append(s.cosignings, cosigning{attestation.Auditor, zenith, 4, morning(600)})
		}},
		{"one of two auditors is absent", fails("auditor zenith vouches for none of this"), func(s *scene) { s.Auditors = acme.public() + "\n" + zenith.public() }},
		{"an auditor cosigned a later step", noAuditor, func(s *scene) { s.requireAuditor(); s.cosignings[0].size = 5 }},
		{"an auditor cosigned an earlier step", noAuditor, func(s *scene) { s.requireAuditor(); s.cosignings[0].size = 3 }},
		{"an auditor's cosignature is filed as a witness's", noAuditor, func(s *scene) { s.requireAuditor(); s.cosignings[0].kind = attestation.Witness }},
		{"another key has the auditor's name", noAuditor, func(s *scene) { s.requireAuditor(); s.cosignings[0].by.seed = zenith.seed }},
		{"the operator's key is given as an auditor's", verdict{unchecked, "auditor.pub"}, func(s *scene) { s.Auditors = newKey.public() }},
		{"version 1 for an auditor", noRegister, func(s *scene) { s.dropRegister(); s.requireAuditor() }},
	}
}

func timestampCases() []attestedCase {
	require := func(s *scene) {
		s.token, s.Authorities, s.browser = s.goldenToken, s.authority, &verdict{unchecked, "timestamps are not checked here; use `epochseal verify-receipt"}
	}
	damage := func(s *scene) { s.token = s.goldenToken[:len(s.goldenToken)-1] }
	noTimestamp := fails("there is no timestamp")
	return []attestedCase{
		{"a timestamp that nobody requires", keyAlone, func(s *scene) { s.token = s.goldenToken }},
		{"everyone vouches", restsOn(", on witnesses north and south as of 2024-01-01T06:04:02Z, on timestamp authority CN=Test Authority as of 2024-01-01T06:04:05Z, and on auditor acme as of 2024-01-01T06:04:09Z"), func(s *scene) {
			require(s)
			s.requireWitnesses()
			s.requireAuditor()
		}},
		{"a required timestamp is absent", noTimestamp, func(s *scene) { s.Authorities = s.authority }},
		{"a required timestamp is of a step before the summary", noTimestamp, func(s *scene) { s.token, s.Authorities, s.summary = s.goldenToken, s.authority, 5 }},
		{"a required timestamp is damaged", fails("the timestamp does not hold"), func(s *scene) { require(s); damage(s) }},
		{"a timestamp that nobody requires is damaged", fails("the timestamp does not hold"), func(s *scene) { damage(s); s.browser = new(keyAlone) }},
		{"an authority is required, and an auditor is absent", noAuditor, func(s *scene) {
			s.requireAuditor()
			s.token, s.Authorities, s.cosignings = s.goldenToken, s.authority, nil
		}},
		{"an authority has no certificate", verdict{unchecked, "certificate"}, func(s *scene) { s.token, s.Authorities = s.goldenToken, "tsa-root.pem" }},
		{"version 1 for an authority", noRegister, func(s *scene) { s.dropRegister(); s.Authorities = s.authority }},
	}
}

func keptHeadCases() []attestedCase {
	notKept, notShown := fails("is not the one whose head of size"), fails("does not show that its register has the kept head")
	return []attestedCase{
		{"the kept head is before the summary", keyAlone, func(s *scene) { s.Head, s.steps = s.head(2).Note, []int64{1, 2, 3, 4, 5} }},
		{"the kept head is after the summary, and an editor saved it", keyAlone, func(s *scene) { s.Head = "\ufeff" + strings.ReplaceAll(s.head(5).Note, "\n", "\r\n") }},
		{"the kept head is not extended", notKept, func(s *scene) { s.Head = s.rival.head(3).Note }},
		{"the kept head has a foreign origin", notKept, func(s *scene) { s.Head = strings.Replace(s.head(3).Note, origin, "example.org/other", 1) }},
		{"the kept head is no step", notShown, func(s *scene) { s.Head = s.head(2).Note }},
		{"the register ends before the kept head", notShown, func(s *scene) { s.Head = s.head(5).Note; s.cutAt(4, 1, 3, 4) }},
		{"the kept head is a partition log's", verdict{unchecked, "head"}, func(s *scene) { s.Head = s.first.Last().Head.Note }},
		{"version 1 for a kept head", noRegister, func(s *scene) { s.dropRegister(); s.Head = s.head(1).Note }},
	}
}

// formCases mostly ask only for a word of the reason, since each checker has its own JSON reader.
func formCases() []attestedCase {
	edit := func(find, put string) func(*scene) { return func(s *scene) { s.find, s.put = find, put } }
	tooMany := fails("than the format allows")
	return []attestedCase{
		{"version 1 with a register", fails("receipt"), func(s *scene) { s.tamper = func(r *receipt.Receipt) { r.Version = format.Version } }},
		{"version 2 without a register", fails("register"), func(s *scene) { s.tamper = func(r *receipt.Receipt) { r.Register = nil } }},
		{"version 2 without links", fails("links"), func(s *scene) { s.tamper = func(r *receipt.Receipt) { r.Links = nil } }},
		{"version 1 with links", fails("links"), func(s *scene) {
			s.Keys, s.tamper = oldKey.public(), func(r *receipt.Receipt) { r.Version, r.Register = format.Version, nil }
		}},
		{"null links", fails("links"), func(s *scene) {
			s.tamper, s.find, s.put = func(r *receipt.Receipt) { r.Links = r.Links[:0] }, `"links":[]`, `"links":null`
		}},
		{"a null link", fails("links"), edit(`"links":[[]`, `"links":[null`)},
		{"1,513 links", fails("links"), func(s *scene) { s.tamper = func(r *receipt.Receipt) { r.Links = make(attestation.Links, 1513) } }},
		{"a chain in place of the register", fails("chain"), edit(`"register":`, `"chain":`)},
		{"null attestations", fails("register"), func(s *scene) { s.cosignings, s.find, s.put = nil, `"attestations":[]`, `"attestations":null` }},
		{"a step without the member path", fails("register"), edit(`{"path":[],"segment"`, `{"segment"`)},
		{"a log with an unknown member", fails("note"), edit(`{"gaps":0,"log"`, `{"note":0,"gaps":0,"log"`)},
		{"a log with a member twice", verdict{unchecked, "this is not a receipt"}, func(s *scene) {
			s.find, s.put, s.browser = `{"gaps":0,"log"`, `{"gaps":1,"gaps":0,"log"`, new(fails("has a member twice"))
		}},
		{"the summary 4.0", fails("receipt"), edit(`"summary":4`, `"summary":4.0`)},
		{"an attestation of an unknown kind", fails("an attestation"), edit(`"kind":"auditor"`, `"kind":"notary"`)},
		{"a cosignature filed as a timestamp", fails("an attestation is malformed"), edit(`"kind":"auditor"`, `"kind":"timestamp"`)},
		{"a cosignature with a token", fails("an attestation is malformed"), edit(`"kind":"auditor"`, `"kind":"auditor","token":"AAAA"`)},
		{"256 attestations", keyAlone, func(s *scene) { s.cosignings = slices.Repeat(s.cosignings[:1], attestation.MaxCarried) }},
		{"257 attestations", tooMany, func(s *scene) { s.cosignings = slices.Repeat(s.cosignings[:1], attestation.MaxCarried+1) }},
		{"1,513 steps", tooMany, func(s *scene) {
			s.steps, s.tamper = slices.Repeat([]int64{1}, 1513), func(r *receipt.Receipt) { r.Links = r.Links[:1] }
		}},
	}
}
