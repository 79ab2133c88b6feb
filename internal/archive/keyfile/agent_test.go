package keyfile_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/test/signertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func agentSpec(key any) string {
	return "ssh-agent:" + ssh.FingerprintSHA256(testenv.Must(ssh.NewSignerFromKey(key)).PublicKey())
}

func TestAKeyInAnAgentIsNeverGuessed(t *testing.T) {
	first, second, other := signertest.NewKey(), signertest.NewKey(), newECDSA()
	signertest.Isolate(t)
	refused(t, failure(keyfile.LoadSigner("ssh-agent:")), "SSH_AUTH_SOCK is not set")
	signertest.StartAgent(t, other)
	refused(t, failure(keyfile.LoadSigner("ssh-agent:")), "has no key of type ssh-ed25519")

	signertest.StartAgent(t, other, first)
	if signer, err := keyfile.LoadSigner("ssh-agent:"); err != nil || signer.Public != publicLine(first) {
		t.Errorf("got %v, %v", signer, err)
	}
	refused(t, failure(keyfile.LoadSigner(agentSpec(second))), "has no key SHA256:")
	refused(t, failure(keyfile.LoadSigner(agentSpec(other))), "ecdsa-sha2-nistp256")

	signertest.StartAgent(t, first, second)
	refused(t, failure(keyfile.LoadSigner("ssh-agent:")), agentSpec(first)+" or "+agentSpec(second))
	if signer, err := keyfile.LoadSigner(agentSpec(second)); err != nil || signer.Public != publicLine(second) {
		t.Errorf("got %v, %v", signer, err)
	}
	for _, spec := range []string{"ssh-agent:comment", "ssh-agent:SHA256:", "ssh-agent:MD5:00:11", agentSpec(first)[:40]} {
		refused(t, failure(keyfile.LoadSigner(spec)), "ssh-add -l")
	}
}

// mistakenAgent signs another message than it is given.
type mistakenAgent struct{ agent.Agent }

func (a mistakenAgent) Sign(key ssh.PublicKey, _ []byte) (*ssh.Signature, error) {
	return a.Agent.Sign(key, []byte("another message"))
}

func TestOnlyTheLoadedKeysSignatureIsTakenFromAnAgent(t *testing.T) {
	running := signertest.StartAgent(t, signertest.NewKey())
	signer := testenv.Must(keyfile.LoadSigner("ssh-agent:"))
	restartAs := func(keyring agent.Agent) {
		running.Stop()
		running.Agent = keyring
		running.Start()
	}
	restartAs(mistakenAgent{running.Agent})
	retryable(t, failure(signer.Sign([]byte("head"))), "does not hold")

	restartAs(agent.NewKeyring())
	if err := running.Add(agent.AddedKey{PrivateKey: signertest.NewKey()}); err != nil {
		t.Fatal(err)
	}
	retryable(t, failure(signer.Sign([]byte("head"))), "has the key SHA256:")
}

func TestAnAgentsAnswerIsBoundedInTimeAndSize(t *testing.T) {
	silent := testenv.Must(net.Listen("unix", signertest.Socket(t)))
	defer silent.Close()
	retryable(t, failure(keyfile.LoadRemote("ssh-agent:", shortTimeout)), "in time")

	if err := signertest.StartAgent(t).Add(agent.AddedKey{PrivateKey: signertest.NewKey(), Comment: strings.Repeat("c", 1<<20)}); err != nil {
		t.Fatal(err)
	}
	retryable(t, failure(keyfile.LoadSigner("ssh-agent:")), "did not list its keys")
}

func TestRealAgentHasTheKeyOfItsFile(t *testing.T) {
	running := signertest.StartRealAgent(t)
	fingerprint := strings.Fields(running.Run("ssh-add", "-l"))[1]
	running.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "second")
	running.Run("ssh-add", "second")
	refused(t, failure(keyfile.LoadSigner("ssh-agent:")), fingerprint)
	signer := testenv.Must(keyfile.LoadSigner("ssh-agent:" + fingerprint))
	wantPlainSignatures(t, signer)
	wantPublic(t, filepath.Join(running.Dir, "id_ed25519.pub"), signer.Public)
	running.Run("ssh-add", "-d", "id_ed25519")
	retryable(t, failure(signer.Sign([]byte("head"))), fingerprint)
}
