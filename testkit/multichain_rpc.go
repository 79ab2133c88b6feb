package testkit

import (
	"encoding/hex"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MultiChain's default limits.
const (
	chainKeyBytes   = 256
	chainTxItems    = 32
	chainItemBytes  = 2 << 20
	chainTxBytes    = 4 << 20
	chainShownBytes = 16 << 10
)

const chainAddress = "1SimuLatedNodeAddressXXXXXXXXXXXXXXXXX"

type chainParams []jsontext.Value

// get decodes parameter i into v, if it is given, and returns false if it cannot be decoded.
func (p chainParams) get(i int, v any) bool {
	return i >= len(p) || json.Unmarshal(p[i], v, chainJSON) == nil
}

func (p chainParams) text(i int) (s string) {
	p.get(i, &s)
	return s
}

func (p chainParams) flag(i int) (b bool) { return p.get(i, &b) && b }

type chainItem struct {
	tx     *chainTx
	vout   int
	keys   []string
	data   jsontext.Value
	format string
	size   int
}

// chainMinParams lists the methods, and how many parameters each needs.
var chainMinParams = map[string]int{
	"getblockchainparams": 0, "getblockcount": 0, "getinfo": 0, "getblockchaininfo": 0, "getlastblockinfo": 0, "listminers": 0,
	"create": 3, "gettxoutdata": 2, "liststreams": 1, "subscribe": 1, "unsubscribe": 1,
	"publish": 3, "publishmulti": 2, "liststreamitems": 1, "liststreamkeyitems": 2, "liststreamtxitems": 2,
}

func (c *MultiChain) dispatch(method string, params chainParams, now time.Time) (any, *chainError) {
	switch need, known := chainMinParams[method]; {
	case !known:
		return nil, &chainError{-32601, "Method not found"}
	case len(params) < need:
		return nil, &chainError{-1, method + " needs more parameters"}
	case method == "getblockchainparams":
		return map[string]any{
			"chain-name": c.options.Name, "genesis-hash": c.hash("block", 0), "target-block-time": max(1, int(c.options.BlockTime.Seconds())),
			"max-std-op-returns-count": chainTxItems, "max-std-op-return-size": chainItemBytes, "max-std-tx-size": chainTxBytes,
		}, nil
	case method == "getblockcount":
		return len(c.blocks) - 1, nil
	case method == "getinfo":
		return map[string]any{"blocks": len(c.blocks) - 1, "connections": c.peers(), "incomingpaused": false, "errors": ""}, nil
	case method == "getblockchaininfo":
		return map[string]any{"blocks": len(c.blocks) - 1, "headers": len(c.blocks) - 1}, nil
	case method == "getlastblockinfo":
		height := len(c.blocks) - 1
		return map[string]any{"hash": c.hash("block", height), "height": height, "time": c.blocks[height].Unix()}, nil
	case method == "listminers":
		miners := make([]map[string]any, c.options.Miners)
		for i := range miners {
			miners[i] = map[string]any{"islocal": i == 0, "permitted": true}
		}
		return miners, nil
	case method == "create":
		return c.create(params.text(1), now)
	case method == "gettxoutdata":
		return c.outputData(params)
	}
	stream := c.streams[strings.ToLower(params.text(0))]
	if stream == nil {
		return nil, &chainError{-708, "Stream with this name not found: " + params.text(0)}
	}
	return c.dispatchStream(stream, method, params[1:], now)
}

func (c *MultiChain) dispatchStream(stream *chainStream, method string, params chainParams, now time.Time) (any, *chainError) {
	switch method {
	case "liststreams":
		info := map[string]any{"name": stream.name, "createtxid": stream.creation.id, "subscribed": stream.subscribed}
		if stream.subscribed {
			info["synchronized"], info["items"] = true, len(stream.items)
			// Blocks take transactions in order, so the unconfirmed items are the last.
			info["confirmed"] = sort.Search(len(stream.items), func(i int) bool { return stream.items[i].tx.block == 0 })
		}
		return []any{info}, nil
	case "subscribe", "unsubscribe":
		stream.subscribed = method == "subscribe"
		return nil, nil
	case "publish":
		var keys []string
		if params.text(0) == "*" || params.get(0, &keys) && slices.Contains(keys, "*") {
			return nil, &chainError{-8, "Invalid item-key-string: *"}
		}
		return c.publish(stream, []chainDraft{{Keys: params[0], Data: params[1]}}, now)
	case "publishmulti":
		var drafts []chainDraft
		if !params.get(0, &drafts) {
			return nil, &chainError{-8, "Items should be an array of objects"}
		}
		return c.publish(stream, drafts, now)
	case "liststreamtxitems":
		// A real node would still show the transactions of its own wallet.
		if tx := c.byID[params.text(0)]; tx != nil && tx.stream == stream && stream.subscribed {
			return c.show(tx.items, params.flag(1)), nil
		}
		return []any{}, nil
	}
	if !stream.subscribed {
		return nil, &chainError{-703, "Not subscribed to this stream"}
	}
	items := stream.items
	if method == "liststreamkeyitems" {
		if key := params.text(0); key != "*" {
			items = stream.byKey[key]
		}
		params = params[1:]
	}
	return c.list(items, params)
}

func (c *MultiChain) refuseTransaction(lacking MultiChainFault, message string) *chainError {
	switch c.fault {
	case NodeWalletLocked:
		return &chainError{-13, "Error: Please enter the wallet passphrase with walletpassphrase first."}
	case NodeMayNotSend:
		return &chainError{-704, "from-address doesn't have send permission"}
	case lacking:
		return &chainError{-704, message}
	}
	return nil
}

func (c *MultiChain) create(name string, now time.Time) (any, *chainError) {
	if c.streams[strings.ToLower(name)] != nil {
		return nil, &chainError{-705, "Entity with this name already exists"}
	}
	if refusal := c.refuseTransaction(NodeMayNotCreate, "No unspent output with create permission."); refusal != nil {
		return nil, refusal
	}
	stream := &chainStream{name: name, byKey: map[string][]*chainItem{}}
	stream.creation, c.streams[strings.ToLower(name)] = c.add(stream, now), stream
	return stream.creation.id, nil
}

// chainDraft is an item as a client sends it.
type chainDraft struct {
	Key  jsontext.Value `json:"key"`
	Keys jsontext.Value `json:"keys"`
	Data jsontext.Value `json:"data"`
}

func (c *MultiChain) publish(stream *chainStream, drafts []chainDraft, now time.Time) (any, *chainError) {
	if len(drafts) == 0 {
		return nil, &chainError{-8, "Either addresses object or data array should not be empty"}
	}
	if len(drafts) > chainTxItems {
		return nil, &chainError{-8, "Number of items exceeds 32 (max-std-op-returns-count)"}
	}
	var items []*chainItem
	total, largest := 0, 0
	for vout, draft := range drafts {
		item := &chainItem{vout: vout, data: draft.Data}
		if refusal := item.parse(draft); refusal != nil {
			return nil, refusal
		}
		items, total, largest = append(items, item), total+item.size, max(largest, item.size)
	}
	if refusal := c.refuseTransaction(NodeMayNotWrite, "This wallet contains no addresses with permission to write to this stream and global send permission."); refusal != nil {
		return nil, refusal
	}
	if total > chainTxBytes {
		return nil, &chainError{-8, "Transaction too large"}
	}
	if largest > chainItemBytes {
		return nil, &chainError{-26, "Error: The transaction was rejected: 64: scriptpubkey"}
	}
	tx := c.add(stream, now)
	tx.items, stream.items = items, append(stream.items, items...)
	for _, item := range items {
		item.tx = tx
		for i, key := range item.keys {
			if slices.Index(item.keys, key) == i {
				stream.byKey[key] = append(stream.byKey[key], item)
			}
		}
	}
	return tx.id, nil
}

func (item *chainItem) parse(draft chainDraft) *chainError {
	keys := chainParams{draft.Keys}
	if draft.Keys == nil {
		keys[0] = draft.Key
	}
	if keys[0].Kind() == '"' {
		item.keys = []string{keys.text(0)}
	} else if !keys.get(0, &item.keys) || len(item.keys) == 0 {
		return &chainError{-8, "Item keys array cannot be empty"}
	}
	if slices.ContainsFunc(item.keys, func(key string) bool { return len(key) > chainKeyBytes }) {
		return &chainError{-8, "Item key is too long"}
	}
	data := chainParams{draft.Data}
	var wrapped map[string]jsontext.Value
	if raw, err := hex.DecodeString(data.text(0)); err == nil && draft.Data.Kind() == '"' {
		item.format, item.size, item.data = "raw", len(raw), jsontext.Value(`"`+hex.EncodeToString(raw)+`"`)
	} else if !data.get(0, &wrapped) || len(wrapped) != 1 {
		return &chainError{-8, "data should be hexadecimal string or recognized object"}
	}
	for format, value := range wrapped {
		item.format, item.size = format, len(value)
		if format == "text" {
			item.size = len(chainParams{value}.text(0))
		} else if format != "json" {
			return &chainError{-702, "Unsupported item data type: " + format}
		}
	}
	return nil
}

func (c *MultiChain) outputData(params chainParams) (any, *chainError) {
	var vout int
	tx := c.byID[params.text(0)]
	if tx == nil || !params.get(1, &vout) || vout < 0 || vout >= len(tx.items) {
		return nil, &chainError{-710, "No information available about transaction"}
	}
	return tx.items[vout].data, nil
}

// list takes the parameters verbose, count and start.
func (c *MultiChain) list(items []*chainItem, params chainParams) (any, *chainError) {
	count := 10
	if !params.get(1, &count) || count < 0 {
		return nil, &chainError{-8, "Invalid count"}
	}
	start := -count
	if !params.get(2, &start) {
		return nil, &chainError{-8, "Invalid start"}
	}
	if start < 0 {
		start = max(0, len(items)+start)
	}
	items = items[min(start, len(items)):]
	return c.show(items[:min(count, len(items))], params.flag(0)), nil
}

func (c *MultiChain) show(items []*chainItem, verbose bool) []map[string]any {
	shown := make([]map[string]any, len(items))
	for i, item := range items {
		tx := item.tx
		s := map[string]any{"publishers": []string{chainAddress}, "keys": item.keys, "offchain": false, "available": true, "data": item.data, "confirmations": 0, "txid": tx.id}
		if item.size > chainShownBytes {
			s["data"] = map[string]any{"txid": tx.id, "vout": item.vout, "format": item.format, "size": item.size}
		}
		if tx.block > 0 {
			s["confirmations"], s["blocktime"] = len(c.blocks)-tx.block, c.blocks[tx.block].Unix()
		}
		if verbose {
			s["vout"], s["valid"], s["time"], s["timereceived"] = item.vout, true, tx.received.Unix(), tx.received.Unix()
		}
		if verbose && tx.block > 0 {
			s["blockhash"], s["blockheight"], s["blockindex"] = c.hash("block", tx.block), tx.block, tx.index
		}
		shown[i] = s
	}
	return shown
}
