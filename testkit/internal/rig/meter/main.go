// Command meter runs a command, and writes its CPU time and wall time in nanoseconds and its
// peak resident memory in bytes to file descriptor 3.
//
// Linux counts the peak memory of a parent toward that of each child it starts. The meter is a
// separate, tiny program so that it adds almost nothing.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func main() {
	cores := flag.Int("cores", 0, "how many cores the command may use (default: all)")
	flag.Parse()
	if err := run(*cores, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(cores int, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if cores > 0 {
		runtime.LockOSThread() // A child inherits the cores of the thread that starts it.
		if err := keepCores(cores); err != nil {
			return err
		}
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		return err
	}
	wall, state := time.Since(began), command.ProcessState
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // Maxrss is an int32 on 32-bit systems.
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	_, err := fmt.Fprintf(os.NewFile(3, "usage"), "%d %d %d\n", state.UserTime()+state.SystemTime(), wall, peak)
	return err
}
