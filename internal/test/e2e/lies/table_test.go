package lies

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

// lie is something false that the key's holder signs.
type lie struct {
	// tell fills the log, which is then committed and anchored. afterward may change the archive or ledger.
	tell, afterward func(*scene)
	// The source is truth, or else the records that tell seals or skips, followed by alsoInSource.
	truth        truth
	alsoInSource []string
	// says is part of the finding, and seenBy names exactly the checkers that object.
	says, seenBy string
}

// Which checkers can see a lie depends on how much evidence it takes.
const (
	inTheSource  = "source replay"
	inTheLog     = "full source auditor"
	inTheWindow  = "full filtered source auditor bundle"
	inTheContent = inTheWindow + " replay"
	inOneRecord  = inTheContent + " receipt"
	inTheHeads   = "full filtered source auditor"
	// An auditor recomputes the index only to cosign.
	inTheIndex = "full source"
	// A proof alone shows only the form of a salt.
	withTheSecret = inTheHeads + " replay"
	// A plain proof cannot show that a later key follows from the pinned one.
	withoutTheRegister = "receipt bundle"
)

var table = map[string]lie{
	"the truth":            {tell: honest},
	"the truth, on Kafka":  {tell: honest, truth: truth{topic: true}},
	"the truth of a table": {tell: twoRows, truth: csv(`"start":25`, "station", "time", "temperature")},

	// The log's name and profile.
	"no profile":       {tell: func(s *scene) { s.Pending = s.Pending[1:]; honest(s) }, says: "entry 0, and no other", seenBy: inOneRecord},
	"a second profile": {tell: func(s *scene) { s.Add(s.Pending[0], nil); honest(s) }, says: "must be the profile", seenBy: inTheLog},
	"another log's profile": {
		tell: withProfile(func(p *format.ProfileEntry) { p.Partition = 7 }), says: "profile is that of log", seenBy: inOneRecord,
	},
	"records before the first offset": {
		tell: withProfile(func(p *format.ProfileEntry) { p.FirstOffset = 1 }), says: "before the log's first", seenBy: inTheContent,
	},
	"two profiles in a pipeline": {
		tell: func(s *scene) {
			honest(s)
			s.site.Profile.GraceMillis++
			s.site.Log(1).Commit()
			s.site.Profile.GraceMillis--
		}, truth: truth{topic: true},
		says: "its profile differs", seenBy: "full filtered source auditor replay",
	},

	// One checkpoint.
	"another topic":         {tell: falsified(func(w *format.Window) { w.Topic = "other" }), says: "is of topic", seenBy: inOneRecord},
	"other bounds":          {tell: falsified(func(w *format.Window) { w.End++ }), says: "the profile has no", seenBy: inOneRecord},
	"too few offsets":       {tell: falsified(func(w *format.Window) { w.OffsetEnd = 0 }), says: "do not fit offsets", seenBy: inTheContent},
	"a first revision of 1": {tell: falsified(func(w *format.Window) { w.Revision = 1 }), says: "no earlier revision", seenBy: inTheContent},
	"a wrong count":         {tell: falsified(func(w *format.Window) { w.Records = 1 }), says: "its record count is 2", seenBy: inOneRecord},
	"wrong conflicts":       {tell: falsified(func(w *format.Window) { w.Conflicts = 1 }), says: "its conflict count is 0", seenBy: inTheContent},
	"a wrong root":          {tell: falsified(func(w *format.Window) { w.Root[0]++ }), says: "its Merkle root is", seenBy: inOneRecord},
	"a wrong mean": {
		tell: falsified(func(w *format.Window) {
			w.Aggregates = bytes.Replace(w.Aggregates, []byte(`"mean":"`), []byte(`"mean":"1`), 1)
		}),
		says: "its aggregates are", seenBy: inTheContent,
	},

	// Its payload.
	"a repeated record":    {tell: signedPayload(reading("a", 0, "1"), reading("a", 0, "1")), says: "line 2: the record rep", seenBy: inTheContent},
	"records out of order": {tell: signedPayload(reading("a", 1, "2"), reading("a", 0, "1")), says: "belongs before", seenBy: inTheContent},
	"another station":      {tell: signedPayload(reading("a", 0, "1"), reading("b", 1, "2")), says: "is of station b", seenBy: inOneRecord},
	"another window":       {tell: signedPayload(reading("a", 0, "1"), reading("a", 120, "2")), says: "is outside the window", seenBy: inOneRecord},
	"not canonical":        {tell: signedPayload(reading("a", 0, "1"), reading("a", 1, "2.0")), says: "canonical", seenBy: inOneRecord},

	// Salts.
	"the truth, salted":           {tell: honest, truth: truth{salted: true}},
	"the truth, salted, on Kafka": {tell: honest, truth: truth{salted: true, topic: true}},
	"one reading under two salts": {
		tell: twoSalts, truth: truth{salted: true, lines: []string{three[0], three[0]}}, says: "salt is not the one", seenBy: withTheSecret,
	},
	"two salts where the source is out of reach": {
		tell:  func(s *scene) { twoSalts(s); s.source.Files = nil },
		truth: truth{salted: true}, says: "it cannot be compared with the source: line 2: the record's salt", seenBy: withTheSecret,
	},
	"a record without its salt": {
		tell: signedPayload(saltedReading, reading("a", 1, "2")), truth: truth{salted: true}, says: "lacks its salt", seenBy: inOneRecord,
	},
	"a salt that is too short": {
		tell: signedPayload(saltedReading, withSalt(reading("a", 1, "2"), "ff")), truth: truth{salted: true}, says: "lacks its salt", seenBy: inOneRecord,
	},
	"salts without their secret": {
		tell: honest, afterward: func(s *scene) { s.remove("weather/salt") }, truth: truth{salted: true}, says: "is missing or altered", seenBy: withTheSecret,
	},
	"a start with another secret": {
		tell: honest, truth: truth{salted: true}, says: "not the one in the register's start", seenBy: inTheHeads,
		afterward: func(s *scene) {
			s.site.Profile.Salt = strings.Repeat("0", 64)
			s.site.Register().Start(nil).Summarize(archives.States(s.Log))
		},
	},

	// Revisions.
	"an amendment numbered 0":      {tell: amended(func(w *format.Window) { w.Revision = 0 }), says: "it is numbered 0", seenBy: inTheContent},
	"an amendment numbered 2":      {tell: amended(func(w *format.Window) { w.Revision = 2 }), says: "it is numbered 2", seenBy: inTheContent},
	"an amendment's other start":   {tell: amended(func(w *format.Window) { w.OffsetStart = 1 }), says: "1 to 3, do not extend", seenBy: inTheContent},
	"an amendment's old end":       {tell: amended(func(w *format.Window) { w.OffsetEnd = 2 }), says: "0 to 2, do not extend", seenBy: inTheContent},
	"an amendment with no news":    {tell: func(s *scene) { s.Seal(reading("a", 0, "1")).Seal(reading("a", 0, "1")) }, says: "no more records", seenBy: inTheWindow},
	"an amendment that drops one":  {tell: resealed(func(w *format.Window) { w.Revision, w.OffsetStart = 1, 0 }), says: "lacks the record", seenBy: inTheContent},
	"a second revision 0 drops it": {tell: resealed(func(*format.Window) {}), says: "it is numbered 0", seenBy: inTheContent},

	// Rejects.
	"a reject that is none": {tell: signedRejects(2, tombstone(0), "{}"), says: "line 2 is not a reject", seenBy: inTheLog + " replay"},
	"rejects out of order":  {tell: signedRejects(2, tombstone(5), tombstone(0)), says: "line 2 is out of order", seenBy: inTheLog + " replay"},
	"a wrong reject count":  {tell: signedRejects(3, tombstone(0), tombstone(5)), says: "count or reasons differ", seenBy: inTheLog + " replay"},
	"an uncounted reason":   {tell: signedRejects(2, tombstone(0), `{"offset":5,"reason":"no-time"}`), says: "does not count", seenBy: inTheLog + " replay"},
	"overlapping rejects":   {tell: func(s *scene) { s.Reject("x", "y").Next--; s.Reject("y") }, says: "earlier ones reach", seenBy: inTheLog + " replay"},
	"a record called junk":  {tell: func(s *scene) { s.Reject(reading("b", 0, "9")); honest(s) }, says: "dropped: station b", seenBy: inTheSource},

	// Offsets.
	"settled falls": {
		tell: func(s *scene) { honest(s); s.Commit().Next-- }, says: "settled falls from 3 to 2", seenBy: "full filtered source auditor",
	},
	"sealing below settled": {
		tell: func(s *scene) { s.Next = 1; s.Commit().Next = 0; honest(s) }, says: "had declared all below 1", seenBy: "full filtered source auditor",
	},
	"offsetBase falls": {
		tell: func(s *scene) {
			honest(s)
			s.Add(format.Gap{OffsetStart: 9, OffsetEnd: 9, Reason: format.GapRestarted, OffsetBase: 5}.Entry(), nil)
			s.Add(format.Gap{OffsetStart: 9, OffsetEnd: 9, Reason: format.GapRestarted, OffsetBase: 4}.Entry(), nil)
		},
		says: "offsetBase falls", seenBy: "full filtered source auditor",
	},
	"an import over used offsets": {
		tell: func(s *scene) {
			honest(s)
			s.Add(format.Import{SHA256: strings.Repeat("0", 64), Reading: []byte("{}")}.Entry(), nil)
		},
		says: "earlier entries have used", seenBy: inTheLog + " replay",
	},

	// Mappings and schemas.
	"the truth, in batches":               {tell: batchedLater, truth: truth{topic: true}},
	"the truth, with a further aggregate": {tell: widened("", "")},
	"a batch without a mapping": {
		tell: func(s *scene) { s.Map(format.PlainJSON, "humidity").SealBatch(three...) }, truth: truth{topic: true}, says: "do not fit offsets", seenBy: inTheContent,
	},
	"a mapping over used offsets": {
		tell: func(s *scene) { honest(s); s.Next = 1; s.Map(format.PlainJSON, "humidity").Next = 3 }, says: "though the log has come to 3", seenBy: inTheHeads + " replay",
	},
	"records that the mapping does not give": {
		tell: batched, truth: truth{topic: true, lines: []string{archives.Batch(three[0], three[1], reading("a", 2, "30"))}}, says: "station a", seenBy: inTheSource,
	},
	"one record of a batch left out": {
		tell: func(s *scene) { s.Map(archives.Batches).SealBatch(three[:2]...) }, truth: truth{topic: true, lines: []string{archives.Batch(three...)}},
		says: "station a", seenBy: inTheSource,
	},
	"a further aggregate left out": {tell: widened(humidityOf40, ""), says: "its aggregates are", seenBy: inTheLog + " replay"},
	"a false further aggregate":    {tell: widened(`"max":"40"`, `"max":"41"`), says: "its aggregates are", seenBy: inTheContent},
	"a schema given twice":         {tell: schemas(0, "1", "1"), says: "has given schema", seenBy: inTheLog + " replay"},
	"a summary hides a mapping": {
		tell: widened("", ""), afterward: summed(func(l *register.LogState) { l.Mappings = 0 }), says: "counts 0 mappings; the log has 1", seenBy: "full source",
	},

	// What only the source can show.
	"a station left out":                    {tell: leavesOutB, says: "dropped: station b", seenBy: inTheSource},
	"a station left out, settled 0":         {tell: unsettled(leavesOutB), says: "dropped: station b", seenBy: inTheSource},
	"a station left out, import unfinished": {tell: func(s *scene) { s.Importing = true; unsettled(leavesOutB)(s) }, says: "is unfinished", seenBy: inTheSource},
	"the end left out, import unfinished": {
		tell: func(s *scene) { s.Importing = true; honest(s) }, alsoInSource: []string{reading("b", 0, "9")}, says: "only a part of it", seenBy: inTheSource,
	},
	"a window left open on Kafka": {tell: unsettled(leavesOutB), truth: truth{topic: true}, says: "the window is overdue", seenBy: inTheSource},
	"a boundary passed on Kafka": {
		tell: unsettled(func(s *scene) { s.Skip(reading("b", 0, "9"), reading("b", 300, "9")); honest(s) }), truth: truth{topic: true},
		says: "had to seal at offset 1", seenBy: inTheSource,
	},
	"a gap hides invented records": {tell: inventsBehind(format.GapRetention), truth: truth{topic: true, lines: three}, says: "the source has a record at offset 0", seenBy: inTheSource},
	"a gap in a file":              {tell: inventsBehind(format.GapAbandoned), truth: truth{lines: three}, says: "invented", seenBy: inTheSource},
	"a restart that never was": {
		tell: func(s *scene) {
			s.Seal(reading("z", 0, "5")).Add(format.Gap{OffsetStart: 1, OffsetEnd: 1, Reason: format.GapRestarted, OffsetBase: 2}.Entry(), nil)
			s.Next = 2
			s.Seal(three...)
		},
		truth: truth{topic: true, lines: three}, says: "only the log's own gap or erasure says why", seenBy: inTheSource,
	},

	// The reading of a file.
	"a reading that ends early": {
		tell: func(s *scene) { s.Seal(reading("a", 0, "1")) }, truth: csv(`"end":50,"start":25`, "station", "time", "temperature"),
		says: "leaves out 1 record", seenBy: inTheSource,
	},
	"a reading that cuts a number": {
		tell: func(s *scene) { s.Seal(reading("a", 0, "1"), reading("a", 1, "2")) }, truth: csv(`"end":74,"start":25`, "station", "time", "temperature"),
		says: "not the start of a footer", seenBy: inTheSource,
	},
	"a reading that starts late": {
		tell: func(s *scene) { s.Seal(reading("a", 1, "25")) }, truth: csv(`"start":50`, "station", "time", "temperature"),
		says: "it skips the rows", seenBy: inTheSource,
	},
	"a reading that renames a column": {
		tell: func(s *scene) { s.Seal(renamed(reading("a", 0, "1")), renamed(reading("a", 1, "25"))) }, truth: csv(`"start":25`, "station", "time", "humidity"),
		says: "not those of the file's header", seenBy: inTheSource,
	},
	"a reading of a part of NDJSON": {
		tell:  func(s *scene) { s.Seal(three[0]) },
		truth: truth{lines: three, reading: strings.Replace(ndjsonReading, `"form"`, `"end":62,"form"`, 1)}, says: "only a part of a JSON file", seenBy: inTheSource,
	},

	"a reading that rejects good rows": {
		tell:  func(s *scene) { s.Reject("station,time,temperature", "a,2024-01-01T00:00:00Z,1") },
		truth: truth{lines: []string{"station,time,temperature", "a,2024-01-01T00:00:00Z,1"}}, says: "a detected reading takes 1", seenBy: inTheSource,
	},

	// Other histories.
	"a rival head of the same size": {tell: honest, afterward: anchorsRival(0), says: "forked", seenBy: inTheHeads},
	"a rival head of another size":  {tell: honest, afterward: anchorsRival(1), says: "forked", seenBy: inTheHeads},
	"a segment withheld": {
		tell: func(s *scene) { honest(s); s.Commit().Anchor().Seal(reading("a", 5, "9")) },
		afterward: func(s *scene) {
			s.remove(s.ID.SegmentName(1))
			s.Segments = s.Segments[:1]
		},
		says: "rolled back", seenBy: inTheHeads + " replay",
	},

	// The register.
	"the truth, with a register": {tell: honest, afterward: summed(func(*register.LogState) {})},
	"the truth, with a handover": {tell: honest, afterward: func(s *scene) { s.rotate(false); s.Commit().Anchor() }, seenBy: withoutTheRegister},
	"a summary of another root":  {tell: honest, afterward: summed(func(l *register.LogState) { l.Root[0]++ }), says: "forked", seenBy: inTheHeads},
	"a summary of more entries":  {tell: honest, afterward: summed(func(l *register.LogState) { l.Segments++; l.Size++ }), says: "rolled back", seenBy: inTheHeads},
	"a summary of more settled":  {tell: honest, afterward: summed(func(l *register.LogState) { l.Settled++ }), says: "forked", seenBy: inTheHeads},
	"a summary of a lost log":    {tell: honest, afterward: summed(func(l *register.LogState) { l.Log.Partition++ }), says: "missing", seenBy: inTheHeads},
	"a summary hides rejects": {
		tell: func(s *scene) { honest(s); s.Reject("x") }, afterward: summed(func(l *register.LogState) { l.Rejects = 0 }),
		says: "counts 0 gaps and 0 rejects", seenBy: "full source",
	},
	"a start of another profile": {
		tell: honest, afterward: func(s *scene) { s.site.Profile.GraceMillis++; summed(func(*register.LogState) {})(s) },
		says: "not the one in the register's start", seenBy: inTheHeads,
	},
	"a summary goes back": {
		tell: func(s *scene) { honest(s); s.Commit().Seal(reading("d", 0, "1")) },
		afterward: func(s *scene) {
			s.site.Register().Start(nil).Summarize(archives.States(s.Log)).Summarize(register.Logs{register.EmptyLog(s.ID).After(s.Segments[0])})
		},
		says: "takes back", seenBy: inTheHeads,
	},
	"a stranger's register": {
		tell: honest, afterward: func(s *scene) { s.site.Signer = archives.Key(2); summed(func(*register.LogState) {})(s) },
		says: "no trusted key signed the register", seenBy: inTheHeads,
	},
	"a hole in the register": {
		tell: honest,
		afterward: func(s *scene) {
			logs := archives.States(s.Log)
			s.site.Register().Start(nil).Summarize(logs).Summarize(logs)
			s.remove(register.SegmentName(archives.Pipeline, 1))
		},
		says: "is gone", seenBy: inTheHeads,
	},
	"an anchored summary withheld": {
		tell: honest, afterward: func(s *scene) {
			summed(func(*register.LogState) {})(s)
			s.remove(register.SegmentName(archives.Pipeline, 1))
		},
		says: "rolled back", seenBy: inTheHeads,
	},
	"a second register": {
		tell: honest,
		afterward: func(s *scene) {
			summed(func(*register.LogState) {})(s)
			s.remove(register.Folder(archives.Pipeline))
			s.site.Register().Start(archives.States(s.Log)).Summarize(archives.States(s.Log))
		},
		says: "history was rewritten", seenBy: inTheHeads,
	},
	"the truth, with an index": {tell: honest, afterward: indexed(func(s *scene, r *archives.Register) {
		r.Correct(register.Correction{}, three[0]).Summarize(archives.States(s.Log))
	})},
	"an index that lacks a reading": {
		tell: honest, says: "not the one that the sealed records give", seenBy: inTheIndex,
		afterward: indexed(func(s *scene, r *archives.Register) {
			r.Decisions.Excluded.Exclude(index.IDOf("a"), index.RecordIDOf(record.InstantOf(archives.Start), []byte(three[0])), "", 1)
			r.Index("temperature").Summarize(archives.States(s.Log))
		}),
	},
	"an index from before a correction": {
		tell: honest, says: "not the one that the sealed records give", seenBy: inTheIndex,
		afterward: indexed(func(s *scene, r *archives.Register) {
			older := r.Last().Entry.Summary.Index
			r.Correct(register.Correction{}, three[0]).SummarizeWith(older, archives.States(s.Log))
		}),
	},
	"an index from before an amendment": {
		tell: func(s *scene) { honest(s); s.Commit().Seal(reading("a", 5, "9")) }, says: "not the one that the sealed records give", seenBy: inTheIndex,
		afterward: func(s *scene) {
			r := s.site.Register().Start(nil).Index("temperature").Summarize(register.Logs{register.EmptyLog(s.ID).After(s.Segments[0])})
			r.SummarizeWith(r.Last().Entry.Summary.Index, archives.States(s.Log))
		},
	},
	"an index without its secret": {
		tell: honest, afterward: indexed(func(s *scene, _ *archives.Register) { s.remove("weather/index") }), says: "secret", seenBy: inTheIndex,
	},
	"a summary without its index": {
		tell: honest, afterward: indexed(func(s *scene, r *archives.Register) { r.SummarizeWith(nil, archives.States(s.Log)) }),
		says: "must name an index", seenBy: inTheHeads,
	},
	"an undoing of what was not excluded": {
		tell: honest, says: "does not exclude", seenBy: inTheHeads,
		afterward: indexed(func(_ *scene, r *archives.Register) {
			r.Correct(register.Correction{}, three[0]).Correct(register.Correction{Undoes: 3}, three[1])
		}),
	},
	"a handover that the key did not sign": {
		tell: honest, afterward: func(s *scene) { s.rotate(true) }, says: "without the outgoing key's signature", seenBy: inTheHeads + " " + withoutTheRegister,
	},
	"a retired key seals on": {
		tell: honest,
		afterward: func(s *scene) {
			s.rotate(false)
			s.site.Signer = archives.Key(1)
			s.Seal(reading("a", 5, "9")).Commit()
		},
		says: "beyond its handover", seenBy: inTheHeads + " replay",
	},
}

