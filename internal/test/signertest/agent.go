package signertest

import (
	"context"
	"crypto/ed25519"
	"net"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh/agent"
)

// NewKey returns a random key.
func NewKey() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		panic(err)
	}
	return key
}

// Agent is an SSH agent in this process. It keeps its keys while it is stopped.
type Agent struct {
	// Agent is the keyring. A test may replace it while the agent is stopped.
	agent.Agent
	t      *testing.T
	socket string
	stop   context.CancelFunc
	served sync.WaitGroup
}

// StartAgent serves the private keys at SSH_AUTH_SOCK until the test ends.
func StartAgent(t *testing.T, keys ...any) *Agent {
	t.Helper()
	a := &Agent{Agent: agent.NewKeyring(), t: t, socket: Socket(t)}
	for _, key := range keys {
		must(t, a.Add(agent.AddedKey{PrivateKey: key}))
	}
	a.Start()
	t.Cleanup(a.Stop)
	return a
}

// Start listens again after Stop.
func (a *Agent) Start() {
	listener, err := net.Listen("unix", a.socket)
	must(a.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	a.stop = func() { listener.Close(); cancel() }
	a.served.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			a.served.Go(func() { _ = agent.ServeAgent(a.Agent, conn) }) // It ends with an error when the client leaves.
		}
	})
}

// Stop closes all connections, and removes the socket.
func (a *Agent) Stop() {
	a.stop()
	a.served.Wait()
}
