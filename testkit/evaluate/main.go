// Command evaluate repeats the paper's evaluation on generated records. It prints each part as
// Markdown, and with -docs also pastes it into performance.md there and draws its plots.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/testkit/internal/rig"
)

type evaluation struct {
	*rig.Rig
	largest  int
	duration time.Duration
	node     multichain.Config
}

// A section is a table of results with its charts. Its name marks its place in performance.md.
type section struct {
	name   string
	table  [][]string
	note   string
	charts []chart
}

var parts = map[string]func(*evaluation, context.Context) ([]section, error){
	"windows":    (*evaluation).windows,
	"publishers": (*evaluation).publishers,
	"anchoring":  (*evaluation).anchoring,
}

func main() { rig.Main("evaluate", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	e := &evaluation{node: multichain.Config{Password: os.Getenv("EPOCHSEAL_LEDGER_PASSWORD")}}
	flags := flag.NewFlagSet("evaluate", flag.ContinueOnError)
	flags.SetOutput(stderr)
	names := flags.String("parts", "windows,publishers,anchoring", "`parts` to run; windows covers verification and receipts")
	docs := flags.String("docs", "", "`folder` whose performance.md and plots are refreshed")
	product := flags.String("epochseal", "", "`command` that starts the product (default: build it)")
	flags.IntVar(&e.largest, "largest", 10_000_000, "most `records` in a window")
	flags.DurationVar(&e.duration, "duration", time.Minute, "how long each ledger is kept busy")
	flags.StringVar(&e.node.URL, "ledger", "", "RPC `URL` of a MultiChain node to publish on, for good (default: the simulator)")
	flags.StringVar(&e.node.User, "ledger-user", "", "its RPC `user`; the password is read from EPOCHSEAL_LEDGER_PASSWORD")
	flags.StringVar(&e.node.ConfFile, "ledger-conf", "", "multichain.conf `file` that holds the RPC user and password")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 || e.largest < 100 || e.duration < time.Second {
		return errors.New("give only flags, -largest of at least 100, and -duration of at least 1s")
	}
	if e.Rig, err = rig.New(ctx, strings.Fields(*product)...); err != nil {
		return err
	}
	defer e.Close()
	for name := range strings.SplitSeq(*names, ",") {
		if parts[name] == nil {
			return fmt.Errorf("-parts: there is no part %q; choose among windows, publishers and anchoring", name)
		}
		sections, err := parts[name](e, ctx)
		for i := 0; err == nil && i < len(sections); i++ {
			err = sections[i].publish(stdout, *docs)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (s section) publish(stdout io.Writer, docs string) error {
	markdown := s.note + "\n\n" + rig.Table(s.table)
	fmt.Fprintln(stdout, markdown)
	if docs == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(docs, "plots"), 0o755); err != nil {
		return err
	}
	for _, c := range s.charts {
		file := "plots/" + c.name + ".svg"
		if err := os.WriteFile(filepath.Join(docs, file), c.svg(), 0o644); err != nil {
			return err
		}
		markdown += fmt.Sprintf("\n![%s](%s)\n", c.title, file)
	}
	return rig.Paste(filepath.Join(docs, "performance.md"), s.name, markdown)
}
