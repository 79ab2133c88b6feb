package attesttest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/testproc"
)

const (
	torchwoodVersion = "v0.9.0"
	buildTimeout     = 10 * time.Minute
	lockRetry        = 100 * time.Millisecond
)

// litewitness passes requests to the program of that name, and manages it through witnessctl.
type litewitness struct {
	http.Handler
	programs, database string
}

func startLitewitness(t testing.TB, name string, key ed25519.PrivateKey) *litewitness {
	t.Helper()
	programs, err := torchwood()
	expect.NoError(t, err)
	dir := t.TempDir()
	l := &litewitness{programs: programs, database: filepath.Join(dir, "witness.db")}
	socket := startAgent(t, key)
	public, err := ssh.NewPublicKey(key.Public())
	expect.NoError(t, err)
	address := "127.0.0.1:" + testproc.FreePort(t)
	command := exec.Command(filepath.Join(programs, "litewitness"),
		"-name", name, "-db", l.database, "-ssh-agent", socket, "-key", ssh.FingerprintSHA256(public), "-listen", address)
	_ = startAndDial(t, command, dir, "tcp", address).Close() // The connection only shows that it listens.

	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	// litewitness closes idle connections after five seconds, which could cut off a request.
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	l.Handler = proxy
	return l
}

// startAgent runs an ssh-agent that holds only key, and returns its socket.
func startAgent(t testing.TB, key ed25519.PrivateKey) string {
	t.Helper()
	need(t, "ssh-agent", "openssh-client")
	// A test's own folder can be too long for the name of a socket.
	dir, err := os.MkdirTemp("", "agent")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	connection := startAndDial(t, exec.Command("ssh-agent", "-D", "-a", socket), dir, "unix", socket)
	defer connection.Close()
	expect.NoError(t, agent.NewClient(connection).Add(agent.AddedKey{PrivateKey: key}))
	return socket
}

func startAndDial(t testing.TB, command *exec.Cmd, dir, network, address string) (connection net.Conn) {
	t.Helper()
	name := filepath.Base(command.Path)
	command.Dir, command.Env = dir, []string{"HOME=" + dir}
	kafkatest.DieWithParent(command)
	process := testproc.Start(t, command, filepath.Join(dir, name+".log"))
	testproc.Eventually(t, name+" listens", func(ctx context.Context) (err error) {
		expect.NoError(t, process.Running())
		connection, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return connection
}

func (l *litewitness) control(verb string, flags ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), testproc.Timeout)
	defer cancel()
	return run(exec.CommandContext(ctx, filepath.Join(l.programs, "witnessctl"), append([]string{verb, "-db", l.database}, flags...)...))
}

func (l *litewitness) addLog(origin string) error {
	_, err := l.control("add-log", "-origin", origin)
	return err
}

func (l *litewitness) addKey(origin, vkey string) error {
	_, err := l.control("add-key", "-origin", origin, "-key", vkey)
	return err
}

func (l *litewitness) size(origin string) (int64, error) {
	listing, err := l.control("list-logs")
	if err != nil {
		return 0, err
	}
	for line := range bytes.Lines(listing) {
		var entry struct {
			Origin string
			Size   int64
		}
		if err := json.Unmarshal(line, &entry); err != nil || entry.Origin == origin {
			return entry.Size, err
		}
	}
	return 0, nil
}

// torchwood returns the folder of litewitness and witnessctl. It builds them once, into the user's
// cache folder, under a lock that the tests of other packages share.
var torchwood = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "epochseal", "torchwood-"+torchwoodVersion)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), buildTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", err
	}
	defer lock.Close()
	built := filepath.Join(dir, "built")
	if _, err := os.Stat(built); err == nil {
		return dir, nil
	}
	install := exec.CommandContext(ctx, "go", "install",
		"filippo.io/torchwood/cmd/litewitness@"+torchwoodVersion, "filippo.io/torchwood/cmd/witnessctl@"+torchwoodVersion)
	install.Dir, install.Env = dir, append(os.Environ(), "GOBIN="+dir)
	if _, err := run(install); err != nil {
		return "", err
	}
	return dir, os.WriteFile(built, nil, 0o644)
})
