package multichain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Bounds on a transaction, which a chain's parameters may lower.
const (
	maxItems = 32
	maxBytes = 1 << 20
)

var txIDForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Client is a ledger.Ledger on one node.
type Client struct {
	endpoint
	http  *http.Client
	chain atomic.Pointer[chain]
}

// chain holds the node's latest answer about its chain.
type chain struct {
	name   string
	limits ledger.Limits
}

// New returns a client. It does not reach the node.
func New(config Config) (*Client, error) {
	e, err := config.endpoint()
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: e, http: newHTTPClient(config.Transport)}
	c.chain.Store(&chain{limits: ledger.Limits{Items: maxItems, Bytes: maxBytes, BlockTime: 15 * time.Second}})
	return c, nil
}

// String returns the node's URL without credentials.
func (c *Client) String() string { return c.url }

// Limits implements ledger.Ledger.
func (c *Client) Limits() ledger.Limits { return c.chain.Load().limits }

// Identity implements ledger.Reader. A chain without the stream is an empty ledger.
func (c *Client) Identity(ctx context.Context) (ledger.Identity, error) {
	identity, err := c.readParams(ctx)
	if err != nil {
		return ledger.Identity{}, err
	}
	return identity, c.checkReadable(ctx)
}

func (c *Client) readParams(ctx context.Context) (ledger.Identity, error) {
	var params struct {
		Name      string `json:"chain-name"`
		Genesis   string `json:"genesis-hash"`
		BlockTime int32  `json:"target-block-time"`
		Items     int    `json:"max-std-op-returns-count"`
		TxBytes   int    `json:"max-std-tx-size"`
	}
	if err := c.call(ctx, &params, "getblockchainparams"); err != nil {
		return ledger.Identity{}, err
	}
	if !txIDForm.MatchString(params.Genesis) || params.BlockTime < 1 || params.Items < 1 {
		return ledger.Identity{}, fault.Haltf("%s gives no genesis hash, block time or item limit; it must be a node of MultiChain 2", c.url)
	}
	name := strings.ToValidUTF8(params.Name, "?")
	c.chain.Store(&chain{name, ledger.Limits{
		Items: min(params.Items, maxItems), Bytes: min(cmp.Or(params.TxBytes/2, maxBytes), maxBytes),
		BlockTime: time.Duration(params.BlockTime) * time.Second,
	}})
	return ledger.Identity{Kind: ledger.MultiChain, ID: params.Genesis, Name: name}, nil
}

type streamInfo struct {
	Subscribed   bool  `json:"subscribed"`
	Synchronized *bool `json:"synchronized"`
	Confirmed    int64 `json:"confirmed"`
}

// stream returns nil if the chain has no such stream.
func (c *Client) stream(ctx context.Context) (*streamInfo, error) {
	var streams []*streamInfo
	err := c.call(ctx, &streams, "liststreams", ledger.Stream, true)
	if hasCode(err, codeNoStream) {
		return nil, nil
	}
	if err != nil || len(streams) == 0 {
		return nil, err
	}
	return streams[0], nil
}

// checkReadable fails unless the node is subscribed to the stream. A node that is not subscribed
// answers some reads with an empty result instead of an error.
func (c *Client) checkReadable(ctx context.Context) error {
	stream, err := c.stream(ctx)
	switch {
	case stream == nil:
		return err
	case !stream.Subscribed:
		return c.notSubscribed()
	case stream.Synchronized != nil && !*stream.Synchronized:
		return fmt.Errorf("MultiChain at %s is still indexing stream %s; try again when it has finished", c.url, ledger.Stream)
	}
	return nil
}

func (c *Client) notSubscribed() error {
	return fmt.Errorf("MultiChain at %s is not subscribed to stream %s, so it hides its items; run `multichain-cli CHAIN subscribe %[2]s` there", c.url, ledger.Stream)
}

// Prepare creates the stream, closed to other writers, and subscribes to it, as far as needed.
func (c *Client) Prepare(ctx context.Context) error {
	if _, err := c.readParams(ctx); err != nil {
		return err
	}
	stream, err := c.stream(ctx)
	if err == nil && stream == nil {
		err = c.createStream(ctx)
	}
	if err != nil || stream != nil && stream.Subscribed {
		return err
	}
	return c.call(ctx, nil, "subscribe", ledger.Stream)
}

func (c *Client) createStream(ctx context.Context) error {
	err := c.call(ctx, nil, "create", "stream", ledger.Stream, false)
	if hasCode(err, codeExists) {
		return nil
	}
	if hasCode(err, codeNoPermission) {
		var height int64
		if c.call(ctx, &height, "getblockcount") == nil && height == 0 {
			return fmt.Errorf("a stream cannot be created before the chain's first block: %w", err)
		}
	}
	return advise(err, "create", "create")
}

// advise adds to a refused transaction's error what an operator can do about it. It assumes that
// permission is the missing one, unless the node names another.
func advise(err error, permission, grant string) error {
	refusal, refused := errors.AsType[*rpcError](err)
	switch {
	case refused && refusal.Code == codeWalletLocked:
		return fault.Haltf("the node's wallet is locked; unlock it with `multichain-cli CHAIN walletpassphrase`: %w", err)
	case !refused || refusal.Code != codeNoPermission:
		return err
	case strings.Contains(refusal.Message, "and global send permission"):
		// The node does not say which of the two is missing. It is usually the stream's own permission.
		return fault.Haltf("no address in the node's wallet has the %s permission that stream %s needs; have an admin run `multichain-cli CHAIN grant ADDRESS %s`, and check that the address may also send: %w",
			permission, ledger.Stream, grant, err)
	case strings.Contains(refusal.Message, "send permission"):
		permission, grant = "send", "send"
	}
	return fault.Haltf("the node's wallet lacks the %s permission that stream %s needs; have an admin run `multichain-cli CHAIN grant ADDRESS %s`: %w", permission, ledger.Stream, grant, err)
}

// textData is the one form of data that comes back unchanged and readable. As JSON data,
// numbers would be rounded.
type textData struct {
	Text string `json:"text"`
}

// Publish implements ledger.Ledger.
func (c *Client) Publish(ctx context.Context, items []ledger.Item) (txID string, err error) {
	type published struct {
		Keys []string `json:"keys"`
		Data textData `json:"data"`
	}
	list := make([]published, len(items))
	for i, item := range items {
		list[i] = published{item.Keys, textData{item.Text}}
	}
	if err := c.call(ctx, &txID, "publishmulti", ledger.Stream, list); err != nil {
		return "", advise(err, "write", ledger.Stream+".write")
	}
	if !txIDForm.MatchString(txID) {
		return "", fmt.Errorf("MultiChain at %s: publishmulti returned no transaction id", c.url)
	}
	return txID, nil
}
