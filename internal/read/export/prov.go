package export

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/query"
	"github.com/epochseal/epochseal/messages"
)

// The context is inline, so that reading an export fetches nothing.
const provContext = `{
"es":"urn:epochseal:terms:1#",
"prov":"http://www.w3.org/ns/prov#",
"rdfs":"http://www.w3.org/2000/01/rdf-schema#",
"sosa":"http://www.w3.org/ns/sosa/",
"time":"http://www.w3.org/2006/time#",
"xsd":"http://www.w3.org/2001/XMLSchema#"
}`

// Prov writes the lineage of every revision of each window, as PROV-O and SOSA in JSON-LD.
func Prov(ctx context.Context, out io.Writer, s Selection) (Written, error) {
	c, err := s.open(ctx)
	if err != nil {
		return Written{}, err
	}
	defer c.close()
	buffered := bufio.NewWriterSize(out, 64<<10)
	l := lineage{graph: newGraph(buffered, provContext), pipeline: s.Catalog.Pipeline}
	l.agent = l.describe(l.name("pipeline"), "prov:SoftwareAgent sosa:Sensor", properties{"rdfs:label": "epochseal pipeline " + l.pipeline})
	if s.Heads != nil {
		l.ledger = s.Heads.Ledger
	}
	written, err := c.eachWindow(ctx, true, func(rows []query.Row) error {
		l.windows(rows)
		return l.err
	})
	if err != nil {
		return written, err
	}
	return written, cmp.Or(l.close(), buffered.Flush())
}

type lineage struct {
	*graph
	pipeline string
	agent    node
	station  node // the last that was described
	ledger   ledger.Identity
}

func (l *lineage) name(path ...string) node { return named(append([]string{l.pipeline}, path...)...) }

// inLog returns a node that belongs to the row's log.
func (l *lineage) inLog(row *query.Row, path ...string) node {
	return l.name(append([]string{"log", row.Topic, decimal(row.Partition)}, path...)...)
}

// ofEntry returns the node of the row's revision, or with a path a node that belongs to it.
func (l *lineage) ofEntry(row *query.Row, path ...string) node {
	return l.inLog(row, append([]string{"entry", decimal(row.Index)}, path...)...)
}

// windows describes all revisions of one station and window start. rows is grouped by log.
func (l *lineage) windows(rows []query.Row) {
	name, start := rows[0].Station, timeText(rows[0].WindowStart)
	instant := func(bound string, t time.Time) node {
		return l.describe(l.name("station", name, start, bound), "time:Instant", properties{"time:inXSDDateTimeStamp": typed{timeText(t), "xsd:dateTimeStamp"}})
	}
	station := l.name("station", name)
	if station != l.station {
		l.station = l.describe(station, "sosa:Platform sosa:FeatureOfInterest", properties{"rdfs:label": name})
	}
	period := l.describe(l.name("station", name, start), "time:Interval", properties{
		"time:hasBeginning": instant("start", rows[0].WindowStart), "time:hasEnd": instant("end", rows[0].WindowEnd),
	})
	for i := range rows {
		row, window := &rows[i], l.inLog(&rows[i], "window", name, start)
		var previous *query.Row
		if i > 0 && rows[i-1].Origin == row.Origin {
			previous = &rows[i-1]
		} else {
			l.describe(window, "prov:Entity es:Window", properties{"es:station": station, "es:period": period})
		}
		l.revision(row, previous, window)
		for _, field := range slices.Sorted(maps.Keys(row.Aggregates)) {
			l.aggregate(row, field, station, period)
		}
		if row.Corrected != nil {
			l.corrected(row)
		}
		if row.Anchor != nil {
			l.anchor(row)
		}
	}
}

func (l *lineage) revision(row, previous *query.Row, window node) {
	source := l.once(l.inLog(row, "source"), "prov:Entity es:SourcePartition", properties{"es:topic": row.Topic, "es:partition": row.Partition})
	records := l.describe(l.ofEntry(row, "range"), "prov:Entity es:SourceRange", properties{
		"prov:wasDerivedFrom": source, "es:offsetStart": row.OffsetStart, "es:offsetEnd": row.OffsetEnd,
	})
	used, p := []node{records}, properties{
		"prov:specializationOf": window, "prov:wasDerivedFrom": records, "es:origin": row.Origin, "es:index": row.Index,
		"es:revision": row.Revision, "es:recordCount": row.RecordCount, "es:conflicts": row.Conflicts, "es:merkleRoot": row.MerkleRoot,
		"es:payloadSha256": row.PayloadSHA256, "es:payloadBytes": row.PayloadBytes, "es:payloadPath": row.PayloadPath, "es:payloadOffset": row.PayloadOffset,
	}
	if previous != nil {
		used, p["prov:wasRevisionOf"] = append(used, l.ofEntry(previous)), l.ofEntry(previous)
	}
	p["prov:wasGeneratedBy"] = l.describe(l.ofEntry(row, "sealing"), "prov:Activity es:Sealing", properties{"prov:wasAssociatedWith": l.agent, "prov:used": used})
	l.describe(l.ofEntry(row), "prov:Entity es:Revision", p)
}

// aggregate describes an observation, which is an activity, and its result, which is an entity.
func (l *lineage) aggregate(row *query.Row, field string, station, period node) {
	result, sum := l.ofEntry(row, "aggregate", field), row.Aggregates[field]
	observation := l.describe(l.ofEntry(row, "observation", field), "sosa:Observation prov:Activity", properties{
		"sosa:observedProperty": l.once(l.name("field", field), "sosa:ObservableProperty", properties{"rdfs:label": field}),
		"sosa:madeBySensor":     l.agent, "sosa:hasFeatureOfInterest": station, "sosa:phenomenonTime": period, "sosa:hasResult": result, "prov:used": l.ofEntry(row),
	})
	p := properties{"prov:wasGeneratedBy": observation, "prov:wasDerivedFrom": l.ofEntry(row)}
	l.describe(result, "sosa:Result prov:Entity es:Aggregate", withAggregate(p, sum))
}

// withAggregate adds the figures of sum to p.
func withAggregate(p properties, sum messages.Aggregate) properties {
	p["es:count"] = sum.Count
	for name, value := range map[string]string{"es:min": sum.Min, "es:mean": sum.Mean, "es:max": sum.Max, "es:sum": sum.Sum} {
		if value != "" {
			p[name] = typed{value, "xsd:decimal"}
		}
	}
	return p
}

func (l *lineage) anchor(row *query.Row) {
	a := row.Anchor
	anchor := l.once(l.inLog(row, "anchor", decimal(a.HeadSize), a.TxID), "prov:Entity es:Anchor", properties{
		"prov:atLocation":      l.once(l.name("ledger", l.ledger.ID), "prov:Location es:Ledger", properties{"es:kind": l.ledger.Kind, "es:id": l.ledger.ID}),
		"prov:wasAttributedTo": l.agent, "prov:generatedAtTime": typed{timeText(a.BlockTime), "xsd:dateTime"},
		"es:txId": a.TxID, "es:block": a.Block, "es:headSize": a.HeadSize, "es:signedHead": a.Head.Note,
	})
	// JSON-LD merges objects with the same id, so each revision can add its own link to the anchor.
	l.describe(anchor, "es:Anchor", properties{"prov:wasDerivedFrom": l.ofEntry(row)})
}
