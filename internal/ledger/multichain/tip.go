package multichain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/messages"
)

// Tip implements ledger.Reader. A node that is cut off reports no error, so Tip also asks for its
// peers and for the chain's miners.
func (c *Client) Tip(ctx context.Context) (ledger.Tip, error) {
	var block struct {
		Height int64 `json:"height"`
		Time   int64 `json:"time"`
	}
	var node struct {
		Peers  int64 `json:"connections"`
		Paused bool  `json:"incomingpaused"`
	}
	var progress struct {
		Blocks  int64 `json:"blocks"`
		Headers int64 `json:"headers"`
	}
	err := c.call(ctx, &block, "getlastblockinfo")
	if err == nil {
		err = c.call(ctx, &node, "getinfo")
	}
	if err == nil {
		err = c.call(ctx, &progress, "getblockchaininfo")
	}
	var stream *streamInfo
	if err == nil {
		stream, err = c.stream(ctx)
	}
	tip := ledger.Tip{Items: cmp.Or(stream, new(streamInfo)).Confirmed, Tip: messages.Tip{Height: block.Height, Time: time.Unix(block.Time, 0).UTC(), Peers: &node.Peers}}
	switch behind := progress.Headers - progress.Blocks; {
	case err != nil:
	case node.Paused:
		tip.Lag = "the node has paused incoming blocks"
	case behind > 1: // One block may be on its way.
		tip.Lag = fmt.Sprintf("the node is %s behind its peers", text.Count(behind, "block"))
	case node.Peers == 0:
		var alone bool
		if alone, err = c.minesAlone(ctx); !alone {
			tip.Lag = "the node has no peers, and other nodes may have made blocks"
		}
	}
	return tip, err
}

// minesAlone reports whether no other node may make blocks, so that this one cannot be behind.
func (c *Client) minesAlone(ctx context.Context) (bool, error) {
	type miner struct {
		Local     bool `json:"islocal"`
		Permitted bool `json:"permitted"`
	}
	var miners []miner
	err := c.call(ctx, &miners, "listminers", true)
	if _, refused := errors.AsType[*rpcError](err); refused {
		return false, nil
	}
	return len(miners) > 0 && !slices.ContainsFunc(miners, func(m miner) bool { return m.Permitted && !m.Local }), err
}
