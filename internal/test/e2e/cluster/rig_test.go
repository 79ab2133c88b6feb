package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/natstest"
	"github.com/epochseal/epochseal/internal/test/s3test"
	"github.com/epochseal/epochseal/internal/test/testproc"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/testkit"
)

const (
	partitions = 4
	auditorKey = "auditor.key"
)

// rig holds the servers that a cluster shares, and the nodes and auditors that run on them.
type rig struct {
	t           *testing.T
	dir, binary string

	topic       *kafkatest.Topic
	nats        *natstest.Server
	chain       *testkit.MultiChain
	store       string // the address of the S3 server
	archiveDown atomic.Bool
	tls         kafkatest.Certificates
	// shared is what every node is given, and workspace the test's own view of it.
	shared    workspace.Options
	workspace *workspace.Workspace

	// pinned is the file of the first public key, which auditors keep whatever key the nodes have.
	pinned string
	// registerWriters has the node that last tried to store each segment of the register, by the segment's base name.
	registerWriters sync.Map

	// nodeFlags are given to every node that starts.
	nodeFlags []string
	nodes     map[string]*member
	auditors  []*testproc.Process
	load      *load
	received  *received
	// segments and heads are the ends of the logs, as last seen.
	segments [partitions]int64
	heads    [partitions]format.Head
}

type member struct {
	*testproc.Process
	name, listen string
	started      time.Time
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir(), nodes: map[string]*member{}, nats: natstest.Start(t)}
	r.binary = r.path("epochseal")
	var broker *kafkatest.Apache
	var starting errgroup.Group
	brokerDir := t.TempDir()
	starting.Go(func() (err error) {
		if broker, err = kafkatest.StartApache(t.Context(), brokerDir, kafkatest.Options{}); err == nil {
			t.Cleanup(broker.Kill)
		}
		return err
	})
	starting.Go(func() error {
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", r.binary, "../../../../cmd/epochseal").CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	})
	defer func() { _ = starting.Wait() }() // so that a failure below leaves no broker behind
	r.store = s3test.Start(t)
	r.must(starting.Wait())
	r.topic = kafkatest.NewTopic(t, broker.Plain, partitions)

	r.chain = testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: time.Second, User: "rpc", Password: "generated"})
	r.shared = workspace.Options{
		Archive: r.archiveFor(""), Ledger: "http://rpc:generated@" + r.serve(r.chain), SigningKey: r.path("signer.key"),
	}
	_, err := keyfile.Generate(r.shared.SigningKey)
	r.must(err)
	r.pinned = keyfile.PublicPath(r.shared.SigningKey)
	_, err = keyfile.GenerateAuditor(r.path(auditorKey), "acme")
	r.must(err)
	r.tls, err = kafkatest.NewCertificates(r.dir)
	r.must(err)
	s3test.Reader.Become(t)
	direct := r.shared
	direct.Archive = s3test.Location(r.store, "cluster")
	r.workspace, err = workspace.Open(t.Context(), direct)
	r.must(err)
	r.received = listen(t, r.nats.Connect())
	return r
}

func (r *rig) must(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

func (r *rig) path(name ...string) string { return filepath.Join(append([]string{r.dir}, name...)...) }

func (r *rig) serve(handler http.Handler) (address string) {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// archiveFor returns the archive's URL for one node. That leads through a proxy, which notes what the node
// adds to the register, and breaks every connection while the archive is down.
func (r *rig) archiveFor(node string) string {
	store := r.store
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", store },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		Transport:    &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
	}
	return s3test.Location(r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.archiveDown.Load() {
			panic(http.ErrAbortHandler)
		}
		if folder, base := path.Split(request.URL.Path); request.Method == http.MethodPut && strings.HasSuffix(folder, "/register/") {
			r.registerWriters.Store(base, node)
		}
		proxy.ServeHTTP(w, request)
	})), "cluster")
}

// command runs epochseal in the folder name, with the shared archive and ledger.
func (r *rig) command(user s3test.User, name string, args ...string) *exec.Cmd {
	command := exec.Command(r.binary, slices.Concat([]string{"--dir", r.path(name), "--archive", r.shared.Archive, "--ledger", r.shared.Ledger}, args)...)
	command.Env = user.Env()
	kafkatest.DieWithParent(command)
	return command
}

