// Package signertest runs SSH agents and Vault for tests: stand-ins in the test's process, and the real
// programs if EPOCHSEAL_TEST_SIGNERS is set. Starting one points the process's variables at it, so such a
// test cannot be parallel.
package signertest

import (
	"os"
	"path/filepath"
	"testing"
)

// Keeper is a running agent or Vault that holds one Ed25519 key.
type Keeper struct {
	// Spec names the key.
	Spec string
	// Leave makes it unable to sign, until Return.
	Leave, Return func()
}

// Each runs test once for each kind of keeper and outage.
func Each(t *testing.T, test func(*testing.T, Keeper)) {
	for _, kind := range []struct {
		name  string
		start func(*testing.T) Keeper
	}{
		{"stopped agent", func(t *testing.T) Keeper {
			a := StartAgent(t, NewKey())
			return Keeper{"ssh-agent:", a.Stop, a.Start}
		}},
		{"stopped Vault", func(t *testing.T) Keeper {
			v := StartVault(t)
			return Keeper{VaultSpec, v.Stop, v.Start}
		}},
		{"sealed Vault", func(t *testing.T) Keeper {
			v := StartVault(t)
			return Keeper{VaultSpec, func() { v.Answer(503, `{"errors":["Vault is sealed"]}`) }, v.Resume}
		}},
		{"Vault that refuses the token", func(t *testing.T) Keeper {
			v := StartVault(t)
			return Keeper{VaultSpec, func() { v.Answer(403, `{"errors":["permission denied"]}`) }, v.Resume}
		}},
		{"real stopped agent", func(t *testing.T) Keeper {
			a := StartRealAgent(t)
			return Keeper{"ssh-agent:", a.Stop, a.Start}
		}},
		{"real sealed Vault", func(t *testing.T) Keeper {
			v := StartRealVault(t)
			return Keeper{VaultSpec, v.Seal, v.Unseal}
		}},
	} {
		t.Run(kind.name, func(t *testing.T) { test(t, kind.start(t)) })
	}
}

// Isolate clears the variables that could lead a test to an agent or a Vault that it did not start.
func Isolate(t *testing.T) {
	for _, name := range []string{"SSH_AUTH_SOCK", "VAULT_ADDR", "VAULT_TOKEN", "VAULT_NAMESPACE", "VAULT_CACERT"} {
		t.Setenv(name, "")
	}
}

// Socket sets SSH_AUTH_SOCK to a new path, and returns that. A path under t.TempDir can be too long for a socket.
func Socket(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "agent")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	Isolate(t)
	t.Setenv("SSH_AUTH_SOCK", socket)
	return socket
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
