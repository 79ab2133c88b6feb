package statement_test

import (
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/messages"
)

// example is a statement, and the verdict that it must get. Its checksum is always made to fit.
type example struct {
	name    string
	outcome messages.Outcome
	// says is a phrase of the certificate, or of the reason against it.
	says string
	make func(*scene) *statement.Statement
	// audited requires the auditor, and pinned replaces the operator's first key.
	audited bool
	pinned  string
}

func holds(name, says string, build func(*scene) *statement.Statement) example {
	return example{name: name, outcome: messages.Passed, says: says, make: build}
}

func fails(name, says string, build func(*scene) *statement.Statement) example {
	return example{name: name, outcome: messages.Failed, says: says, make: build}
}

func (e example) needsAuditor() example { e.audited = true; return e }

func (e example) pinning(key byte) example { e.pinned = archives.Key(key).Public; return e }

func over(claims statement.Claims, minutes ...int) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement { return s.state(period(minutes...), claims) }
}

// edited changes a statement of the figures from minute 15 up to 285. Its nodes are of 1, 2, 4, 8, 2 and 1 slots.
func edited(change func(*scene, *statement.Statement)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		made := s.state(period(15, 285), statement.Claims{})
		change(s, made)
		return made
	}
}

func named(station string) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		s.log.Seal(archives.Reading(station, 5, "25")).Commit()
		request := s.summarize().request(period(0, 15), statement.Claims{})
		request.Station = station
		return s.make(request)
	}
}

func signed(claims statement.Claims, change func(*index.Figures)) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement { return s.sign(claims, change) }
}

const (
	notSigned = "not those that the signed index has"
	misfit    = "does not fit its place"
)

var examples = slices.Concat(claimExamples, nodeExamples, hiddenExamples, registerExamples, recordExamples)

var claimExamples = []example{
	holds("a cold fridge", "stayed between 2 and 8 and had no gap over 15 minutes from 2024-01-01 00:00 UTC up to 2024-01-01 02:00 UTC", over(cold, 0, 120)),
	holds("the figures alone", "Minimum 3.5, maximum 11.5, mean 5.105263, sum 97", over(statement.Claims{}, 0, 300)),
	holds("rows", "2024-01-01 02:30 UTC", over(statement.Claims{}, 0, 150, 210, 300)),
	holds("the figures of an empty period", "0 values in 0 records", over(statement.Claims{}, 150, 210)),
	holds("values on both bounds", "between 3.5 and 5.5", over(statement.Claims{Between: between("3.5", "5.5")}, 0, 120)),
	holds("a gap of just the length", "no gap over 1 hour 25 minutes", over(statement.Claims{MaxGapMillis: 85 * 60_000}, 120, 240)),
	holds("a period that has not ended", "HAD NOT YET ENDED", over(statement.Claims{}, 0, 60*24*40)),
	holds("a period with an offset", "from 2024-01-01 05:45 +05:45 up to 2024-01-01 08:45 +06:45", func(s *scene) *statement.Statement {
		return s.state(statement.Period{From: at(0).In(time.FixedZone("", 345*60)), To: at(120).In(time.FixedZone("", 405*60))}, cold)
	}),
	holds("offsets that make two hours look like a day", "from 2024-01-01 00:00 UTC up to 2024-01-01 02:00 UTC", func(s *scene) *statement.Statement {
		return s.state(statement.Period{From: at(0).In(time.FixedZone("", -11*3600)), To: at(120).In(time.FixedZone("", 11*3600))}, cold)
	}),
	holds("figures without an excluded value", "04:30 UTC, apart from 1 value that corrections exclude.", func(s *scene) *statement.Statement {
		return s.corrected().state(period(240, 270), statement.Claims{})
	}),
	holds("a summary that is dated after its cosignature", "known at 2024-03-01 00:00 UTC, when THE PERIOD HAD NOT YET ENDED", func(s *scene) *statement.Statement {
		s.register.Ahead = 365 * 24 * time.Hour
		return s.summarize().cosign().state(period(0, 60*24*100), statement.Claims{})
	}).needsAuditor(),
	holds("a name that reads as a claim", `station "a stayed between 2 and 8." from`, named("a stayed between 2 and 8.")),
	holds("a name that looks like another", "station \"fridg\u0435-7\" (spelled \"fridg\\u0435-7\")", named("fridg\u0435-7")),
	holds("all of time", "19 values in 20 records", func(s *scene) *statement.Statement {
		return s.state(statement.Period{From: time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), To: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}, statement.Claims{})
	}),
	holds("an excluded value that is admitted", "apart from 1 value that corrections exclude", func(s *scene) *statement.Statement {
		return s.corrected().state(period(240, 270), statement.Claims{Between: cold.Between, AllowExcluded: true})
	}),
	holds("a number that no double holds", "sum -12345678901234567890123.0000005", signed(statement.Claims{}, func(f *index.Figures) { *f = oneValue("-12345678901234567890123.0000005") })),

	fails("an excursion", "range from 5 to 11.5", over(statement.Claims{Between: cold.Between}, 240, 270)),
	fails("a value just below", "range from 3.5 to 5.5", over(statement.Claims{Between: between("3.500000000000000000001", "8")}, 0, 120)),
	fails("a value just above", "range from 3.5 to 5.5", over(statement.Claims{Between: between("2", "5.499999999999999999999")}, 0, 120)),
	fails("a silence inside a node", "longest gap is 1 hour 25 minutes", over(statement.Claims{MaxGapMillis: 85*60_000 - 1}, 120, 240)),
	fails("a silence across empty nodes", "longest gap is 1 hour 25 minutes", over(cold, 120, 135, 150, 210, 225)),
	fails("a silence at the start", "longest gap is 20 minutes", over(cold, 195, 225)),
	fails("a silence at the end", "longest gap is 20 minutes", over(cold, 0, 150)),
	fails("a gap a nanosecond too long", "5 minutes 0.000000001 seconds", signed(statement.Claims{MaxGapMillis: 5 * 60_000}, func(f *index.Figures) {
		f.Records, f.Count, f.Last, f.LongestGap = 2, 2, record.InstantOf(at(10).Add(1)), index.Gap{Sec: 300, Nsec: 1}
	})),
	fails("a claim over no value", "has no value", over(statement.Claims{Between: cold.Between}, 150, 210)),
	fails("an excluded value that is not admitted", "corrections exclude 1 value", func(s *scene) *statement.Statement {
		return s.corrected().state(period(240, 270), statement.Claims{Between: cold.Between})
	}),
	fails("a claim over a removed slot", "1 slot were removed", signed(cold, func(f *index.Figures) { f.Removed = 1 })),
	fails("a range that is upside down", "malformed", over(statement.Claims{Between: between("8", "2")}, 0, 120)),
	fails("a negative gap", "malformed", over(statement.Claims{MaxGapMillis: -1}, 0, 120)),
}