var three = []string{reading("a", 0, "1"), reading("a", 1, "2"), reading("a", 2, "3")}

// saltedReading is the first of three, as a salted pipeline seals it.
var saltedReading = func() string {
	mac := hmac.New(sha256.New, archives.Secret)
	mac.Write([]byte(three[0]))
	return withSalt(three[0], fmt.Sprintf("%x", mac.Sum(nil)[:16]))
}()

func withSalt(record, salt string) string {
	return strings.TrimSuffix(record, "}") + `,"~salt":"` + salt + `"}`
}

// twoSalts seals one reading twice, with a checkpoint that is true of both lines.
func twoSalts(s *scene) {
	s.Seal(three[0], withSalt(three[0], "rival"))
	s.replacePayload(saltedReading, withSalt(three[0], strings.Repeat("f", 32)))
}

func honest(s *scene) { s.Seal(reading("a", 0, "1"), reading("a", 1, "2")).Seal(reading("c", 0, "3")) }

func twoRows(s *scene) { s.Seal(reading("a", 0, "1"), reading("a", 1, "25")) }

// csv is a table whose rows begin at bytes 25 and 50, with a reading of these bounds and columns.
func csv(bounds string, columns ...string) truth {
	reading := jsontext.Value(fmt.Sprintf(`{"columns":%s,"encoding":"utf-8","form":"table","separator":",",%s,"stationField":"station","timeField":"time",`+
		`"timeFormat":"iso","timeParts":["time"],"timezone":"UTC","version":1}`, format.Canonical(columns), bounds))
	return truth{lines: []string{"station,time,temperature", "a,2024-01-01T00:00:00Z,1", "a,2024-01-01T00:01:00Z,25"}, reading: string(format.Canonical(reading))}
}

