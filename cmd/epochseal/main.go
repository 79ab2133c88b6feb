// Command epochseal makes a sensor stream provable: it seals records into Merkle
// commitments, archives them, anchors them on a ledger, and verifies all of that.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return newApp(stdin, stdout, stderr).execute(ctx, args)
}

func (a *app) execute(ctx context.Context, args []string) int {
	a.args = args
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	err = a.profiler.stop(err)
	if err != nil && !a.started && !fault.Permanent(err) {
		err = fault.Usagef("%w\nRun `%s --help` for usage", err, command.CommandPath())
	}
	if err == nil {
		err = a.out.Err()
	}
	if err != nil && ctx.Err() != nil && !fault.Permanent(err) {
		err = fault.Haltf("interrupted; what is committed is safe, and the same command goes on from there")
	}
	if err != nil {
		fmt.Fprintln(a.out.stderr, "epochseal:", text.SafeLines(err.Error()))
	}
	return int(fault.ClassOf(err))
}
