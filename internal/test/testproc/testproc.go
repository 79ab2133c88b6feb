// Package testproc runs the servers and nodes of slow tests as child processes on loopback.
package testproc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	// Timeout is how long a test waits for a condition. It is long enough for a busy machine.
	Timeout   = 2 * time.Minute
	pollEvery = 50 * time.Millisecond
	tailBytes = 3000
	// These ports are below the range that systems use for outgoing connections. So no
	// connection takes the port of a server that a test has stopped.
	lowestPort, portCount = 12000, 18000
)

var handedOut sync.Map

// FreePort returns a loopback port that nobody listens on and that it has not returned before.
func FreePort(t testing.TB) string {
	t.Helper()
	for range portCount {
		port := strconv.Itoa(lowestPort + rand.IntN(portCount))
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal("no free port")
	return ""
}

// Eventually waits until condition returns nil. After Timeout it fails the test with the last error.
func Eventually(t testing.TB, what string, condition func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), Timeout)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, pollEvery) {
		err := condition(ctx)
		if err == nil {
			return
		}
		time.Sleep(pause)
		if ctx.Err() != nil {
			t.Fatalf("waiting until %s: %v", what, err)
		}
	}
}

// Process is a child process. It is killed when its test ends.
type Process struct {
	command *exec.Cmd
	done    chan struct{}
}

// Start runs command. Output that is not redirected is appended to logFile. If the test
// fails, the end of that file is logged.
func Start(t testing.TB, command *exec.Cmd, logFile string) *Process {
	t.Helper()
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command.Stderr = log
	if command.Stdout == nil {
		command.Stdout = log
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Process{command, make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = command.Wait() // Process.Wait reports the exit status.
	}()
	t.Cleanup(func() {
		select {
		case <-p.done:
			if command.ProcessState.ExitCode() <= 0 {
				return
			}
		default:
			p.Kill()
		}
		if t.Failed() {
			text, _ := os.ReadFile(logFile)
			t.Logf("the end of %s:\n%s", logFile, text[max(0, len(text)-tailBytes):])
		}
	})
	return p
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Kill ends the process as kill -9 does.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Wait returns the exit status, or an error if the process outlasts Timeout.
func (p *Process) Wait() (int, error) {
	select {
	case <-p.done:
		return p.command.ProcessState.ExitCode(), nil
	case <-time.After(Timeout):
		return 0, errors.New("the process did not end")
	}
}

// Running returns an error if the process has ended.
func (p *Process) Running() error {
	select {
	case <-p.done:
		return fmt.Errorf("the process ended: %s", p.command.ProcessState)
	default:
		return nil
	}
}