func renamed(record string) string { return strings.Replace(record, "temperature", "humidity", 1) }

func withProfile(change func(*format.ProfileEntry)) func(*scene) {
	return func(s *scene) {
		change(s.Pending[0].Profile)
		s.Pending[0] = s.Pending[0].Profile.Entry()
		honest(s)
	}
}

func falsified(change func(*format.Window)) func(*scene) {
	return func(s *scene) { s.Seal(reading("a", 0, "1"), reading("a", 1, "2")).Falsify(change) }
}

func amended(change func(*format.Window)) func(*scene) {
	return func(s *scene) {
		s.Seal(reading("a", 0, "1"), reading("a", 0, "1"), reading("a", 0, "1")).Seal(reading("a", 1, "2")).Falsify(change)
	}
}

// resealed seals a window again in a later segment, without its first record.
func resealed(change func(*format.Window)) func(*scene) {
	return func(s *scene) {
		s.Seal(reading("a", 0, "1")).Commit().Seal(reading("c", 0, "1")).Commit().Forget()
		s.Seal(reading("a", 1, "2"), reading("a", 2, "3")).Falsify(change)
	}
}

func commitment(payload string) format.Payload {
	return format.Payload{Bytes: int64(len(payload)), SHA256: sha256.Sum256([]byte(payload))}
}