var nodeExamples = []example{
	fails("a dropped node", "takes 6 nodes, and it has 5", edited(func(_ *scene, s *statement.Statement) { s.Nodes = slices.Delete(s.Nodes, 4, 5) })),
	fails("a further node", "takes 6 nodes, and it has 7", edited(func(_ *scene, s *statement.Statement) { s.Nodes = append(s.Nodes, statement.Node{}) })),
	fails("swapped nodes", misfit, edited(func(_ *scene, s *statement.Statement) { s.Nodes[1], s.Nodes[4] = s.Nodes[4], s.Nodes[1] })),
	fails("a repeated node", misfit, edited(func(_ *scene, s *statement.Statement) { s.Nodes[4] = s.Nodes[1] })),
	fails("another station's node", notSigned, edited(func(scene *scene, s *statement.Statement) {
		request := scene.request(s.Period, s.Claims)
		request.Station = "fridge-8"
		s.Nodes[1] = scene.make(request).Nodes[1]
	})),
	fails("an empty node in place of a full one", notSigned, edited(func(_ *scene, s *statement.Statement) { s.Nodes[1] = statement.Node{} })),
	fails("an empty node in place of the excursion", misfit, edited(func(_ *scene, s *statement.Statement) { s.Nodes[4] = statement.Node{} })),
	fails("a lower maximum", notSigned, edited(func(_ *scene, s *statement.Statement) { s.Nodes[4].Max = number("7.5") })),
	fails("a shorter gap", notSigned, edited(func(_ *scene, s *statement.Statement) { s.Nodes[3].LongestGap = index.Gap{Sec: 600} })),
	fails("a hidden exclusion", notSigned, func(s *scene) *statement.Statement {
		made := s.corrected().state(period(240, 270), statement.Claims{})
		made.Nodes[0].Excluded = 0
		return made
	}),
	fails("an empty node with a count", misfit, edited(func(_ *scene, s *statement.Statement) { s.Nodes[5].Excluded = 1 })),
	fails("a slot with children", misfit, edited(func(_ *scene, s *statement.Statement) { s.Nodes[0].Children = s.Nodes[1].Children })),
	fails("a node without its salt", misfit, edited(func(_ *scene, s *statement.Statement) { s.Nodes[0].Salt = nil })),
	fails("a longer path", "wrong length", edited(func(_ *scene, s *statement.Statement) { s.Path = append(s.Path, statement.Hash{}) })),
	fails("a shorter path", "wrong length", edited(func(_ *scene, s *statement.Statement) { s.Path = s.Path[:len(s.Path)-1] })),
	fails("a path deeper than an id", "wrong length", edited(func(_ *scene, s *statement.Statement) { s.StationPath = make([]statement.Hash, index.MaxDepth+1) })),

	fails("another station", notSigned, edited(func(_ *scene, s *statement.Statement) { s.Station = "fridge-8" })),
	fails("another field", notSigned, edited(func(_ *scene, s *statement.Statement) { s.Field = "humidity" })),
	fails("station and field swapped", notSigned, edited(func(_ *scene, s *statement.Statement) {
		s.Station, s.Field, s.StationPath, s.FieldPath = s.Field, s.Station, s.FieldPath, s.StationPath
	})),
	fails("another pipeline", "is of pipeline weather", edited(func(_ *scene, s *statement.Statement) { s.Pipeline = "other" })),
	fails("a later period of the same shape", misfit, edited(func(_ *scene, s *statement.Statement) { s.Period = period(15+480, 285+480) })),
	fails("a longer period", "takes 5 nodes", edited(func(_ *scene, s *statement.Statement) { s.Period = period(15, 300) })),
	fails("an empty period moved onto values", notSigned, func(s *scene) *statement.Statement {
		made := s.state(period(150, 180), statement.Claims{})
		made.Period = period(240, 270)
		return made
	}),
	fails("a period off the slots", "malformed", edited(func(_ *scene, s *statement.Statement) { s.To = at(299) })),
	fails("a period that runs backwards", "malformed", edited(func(_ *scene, s *statement.Statement) { s.Period, s.Nodes = period(285, 15), nil })),

	holds("the first of two trees for a station", "maximum 11.5", twoTrees("11.5")),
	fails("the second of two trees for a station", notSigned, twoTrees("5")),
	fails("signed figures with more values than records", misfit, signed(statement.Claims{}, func(f *index.Figures) { f.Count = 2 })),
	fails("signed figures from after their slot", misfit, signed(statement.Claims{}, func(f *index.Figures) { f.Last = record.InstantOf(at(15)) })),
	fails("signed figures with the minimum above the maximum", misfit, signed(cold, func(f *index.Figures) { f.Min = number("99") })),
}

