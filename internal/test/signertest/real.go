package signertest

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/testproc"
)

// Programs runs the real programs in a folder of their own, and passes them no variable of the user but PATH.
type Programs struct {
	// Dir is their working and home folder.
	Dir string
	t   *testing.T
	env []string
}

// Real skips the test unless EPOCHSEAL_TEST_SIGNERS is set.
func Real(t *testing.T) *Programs {
	t.Helper()
	if os.Getenv("EPOCHSEAL_TEST_SIGNERS") == "" {
		t.Skip("needs ssh-agent, openssl and vault; run make test-signers")
	}
	Isolate(t)
	dir := t.TempDir()
	return &Programs{Dir: dir, t: t, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}}
}

func (p *Programs) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = p.Dir, p.env
	return command
}

// Run runs a program that must succeed, and returns its output.
func (p *Programs) Run(program string, args ...string) string {
	p.t.Helper()
	var stderr bytes.Buffer
	command := p.command(program, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", command, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// RealAgent is OpenSSH's agent, with the key in the file id_ed25519.
type RealAgent struct {
	*Programs
	socket  string
	process *testproc.Process
}

// StartRealAgent runs ssh-agent at SSH_AUTH_SOCK until the test ends.
func StartRealAgent(t *testing.T) *RealAgent {
	t.Helper()
	a := &RealAgent{Programs: Real(t), socket: Socket(t)}
	a.env = append(a.env, "SSH_AUTH_SOCK="+a.socket)
	a.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "id_ed25519")
	a.Start()
	return a
}

// Start runs a new agent after Stop, and adds the key to it.
func (a *RealAgent) Start() {
	a.process = testproc.Start(a.t, a.command("ssh-agent", "-D", "-a", a.socket), filepath.Join(a.Dir, "agent.log"))
	testproc.Eventually(a.t, "the agent listens", func(context.Context) error {
		conn, err := net.Dial("unix", a.socket)
		if err == nil {
			conn.Close()
		}
		return err
	})
	a.Run("ssh-add", "id_ed25519")
}

// Stop kills the agent, and removes its socket.
func (a *RealAgent) Stop() {
	a.process.Kill()
	must(a.t, os.Remove(a.socket))
}

// RealVault is Vault in development mode, over TLS. Run gives its command the root token.
type RealVault struct {
	*Programs
	unsealKey string
}

// policy is the one in docs/keys.md, for the mount of VaultSpec, and lets the token read the mount's other keys.
const policy = `path "site/transit/keys/*" { capabilities = ["read"] }
path "site/transit/sign/epochseal" { capabilities = ["update"] }
`

// StartRealVault runs Vault with the key VaultSpec at VAULT_ADDR until the test ends. VAULT_TOKEN may only
// read keys, and sign with that one.
func StartRealVault(t *testing.T) *RealVault {
	t.Helper()
	v := &RealVault{Programs: Real(t)}
	address, authority, log := "127.0.0.1:"+testproc.FreePort(t), filepath.Join(v.Dir, "vault-ca.pem"), filepath.Join(v.Dir, "vault.log")
	testproc.Start(t, v.command("vault", "server", "-dev", "-dev-tls", "-dev-tls-cert-dir="+v.Dir,
		"-dev-no-store-token", "-dev-root-token-id=root-of-the-test", "-dev-listen-address="+address), log)
	testproc.Eventually(t, "Vault has started", func(context.Context) error {
		output, err := os.ReadFile(log)
		match := regexp.MustCompile(`Unseal Key: (\S+)\s`).FindSubmatch(output)
		if match == nil {
			return errors.Join(err, errors.New("it has not printed its unseal key"))
		}
		v.unsealKey = string(match[1])
		return nil
	})
	v.env = append(v.env, "VAULT_ADDR=https://"+address, "VAULT_CACERT="+authority, "VAULT_TOKEN=root-of-the-test")
	must(t, os.WriteFile(filepath.Join(v.Dir, "policy.hcl"), []byte(policy), 0o600))
	v.Run("vault", "secrets", "enable", "-path=site/transit", "transit")
	v.Run("vault", "write", "site/transit/keys/epochseal", "type=ed25519")
	v.Run("vault", "policy", "write", "epochseal", "policy.hcl")
	t.Setenv("VAULT_TOKEN", v.Run("vault", "token", "create", "-policy=epochseal", "-period=24h", "-field=token"))
	t.Setenv("VAULT_ADDR", "https://"+address)
	t.Setenv("VAULT_CACERT", authority)
	return v
}

// Seal seals Vault.
func (v *RealVault) Seal() { v.Run("vault", "operator", "seal") }

// Unseal undoes Seal.
func (v *RealVault) Unseal() { v.Run("vault", "operator", "unseal", v.unsealKey) }
