package testkit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
)

// MultiChainOptions describe a simulated chain. The zero value is a one-miner chain with
// MultiChain's defaults that asks for no credentials.
type MultiChainOptions struct {
	// Name defaults to "anchors". Chains with different names have different genesis hashes.
	Name string
	// BlockTime defaults to 15 seconds. Like a real chain's, it is reported in whole seconds.
	BlockTime time.Duration
	// Miners take turns, and no miner makes two of any Diversity × Miners blocks in a row.
	Miners    int
	Diversity float64
	// User and Password are required of every call if either is set.
	User, Password string
	// Clock defaults to the real one.
	Clock clockwork.Clock
}

// MultiChainFault is a way in which a simulated node misbehaves.
type MultiChainFault int

// The faults of a simulated node.
const (
	NodeHealthy      MultiChainFault = iota
	NodeDown                         // connections break before a call takes effect
	NodeLosesReplies                 // a publish takes effect, and then its connection breaks
	NodeBusy                         // every call gets status 503
	NodeStarting                     // every call gets error -28
	NodeWalletLocked                 // no transaction can be signed
	NodeMayNotCreate                 // the wallet lacks the create permission
	NodeMayNotWrite                  // the wallet lacks the write permission for every stream
	NodeMayNotSend                   // the wallet lacks the send permission
)

// MultiChainStats is what a simulated node has seen.
type MultiChainStats struct {
	// Publishes holds the time at which each call to publish arrived, also if it failed.
	Publishes []time.Time
	// Items counts the items in blocks and in the mempool.
	Items int
	// Unconfirmed counts the transactions in the mempool.
	Unconfirmed int
	// PeakCalls is the most calls that were under way at once.
	PeakCalls int
}

// MultiChain simulates one node of a MultiChain 2.3 chain: the part of its JSON-RPC API that
// epochseal uses, and publish and unsubscribe. Serve it with net/http/httptest, or use it as an
// http.RoundTripper. It starts no goroutine for mining. Each call first adds the blocks that are due.
type MultiChain struct {
	options MultiChainOptions

	mu      sync.Mutex
	fault   MultiChainFault
	running int // the number of miners that run
	service time.Duration
	free    time.Time // when the node can take its next transaction
	calls   int
	stats   MultiChainStats

	blocks    []time.Time
	nextBlock time.Time
	empty     int // blocks since the last with a transaction
	txs       []*chainTx
	mined     int // txs[mined:] is the mempool
	byID      map[string]*chainTx
	serial    int
	streams   map[string]*chainStream
}

type chainTx struct {
	id           string
	received     time.Time
	block, index int // 0 while the transaction is in the mempool
	stream       *chainStream
	items        []*chainItem // empty if the transaction creates the stream
}

type chainStream struct {
	name       string
	creation   *chainTx
	subscribed bool
	items      []*chainItem
	byKey      map[string][]*chainItem
}

// NewMultiChain returns a chain with one block after its genesis, and all miners running.
func NewMultiChain(options MultiChainOptions) *MultiChain {
	options.Name, options.BlockTime = cmp.Or(options.Name, "anchors"), cmp.Or(options.BlockTime, 15*time.Second)
	options.Miners = max(options.Miners, 1)
	if options.Clock == nil {
		options.Clock = clockwork.NewRealClock()
	}
	now := options.Clock.Now()
	return &MultiChain{
		options: options, running: options.Miners, blocks: []time.Time{now, now}, nextBlock: now.Add(options.BlockTime),
		byID: map[string]*chainTx{}, streams: map[string]*chainStream{},
	}
}

// locked takes the lock, mines the blocks that are due, and calls f.
func (c *MultiChain) locked(f func(now time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.options.Clock.Now()
	for !c.nextBlock.After(now) {
		if !c.mining() {
			c.nextBlock = c.nextBlock.Add(now.Sub(c.nextBlock).Truncate(c.options.BlockTime))
		} else {
			c.mine(c.nextBlock)
		}
		c.nextBlock = c.nextBlock.Add(c.options.BlockTime)
	}
	f(now)
}

// mining reports whether the chain makes blocks. It stops when too few miners run to fill a round,
// when one of several miners is left alone, and after ten rounds of empty blocks.
func (c *MultiChain) mining() bool {
	round := max(1, int(math.Ceil(c.options.Diversity*float64(c.options.Miners))))
	return c.running >= max(round, min(c.options.Miners, 2)) && (c.mined < len(c.txs) || c.empty < 10*round)
}

// peers counts the other miners that run. The simulated node is the last to stop.
func (c *MultiChain) peers() int { return max(c.running-1, 0) }

func (c *MultiChain) mine(at time.Time) {
	c.empty++
	for i, tx := range c.txs[c.mined:] {
		tx.block, tx.index, c.empty = len(c.blocks), i+1, 0
	}
	c.blocks, c.mined = append(c.blocks, at), len(c.txs)
}

func (c *MultiChain) hash(kind string, n int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, c.options.Name, kind, n)))
}

func (c *MultiChain) add(stream *chainStream, now time.Time) *chainTx {
	c.serial++
	tx := &chainTx{id: c.hash("tx", c.serial), received: now, stream: stream}
	c.txs, c.byID[tx.id] = append(c.txs, tx), tx
	return tx
}

// Mine puts the mempool in a block now, whether or not miners run.
func (c *MultiChain) Mine() { c.locked(c.mine) }

// SetMiners sets how many miners run. With too few the chain stalls, and still accepts transactions.
// The other miners are the node's peers, so with one it is cut off.
func (c *MultiChain) SetMiners(running int) { c.locked(func(time.Time) { c.running = running }) }

// SetFault makes the node misbehave until it is set to NodeHealthy.
func (c *MultiChain) SetFault(fault MultiChainFault) { c.locked(func(time.Time) { c.fault = fault }) }

// SetRate limits the node to rate transactions a second, and 0 removes the limit. Further
// publishes wait in a queue. With 20 calls under way, the next gets status 503.
func (c *MultiChain) SetRate(rate float64) {
	c.locked(func(time.Time) {
		c.service = 0
		if rate > 0 {
			c.service = time.Duration(float64(time.Second) / rate)
		}
	})
}

// Lose removes the items in the mempool and in that many of the newest blocks, as a power cut or
// a lost fork would. It removes no streams.
func (c *MultiChain) Lose(blocks int) {
	c.locked(func(time.Time) {
		lost := func(tx *chainTx) bool {
			return len(tx.items) > 0 && (tx.block == 0 || tx.block >= len(c.blocks)-blocks)
		}
		lostItem := func(item *chainItem) bool { return lost(item.tx) }
		for _, stream := range c.streams {
			stream.items = slices.DeleteFunc(stream.items, lostItem)
			for key, items := range stream.byKey {
				stream.byKey[key] = slices.DeleteFunc(items, lostItem)
			}
		}
		c.txs, c.mined = slices.DeleteFunc(c.txs, lost), 0
		clear(c.byID)
		for _, tx := range c.txs {
			c.byID[tx.id] = tx
			if tx.block > 0 {
				c.mined++
			}
		}
	})
}

// Stats returns what the node has seen so far.
func (c *MultiChain) Stats() (stats MultiChainStats) {
	c.locked(func(time.Time) {
		stats = c.stats
		stats.Publishes, stats.Unconfirmed = slices.Clone(stats.Publishes), len(c.txs)-c.mined
		for _, stream := range c.streams {
			stats.Items += len(stream.items)
		}
	})
	return stats
}
