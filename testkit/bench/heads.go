package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/test/longrun"
	"github.com/epochseal/epochseal/testkit"
	"github.com/epochseal/epochseal/testkit/internal/rig"
)

// manyHeads measures the commands that ask about one station, after a long history and one of a tenth the length.
func (b *bench) manyHeads(ctx context.Context) (results []result, _ error) {
	heads := max(1000, b.scaled(100_000))
	nodes := [2]*httptest.Server{}
	for i := range nodes {
		nodes[i] = httptest.NewServer(testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: time.Second}))
	}
	b.atRowEnd = func() {
		nodes[0].Close()
		nodes[1].Close()
	}
	long, err := b.lookupsAfter(ctx, heads, nodes[0].URL)
	if err != nil {
		return nil, err
	}
	short, err := b.lookupsAfter(ctx, heads/10, nodes[1].URL)
	for i := 0; i < len(long) && err == nil; i++ {
		short[i].name = rig.Count(heads/10) + " heads"
		err = b.race(ctx, b.selfRepeat(), long[i], short[i])
		results = append(results, result{
			work: fmt.Sprintf("%s, %s heads", long[i].name, rig.Count(heads)), ours: long[i], against: short[i],
			goals: []goal{{figure: 1000 * long[i].usage.CPU.Seconds(), target: 300, atMost: true, unit: " ms", what: "CPU"}},
		})
	}
	return results, err
}

// lookupsAfter generates a history on the local ledger and on a node, and has `epochseal anchor` write its hints.
func (b *bench) lookupsAfter(ctx context.Context, heads int, node string) (lookups []*contender, _ error) {
	dir := b.Path(fmt.Sprint("heads-", heads))
	chain, err := multichain.New(multichain.Config{URL: node})
	if err != nil {
		return nil, err
	}
	if err := chain.Prepare(ctx); err != nil {
		return nil, err
	}
	if err := longrun.Write(ctx, dir, heads, local.Open(filepath.Join(dir, "ledger")), chain); err != nil {
		return nil, err
	}
	station, start, payload := longrun.Amended(heads)
	at := []string{"--station", station, "--at", start.Format(time.RFC3339)}
	for _, on := range []struct{ name, ledger string }{{"local ledger", filepath.Join(dir, "ledger")}, {"MultiChain", node}} {
		command := func(name string, args ...string) *contender {
			return b.ours(fmt.Sprintf("`%s`, %s", name, on.name), dir, 0, append(args, "--ledger", on.ledger)...)
		}
		if err := b.race(ctx, 1, command("anchor", "anchor", "--anchor", "heads", "--anchor-timeout", "1h")); err != nil {
			return nil, err
		}
		lookups = append(lookups,
			command("prove", append([]string{"prove"}, at...)...), command("windows --station", "windows", "--station", longrun.Rare),
			command("status", "status"), command("verify --station", "verify", "--station", longrun.Rare))
	}
	got, _, err := b.Output(ctx, b.Epochseal(dir, append([]string{"cat"}, at...)...))
	if err == nil && string(got) != payload {
		err = fmt.Errorf("cat prints %q, and not the latest revision", got)
	}
	// With its chain on record, the pipeline would refuse the local ledger.
	return lookups, errors.Join(err, os.Remove(filepath.Join(dir, "archive", ledger.BindingName("weather"))))
}