// twoTrees has the operator sign a directory with two trees of the station, and states the one with the given value.
func twoTrees(value string) func(*scene) *statement.Statement {
	return func(s *scene) *statement.Statement {
		trees, own := map[string]madeUp{"11.5": makeUp(oneValue("11.5")), "5": makeUp(oneValue("5"))}, index.Side(index.IDOf(station), 0)
		var sides [2]format.Hash
		sides[own], sides[1-own] = trees["11.5"].leaf(), trees["5"].leaf()
		return s.signAs(index.BranchHash(sides), trees[value], statement.Claims{}, sides[1-slices.Index(sides[:], trees[value].leaf())])
	}
}

var registerExamples = []example{
	holds("an audited statement", "Audited: ", func(s *scene) *statement.Statement { return s.cosign().state(period(0, 120), cold) }).needsAuditor(),
	fails("no cosignature", "no cosignature by that key", over(cold, 0, 120)).needsAuditor(),
	fails("an older summary under a cosigned head", "no cosignature by that key", func(s *scene) *statement.Statement {
		older := s.state(period(0, 120), cold)
		s.log.Seal(archives.Reading(station, 5, "20")).Commit()
		older.Register = s.summarize().cosign().state(older.Period, statement.Claims{}).Register
		older.Register.Steps, older.Register.Summary = s.excerpt(3, 4).Steps, 3
		return older
	}).needsAuditor(),
	fails("older figures under a newer summary", notSigned, func(s *scene) *statement.Statement {
		older := s.state(period(0, 120), cold)
		s.log.Seal(archives.Reading(station, 5, "20")).Commit()
		older.Register = s.summarize().excerpt(4)
		return older
	}),
	fails("an older entry under a newer head", "does not give the root", func(s *scene) *statement.Statement {
		older := s.state(period(0, 120), cold)
		older.Register.Steps[1].Segment.Head, older.Register.Summary = s.corrected().register.Last().Head.Note, 5
		return older
	}),
	fails("a head that ends in a correction", "does not end in a summary", edited(func(scene *scene, s *statement.Statement) { s.Register = scene.corrected().excerpt(4) })),
	fails("a summary without an index", notSigned, edited(func(scene *scene, s *statement.Statement) {
		scene.register.Index()
		s.Register = scene.summarize().excerpt(5)
	})),
	fails("no start", "does not continue", edited(func(_ *scene, s *statement.Statement) {
		s.Register.Steps = []register.Step{{Segment: s.Register.Steps[1].Segment}}
	})),
	fails("a step with its list of logs", "list of logs", edited(func(scene *scene, s *statement.Statement) {
		s.Register.Steps[1].Segment.Logs = scene.register.Last().Logs
	})),
	fails("another operator", "no trusted key", over(cold, 0, 120)).pinning(2),
	holds("a later key", "stayed between", func(s *scene) *statement.Statement {
		s.register.HandOver(archives.States(s.log), archives.Key(2), false)
		return s.state(period(0, 120), cold)
	}).pinning(2),
	{name: "a later version", outcome: messages.Unchecked, says: "version 2", make: edited(func(_ *scene, s *statement.Statement) { s.Version++ })},
}