// signedPayload commits to two lines, with their true root, as the window of station a.
func signedPayload(first, second string) func(*scene) {
	return func(s *scene) {
		s.Seal(reading("a", 0, "1"), reading("a", 1, "2"))
		s.replacePayload(first, second)
	}
}

// replacePayload has the only pending checkpoint commit to two other lines.
func (s *scene) replacePayload(first, second string) {
	payload := first + "\n" + second + "\n"
	last := &s.Pending[len(s.Pending)-1]
	last.Window.Root = tlog.NodeHash(tlog.RecordHash([]byte(first)), tlog.RecordHash([]byte(second)))
	*last, s.Pack = last.Window.Entry(commitment(payload)), []byte(payload)
}

func signedRejects(count int64, lines ...string) func(*scene) {
	return func(s *scene) {
		payload := strings.Join(lines, "\n") + "\n"
		s.Add(format.Rejects{OffsetEnd: 5, RecordCount: count, Reasons: map[record.Reason]int64{record.Tombstone: count}}.Entry(commitment(payload)), []byte(payload))
	}
}

func tombstone(offset int) string { return fmt.Sprintf(`{"offset":%d,"reason":"tombstone"}`, offset) }

func leavesOutB(s *scene) { s.Skip(reading("b", 0, "9")); honest(s) }

