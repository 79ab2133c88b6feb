package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/epochseal/epochseal/internal/test/kafkatest"
	"github.com/epochseal/epochseal/internal/test/natstest"
)

// runDocumentedExample runs the three-node example of the operations page, on a topic of its own.
func (r *rig) runDocumentedExample() {
	page, err := os.ReadFile("../../../../docs/operations.md")
	r.must(err)
	_, section, _ := strings.Cut(string(page), "### Three nodes on one machine")
	_, script, _ := strings.Cut(section, "```sh\n")
	script, _, _ = strings.Cut(script, "```")

	var readings strings.Builder
	for i := range 100 {
		fmt.Fprintf(&readings, `{"station":"s%d","time":"2024-01-01T%02d:00:00Z","temperature":%d}`+"\n", i%10, i/10, i)
	}
	shell := exec.Command("bash", "-e", "-c", script)
	shell.Dir = r.t.TempDir()
	r.must(os.WriteFile(shell.Dir+"/readings.ndjson", []byte(readings.String()), 0o600))
	broker := r.topic.Brokers[0]
	shell.Env = []string{
		"PATH=" + r.dir + ":" + os.Getenv("PATH"), "EPOCHSEAL_GROUP=manual", "EPOCHSEAL_BROKERS=" + broker,
		"EPOCHSEAL_TOPICS=" + kafkatest.NewTopic(r.t, broker, 3).Name, "EPOCHSEAL_NATS=" + natstest.Start(r.t).Address,
	}
	// The shell gets its own process group, so that its nodes can be killed if the test fails.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	defer func() {
		if r.t.Failed() && shell.Process != nil {
			_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
		}
	}()
	r.finish(shell, 0, "0 failed")
}