var recordExamples = []example{
	holds("records", "holds all of these records", func(s *scene) *statement.Statement { return s.withRecords(period(15, 255)) }),
	holds("records with a correction", "which the operator ascribes to the laboratory: the probe was outside", func(s *scene) *statement.Statement {
		return s.corrected().withRecords(period(240, 270))
	}),
	holds("records with a correction that was undone", "corrections exclude: 0", func(s *scene) *statement.Statement {
		s.corrected().register.Correct(register.Correction{Undoes: 3}, excursion)
		return s.summarize().withRecords(period(240, 270))
	}),
	fails("records without the warm window", "some are left out", func(s *scene) *statement.Statement {
		made := s.withRecords(period(0, 300))
		made.Bundle = s.withRecords(period(0, 240)).Bundle
		return made
	}),
	fails("records without their correction", "some are left out", func(s *scene) *statement.Statement {
		made := s.corrected().withRecords(period(240, 270))
		made.Register = s.excerpt(5)
		return made
	}),
	fails("records of an older summary", "not those of its summary", func(s *scene) *statement.Statement {
		older := s.withRecords(period(0, 120))
		made := s.corrected().withRecords(older.Period)
		made.Bundle = older.Bundle
		return made
	}),
	fails("records of another station", "another station", func(s *scene) *statement.Statement {
		made, request := s.withRecords(period(0, 120)), s.request(period(0, 120), statement.Claims{})
		request.Station, request.WithRecords = "fridge-8", true
		made.Bundle = s.make(request).Bundle
		return made
	}),
	holds("records from a batch, with a further aggregate", "1 mapping", (*scene).withBatch),
	fails("a batch without its mapping", "do not fit", func(s *scene) *statement.Statement {
		made := s.withBatch()
		made.Bundle = withMappingLine(made.Bundle, func(string) string { return "" })
		return made
	}),
	fails("a batch with an edited mapping", "not in the signed log", func(s *scene) *statement.Statement {
		made := s.withBatch()
		made.Bundle = withMappingLine(made.Bundle, func(line string) string { return strings.Replace(line, "readings[]", "writings[]", 1) })
		return made
	}),
	fails("a batch with its mapping twice", "out of order", func(s *scene) *statement.Statement {
		made := s.withBatch()
		made.Bundle = withMappingLine(made.Bundle, func(line string) string { return line + line })
		return made
	}),
	fails("an edited record", "not the one that was sealed", func(s *scene) *statement.Statement {
		made := s.withRecords(period(240, 270))
		made.Bundle = strings.Replace(made.Bundle, excursion, strings.Replace(excursion, "11.5", "5.25", 1), 1)
		return made
	}),
}
