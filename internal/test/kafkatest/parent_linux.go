package kafkatest

import (
	"os/exec"
	"syscall"
)

// DieWithParent keeps a process from outliving a test that is killed or times out.
func DieWithParent(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
