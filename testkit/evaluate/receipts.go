package main

import (
	"bytes"
	"context"
	"errors"

	"github.com/dustin/go-humanize"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/receipt"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/testkit/internal/rig"
)

// proofs are three ways to prove a window's middle record.
type proofs struct{ receipt, path, chain proof }

type proof struct{ bytes, seconds float64 }

func (e *evaluation) timeProofs(ctx context.Context, s *sample, w *workspace.Workspace, leaves []format.Hash) error {
	file, _, err := e.Output(ctx, e.onWindow(s, "prove"))
	if err != nil {
		return err
	}
	public, err := w.OperatorKeys(ctx)
	if err != nil {
		return err
	}
	trusted, err := trust.New(public...)
	if err != nil {
		return err
	}
	var r *receipt.Receipt
	var proven receipt.Proven
	s.receipt = proof{float64(len(file)), cpuSeconds(func() {
		if r, err = receipt.Read(bytes.NewReader(file)); err == nil {
			proven, err = receipt.Check(r, trusted)
		}
	})}
	if err != nil {
		return err
	}
	var inTree, inChain bool
	s.path = proof{float64(tlog.HashSize * len(r.Record.Path)), cpuSeconds(func() {
		inTree = r.Record.In(int64(len(leaves)), proven.Checkpoint.Window.Root)
	})}
	// A chain's proof is the link before the record, and the hash of every record after it.
	before, after := extend(format.Hash{}, leaves[:r.Record.Index]...), leaves[r.Record.Index+1:]
	last, text := extend(format.Hash{}, leaves...), []byte(r.Record.Text)
	s.chain = proof{float64(tlog.HashSize * (1 + len(after))), cpuSeconds(func() {
		inChain = extend(extend(before, tlog.RecordHash(text)), after...) == last
	})}
	if !inTree || !inChain {
		return errors.New("a proof does not hold")
	}
	return nil
}

// extend adds records, by their hashes, to a hash chain.
func extend(link format.Hash, records ...format.Hash) format.Hash {
	for _, record := range records {
		link = tlog.NodeHash(link, record)
	}
	return link
}

func size(bytes float64) string { return humanize.Bytes(uint64(bytes)) }

func receipts(samples []sample) section {
	table := [][]string{{"Records", "Whole receipt", "Its Merkle path", "Hash chain"}}
	for _, s := range samples {
		row := []string{rig.Count(s.records)}
		for _, p := range []proof{s.receipt, s.path, s.chain} {
			row = append(row, size(p.bytes)+", "+rig.Seconds(p.seconds))
		}
		table = append(table, row)
	}
	lines := func(of func(proof) float64) []series {
		return []series{
			seriesOf("Whole receipt", samples, func(s sample) float64 { return of(s.receipt) }),
			seriesOf("Its Merkle path", samples, func(s sample) float64 { return of(s.path) }),
			seriesOf("Hash chain", samples, func(s sample) float64 { return of(s.chain) }),
		}
	}
	return section{name: "receipts", table: table, note: "Size, and CPU time to check, on the same machine.", charts: []chart{
		{name: "receipt-size", title: "Size of the proof of one record", xTitle: recordsAxis, yLabel: size, lines: lines(func(p proof) float64 { return p.bytes })},
		{name: "receipt-time", title: "CPU time to check that proof", xTitle: recordsAxis, yLabel: rig.Seconds, lines: lines(func(p proof) float64 { return p.seconds })},
	}}
}
