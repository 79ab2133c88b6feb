package actors

import (
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/write/control"
)

const (
	relayName    = "relay"
	relayTimeout = 3 * time.Second
	// Proto.Actor packs remoteBatch messages into one gRPC message without checking its limit of 4 MiB.
	// With at most relayBatch handoffs in each message, they always fit.
	relayBatch  = 100
	remoteBatch = 8
)

// StartRelay makes the system reachable from other nodes, and starts the actor that carries
// handoffs between nodes. Call it before starting any other actor, because it sets their address.
func (s *System) StartRelay(config control.RelayConfig) (_ control.Relay, err error) {
	transport := insecure.NewCredentials()
	if config.TLS != nil {
		transport = credentials.NewTLS(config.TLS)
	}
	host := config.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	settings := remote.Configure(host, config.Port, remote.WithAdvertisedHost(config.Advertise), remote.WithEndpointWriterBatchSize(remoteBatch),
		remote.WithServerOptions(grpc.Creds(transport)), remote.WithDialOptions(grpc.WithTransportCredentials(transport), grpc.WithNoProxy()))
	settings.MaxRetryCount = 1
	h := &relayHandle{root: s.actors.Root, remote: remote.NewRemote(s.actors, settings)}
	defer func() {
		// remote.Start panics if the address is in use.
		if cause := recover(); cause != nil {
			err = fault.Haltf("%s: %v; choose another address", fault.Flag("cluster-listen"), cause)
		}
	}()
	h.remote.Start()
	h.pid, err = h.root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor {
		return &relay{RelayConfig: config, waiting: map[format.LogID]control.Handoff{}, warnings: rate.Sometimes{Interval: warnEvery}}
	}), relayName)
	return h, err
}

type relayHandle struct {
	root   *actor.RootContext
	remote *remote.Remote
	pid    *actor.PID
}

type relayTarget string

func (h *relayHandle) Address() string              { return h.pid.Address }
func (h *relayHandle) Aim(address string)           { h.root.Send(h.pid, relayTarget(address)) }
func (h *relayHandle) Send(handoff control.Handoff) { h.root.Send(h.pid, handoff) }

func (h *relayHandle) Stop() {
	_ = h.root.StopFuture(h.pid).Wait() // Receive never blocks, so this cannot time out.
	// A graceful shutdown would wait for the other nodes. Handoffs are only hints, so it is not needed.
	h.remote.Shutdown(false)
}

// relay keeps the newest handoff of each log, and sends one batch of handoffs at a time. It drops a
// batch that fails, because the node that anchors also scans the archive.
type relay struct {
	control.RelayConfig
	target   string
	waiting  map[format.LogID]control.Handoff
	sending  bool
	warnings rate.Sometimes
}

// wireHandoff is an element of the JSON array that nodes exchange. Later versions may add members.
type wireHandoff struct {
	Head    string `json:"head"`
	Segment int64  `json:"segment"`
}

func (r *relay) Receive(c actor.Context) {
	defer logPanic(r.Logger, "relay")
	switch m := c.Message().(type) {
	case relayTarget:
		r.target = string(m)
	case control.Handoff:
		r.waiting[m.Head.Log] = m
	case *wrapperspb.BytesValue:
		r.receiveBatch(m.Value)
		c.Respond(new(emptypb.Empty))
	default:
		return
	}
	r.sendBatch(c)
}

func (r *relay) receiveBatch(data []byte) {
	var batch []wireHandoff
	if json.Unmarshal(data, &batch) != nil {
		return
	}
	for _, handoff := range batch {
		if head, err := format.ParseHead(handoff.Head); err == nil {
			r.RelayConfig.Receive(control.Handoff{Head: head, Segment: handoff.Segment})
		}
	}
}

func (r *relay) sendBatch(c actor.Context) {
	if r.sending || r.target == "" || len(r.waiting) == 0 {
		return
	}
	var batch []wireHandoff
	for log, handoff := range r.waiting {
		delete(r.waiting, log)
		batch = append(batch, wireHandoff{handoff.Head.Note, handoff.Segment})
		if len(batch) == relayBatch {
			break
		}
	}
	r.sending = true
	target := r.target
	answer := c.RequestFuture(actor.NewPID(target, relayName), wrapperspb.Bytes(format.Canonical(batch)), relayTimeout)
	c.ReenterAfter(answer, func(_ any, err error) {
		r.sending = false
		if err != nil {
			r.warnings.Do(func() {
				r.Logger.Warn("the node that anchors does not answer, so it finds new segments some seconds later", "address", target, "error", err)
			})
		} else {
			r.Logger.Debug("handed off", "address", target, "logs", len(batch))
		}
		r.sendBatch(c)
	})
}
