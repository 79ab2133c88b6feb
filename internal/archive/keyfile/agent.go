package keyfile

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// maxListedKeys bounds the fingerprints in a message.
const maxListedKeys = 5

// sshAgent is a key in an SSH agent. Each call has a connection of its own, so the agent may restart.
type sshAgent struct {
	socket string
	// fingerprint is empty if the key is to be the agent's only Ed25519 key.
	fingerprint string
	key         ssh.PublicKey
}

func openAgent(fingerprint string) (*sshAgent, error) {
	encoded, named := strings.CutPrefix(fingerprint, "SHA256:")
	if hash, err := base64.RawStdEncoding.DecodeString(encoded); fingerprint != "" && (!named || err != nil || len(hash) != 32) {
		return nil, fault.Usagef("a key in an agent is named %s, or %[1]sSHA256:FINGERPRINT with the fingerprint that `ssh-add -l` prints", agentScheme)
	}
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, fault.Usagef("the signing key is in an SSH agent, but SSH_AUTH_SOCK is not set; set it to the agent's socket")
	}
	return &sshAgent{socket: socket, fingerprint: fingerprint}, nil
}

func (a *sshAgent) pin(ctx context.Context) (ed25519.PublicKey, error) {
	var keys []*agent.Key
	err := a.call(ctx, "list its keys", "check that it runs and that SSH_AUTH_SOCK names it", func(client agent.Agent) (err error) {
		keys, err = client.List()
		return err
	})
	if err == nil {
		a.key, err = a.choose(keys)
	}
	if err != nil {
		return nil, err
	}
	return plainEd25519(a.key), nil
}

func (a *sshAgent) choose(keys []*agent.Key) (*agent.Key, error) {
	if a.fingerprint != "" {
		keys = slices.DeleteFunc(keys, func(key *agent.Key) bool { return ssh.FingerprintSHA256(key) != a.fingerprint })
		if len(keys) == 0 {
			return nil, fault.Usagef("the SSH agent at %s has no key %s; add it with `ssh-add`, or unlock the agent", a.socket, a.fingerprint)
		}
		if plainEd25519(keys[0]) == nil {
			return nil, fault.Usagef("the key %s is of type %.60q, which makes no plain Ed25519 signatures; name one of type %s", a.fingerprint, keys[0].Type(), ssh.KeyAlgoED25519)
		}
		return keys[0], nil
	}
	keys = slices.DeleteFunc(keys, func(key *agent.Key) bool { return plainEd25519(key) == nil })
	switch len(keys) {
	case 0:
		return nil, fault.Usagef("the SSH agent at %s has no key of type %s; add one with `ssh-add`, or unlock the agent", a.socket, ssh.KeyAlgoED25519)
	case 1:
		return keys[0], nil
	}
	var specs []string
	for _, key := range keys[:min(len(keys), maxListedKeys)] {
		specs = append(specs, agentScheme+ssh.FingerprintSHA256(key))
	}
	return nil, fault.Usagef("the SSH agent at %s has %d Ed25519 keys; name one, such as %s", a.socket, len(keys), strings.Join(specs, " or "))
}

func (a *sshAgent) sign(ctx context.Context, message []byte) (signature []byte, err error) {
	advice := "check that it runs, is unlocked and has the key " + ssh.FingerprintSHA256(a.key)
	err = a.call(ctx, "sign", advice, func(client agent.Agent) error {
		signed, err := client.Sign(a.key, message)
		if err == nil {
			signature = signed.Blob
		}
		return err
	})
	return signature, err
}

// call connects to the agent for one request, which ends with ctx.
func (a *sshAgent) call(ctx context.Context, what, advice string, request func(agent.Agent) error) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", a.socket)
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		err = request(agent.NewClient(struct {
			io.Reader
			io.Writer
		}{io.LimitReader(conn, maxAnswerBytes), conn}))
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("the SSH agent at %s did not %s in time; check that it does not wait for a PIN or a confirmation", a.socket, what)
	}
	return fmt.Errorf("the SSH agent at %s did not %s: %s; %s", a.socket, what, err.Error(), advice)
}