func (r *rig) sourceFlags() []string {
	return []string{"--brokers", r.topic.Brokers[0], "--topics", r.topic.Name, "--window", "1m", "--grace", "0s", "--aggregate", "temperature"}
}

// nodeCommand leaves every timeout and rate at its default, but for the summaries. Later flags override earlier ones.
func (r *rig) nodeCommand(name, listen string, more ...string) *exec.Cmd {
	command := r.command(s3test.Writer, name, slices.Concat([]string{
		"run", "--log-level", "debug", "--instance", name, "--signing-key", r.shared.SigningKey, "--nats", r.nats.Address,
		"--archive", r.archiveFor(name),
		"--cluster-listen", listen, "--cluster-ca", r.tls.CAFile, "--cluster-cert", r.tls.ServerFile, "--cluster-key", r.tls.ServerFile,
	}, r.sourceFlags(), r.nodeFlags, more)...)
	command.Env = append(command.Env, "EPOCHSEAL_SUMMARY_EVERY=1s") // The release would refuse this as a flag.
	return command
}

// start runs a node. A node that has run before gets the same folder and address again.
func (r *rig) start(name string) { r.startBinary(name, r.binary) }

func (r *rig) startBinary(name, binary string) {
	m := &member{name: name, listen: "127.0.0.1:" + testproc.FreePort(r.t), started: time.Now()}
	if before := r.nodes[name]; before != nil {
		m.listen = before.listen
	}
	command := r.nodeCommand(name, m.listen)
	command.Path = binary
	m.Process = testproc.Start(r.t, command, r.path(name+".log"))
	r.nodes[name] = m
}

func (r *rig) startAuditor(name string, more ...string) {
	command := r.command(s3test.Reader, name, append([]string{"audit", "--nats", r.nats.Address, "--key", r.pinned}, more...)...)
	r.auditors = append(r.auditors, testproc.Start(r.t, command, r.path(name+".log")))
}

// finish runs a command to its end, and requires its exit status and a phrase.
func (r *rig) finish(command *exec.Cmd, status int, phrase string) {
	r.t.Helper()
	log := filepath.Join(r.t.TempDir(), "output")
	got, err := testproc.Start(r.t, command, log).Wait()
	output, _ := os.ReadFile(log)
	if err != nil || got != status || !bytes.Contains(output, []byte(phrase)) {
		r.t.Fatalf("%v: exit %d, %v; want %d and %q\n%s", command.Args[1:], got, err, status, phrase, output)
	}
}

func (r *rig) status(m *member) (seen status.Status, err error) {
	data, err := os.ReadFile(r.path(m.name, "status.json"))
	if err == nil {
		err = json.Unmarshal(data, &seen)
	}
	if err == nil && seen.Node.Started.Before(m.started) {
		err = errors.New("its status is from an earlier run")
	}
	return seen, errors.Join(err, m.Running())
}

// roles says which node owns which partitions and which node anchors.
type roles struct {
	owned  map[string][]int32
	anchor *member
	worker *member // a node that does not anchor
}

// awaitRoles waits until the named nodes share all partitions and agree on which node anchors.
func (r *rig) awaitRoles(names ...string) (now roles) {
	r.t.Helper()
	since := time.Now()
	testproc.Eventually(r.t, fmt.Sprint(names, " share the work"), func(context.Context) error {
		now = roles{owned: map[string][]int32{}}
		var all []int32
		for _, name := range names {
			seen, err := r.status(r.nodes[name])
			if err != nil || seen.Time.Before(since) {
				return fmt.Errorf("%s has not reported: %w", name, err)
			}
			if anchor := r.nodes[seen.Anchoring.Node]; !slices.Contains(names, seen.Anchoring.Node) || now.anchor != nil && now.anchor != anchor {
				return fmt.Errorf("%s thinks that %q anchors", name, seen.Anchoring.Node)
			}
			if now.anchor = r.nodes[seen.Anchoring.Node]; now.anchor.name != name {
				now.worker = r.nodes[name]
			}
			for _, p := range seen.Partitions {
				if p.Live != nil && p.Live.Phase == "running" {
					now.owned[name], all = append(now.owned[name], p.Partition), append(all, p.Partition)
				}
			}
		}
		slices.Sort(all)
		if len(now.owned) != len(names) || len(all) != partitions || len(slices.Compact(all)) != partitions {
			return fmt.Errorf("the partitions are spread as %v", now.owned)
		}
		return nil
	})
	return now
}