func unsettled(tell func(*scene)) func(*scene) {
	return func(s *scene) { tell(s); s.Next = 0 }
}

// inventsBehind adds a station to the source three, and stretches each window over a gap at offset 0.
func inventsBehind(reason format.GapReason) func(*scene) {
	return func(s *scene) {
		s.Add(format.Gap{Reason: reason}.Entry(), nil)
		s.Seal(three...).Next = 0
		s.Seal(reading("z", 0, "5"), reading("z", 1, "5"), reading("z", 2, "5"))
	}
}

// anchorsRival anchors a head of another history, which is smaller by so many entries.
func anchorsRival(smaller int64) func(*scene) {
	return func(s *scene) {
		rival := s.Last().Head.Head
		rival.Size -= smaller
		rival.Root[0]++
		s.site.Publish(ledger.HeadItem(testenv.Must(rival.Sign(s.site.Signer))))
	}
}

// summed starts a register, and anchors a summary that says of the log what change makes of the truth.
func summed(change func(*register.LogState)) func(*scene) {
	return func(s *scene) {
		logs := archives.States(s.Log)
		change(&logs[0])
		s.site.Register().Start(nil).Summarize(logs).Anchor(s.Log)
	}
}

// indexed starts a register with a true index, and lets then go on.
func indexed(then func(*scene, *archives.Register)) func(*scene) {
	return func(s *scene) {
		then(s, s.site.Register().Start(nil).Index("temperature").Summarize(archives.States(s.Log)))
	}
}
