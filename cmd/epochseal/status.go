package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/ledger"
)

// staleStatus is the age of a status file from which its process is reported as silent.
const staleStatus = 10 * time.Second

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show lag, open windows, and what is not yet anchored or attested",
		Long: `Show, for each partition, how far it is read and settled, what is not yet anchored, and how far
each witness, timestamp authority and auditor lags. It prints what a witness must know of the register.

Beside a running pipeline it also shows the owner, the lag, and the open windows by why they
are open: filling ones wait for a later record of their station, ripe ones for --idle to pass,
and amendments hold late records for a sealed window. Without one it reads the archive and ledger.`,
		Example: `  epochseal status
  epochseal status --dir /var/lib/epochseal --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			status, err := status.Read(command.Context(), a.workspace)
			if err != nil {
				return err
			}
			a.out.Object(status)
			a.printStatus(&status)
			if status.Node == nil && a.workspace.LocalLedger() && len(status.Register.Attesters) == 0 {
				a.out.Noticef("Note: %s.", ledger.LocalNotice)
			}
			return nil
		},
	}
}

func (a *app) printStatus(s *status.Status) {
	header, row := "REVISIONS\tREJECTS\tGAPS", loggedCells
	if node := s.Node; node == nil {
		a.out.Linef("Pipeline %s is not running in %s.", s.Pipeline, a.workspace.Path())
	} else {
		header, row = "OWNER\tPHASE\tLAG\tFILLING\tRIPE\tAMENDMENTS\tREJECTS", liveCells
		a.printNode(s, node)
	}
	if len(s.Partitions) > 0 {
		var table strings.Builder
		w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
		fmt.Fprintf(w, "PARTITION\t%s\tREAD TO\tSETTLED\tENTRIES\tUNANCHORED\n", header)
		for _, p := range s.Partitions {
			fmt.Fprintf(w, "%s/%d\t%s\t%d\t%d\t%d\t%s\n", text.Safe(p.Topic), p.Partition, row(&p), p.ReadTo, p.Settled, p.Entries, ifKnown(p.Unanchored))
		}
		_ = w.Flush() // into memory
		a.out.Linef("\n%s", &table)
	}
	for _, p := range s.Partitions {
		if m := p.Mapping; m != nil {
			further := ""
			if len(m.Aggregate) > 0 {
				further = "; further aggregates " + listed(m.Aggregate)
			}
			a.out.Linef("Mapping: %s/%d is, from offset %d on, %s%s.", text.Safe(p.Topic), p.Partition, m.FirstOffset, m.Description, further)
		}
	}
	for _, p := range s.Partitions {
		if p.Problem != "" {
			a.out.Linef("Problem: %s", p.Problem)
		}
	}
	for _, warning := range s.Warnings {
		a.out.Linef("Warning: %s.", warning)
	}
	a.out.Linef("Anchoring: %s.", describeBacklog(s))
	if s.Salt != nil {
		a.out.Linef("Records are salted, under the secret with SHA-256 %s.", s.Salt.SecretSHA256)
		if s.Salt.Problem != "" {
			a.out.Linef("Problem: %s", text.Safe(s.Salt.Problem))
		}
	}
	a.printRegister(s)
	for _, removal := range s.UnfinishedRemovals {
		a.printUnfinished(s.Pipeline, removal)
	}
}

// printUnfinished prints a command that says where to remove, since with other defaults it would take another pipeline's data.
func (a *app) printUnfinished(pipeline string, r status.Removal) {
	const warning = "Warning: the %s in entry %d of the register is unfinished, so the archive may still have some of its data. Unless it is still running, finish it with%s:\n  epochseal %s --reason %s %s"
	where := "--pipeline " + pipeline + " --dir " + shellWord(a.workspace.Dir)
	if a.workspace.Archive != "" {
		where += " --archive " + shellWord(a.workspace.Archive)
	}
	if r.Before.IsZero() {
		a.out.Linef(warning, "erasure", r.Entry, " the same station and period; leave out --from and --to only if it had none", "erase --station NAME --from START --to END", shellWord(r.Reason), where)
	} else {
		a.out.Linef(warning, "expiry", r.Entry, "", "expire --before "+r.Before.Format(time.RFC3339Nano), shellWord(r.Reason), where)
	}
}

func (a *app) printRegister(s *status.Status) {
	r := s.Register
	switch {
	case r.Entries > 0:
		a.out.Linef("Register: %s, the newest of %s. A witness's operator needs these lines:\n  origin %s\n  log %s",
			text.Count(r.Entries, "entry"), r.Time.Format(time.RFC3339), r.Origin, r.Key)
	case r.Problem == "" && s.Node == nil:
		a.out.Linef("Register: there is none yet; `epochseal anchor` starts it, given the signing key and any earlier public keys.")
	}
	if r.Problem != "" {
		a.out.Linef("Problem: %s", text.Safe(r.Problem))
	}
	uncovered := -r.Covered
	for _, p := range s.Partitions {
		uncovered += p.Entries
	}
	if uncovered > 0 && len(r.Attesters) > 0 {
		a.out.Linef("Register: no attester has seen the %s of the logs that came after its newest.", text.Count(uncovered, "entry"))
	}
	for _, attester := range r.Attesters {
		state := "up to date"
		if attester.Behind > 0 {
			state = fmt.Sprintf("%s behind, for %s", text.Count(attester.Behind, "entry"), max(0, time.Since(attester.Since)).Round(time.Second))
		}
		if attester.Attested > 0 {
			state += "; it last attested at " + attester.Time.Format(time.RFC3339)
		}
		a.out.Linef("Attester: %s %s is %s.", attester.Kind, text.Safe(attester.Name), state)
		if attester.Problem != "" {
			a.out.Linef("Problem: %s", text.Safe(attester.Problem))
		}
	}
}

func (a *app) printNode(s *status.Status, node *status.Node) {
	doing := string(node.Phase)
	stuck := func(p status.Partition) bool { return p.Problem != "" }
	switch {
	case node.Phase == status.Stopping:
	case node.Problem != "" || time.Since(s.Time) > staleStatus:
		doing = "held up"
	case slices.ContainsFunc(s.Partitions, stuck) || len(node.Strangers) > 0:
		doing = "held up on some partitions"
	case node.Phase == status.Waiting:
		doing = "waiting for its first records"
	}
	a.out.Linef("Pipeline %s is %s, as %s (process %d) in group %s on %s.", s.Pipeline, doing, text.Safe(node.Instance), node.PID,
		text.Safe(node.Group), strings.Join(node.Brokers, ","))
	a.out.Linef("%s, since %s.", describeRun(node.Totals), node.Started.Format(time.RFC3339))
	if age := time.Since(s.Time); age > staleStatus {
		a.out.Linef("Warning: the process last reported %s ago.", age.Round(time.Second))
	}
	if node.Problem != "" {
		a.out.Linef("Problem: %s", text.Safe(node.Problem))
	}
	for _, member := range node.Strangers {
		a.out.Linef("Problem: the group's member %s writes to another archive or pipeline, so its partitions are not sealed into this one; stop it, or give it its own --group.", text.Safe(member))
	}
	for _, p := range s.Partitions {
		if p.Live != nil && p.Live.SealedEarly > 0 {
			a.out.Linef("Warning: %s/%d sealed %s early for lack of memory, which makes amendments; raise --memory.", text.Safe(p.Topic), p.Partition, text.Count(p.Live.SealedEarly, "window"))
		}
	}
	if node.TopicPattern != "" && len(node.Topics) == 0 {
		a.out.Linef("Warning: --topic-pattern %s matches no topic that can be sealed.", text.Safe(node.TopicPattern))
	}
	for _, problem := range node.PassedOver {
		a.out.Linef("Warning: a topic matches --topic-pattern, but is not sealed: %s.", text.Safe(problem))
	}
	for _, station := range node.SplitStations {
		a.out.Linef("Warning: station %s arrives on two partitions; key each message by its station.", text.Safe(station))
	}
}

func liveCells(p *status.Partition) string {
	owner, l := text.Safe(cmp.Or(p.Owner, "-")), p.Live
	if l == nil {
		return owner + strings.Repeat("\t-", 6)
	}
	return fmt.Sprintf("%s\t%s\t%d\t%d\t%d\t%d\t%d", owner, l.Phase, l.Lag, l.Open.Filling, l.Open.Ripe, l.Open.Amendments, l.Totals.Rejected+l.PendingRejects)
}

func loggedCells(p *status.Partition) string {
	l := cmp.Or(p.Logged, new(status.Logged))
	return fmt.Sprintf("%d\t%d\t%d", l.Revisions, l.Rejected, l.Gaps)
}

func ifKnown(n *int64) string {
	if n == nil {
		return "-"
	}
	return fmt.Sprint(*n)
}

func describeBacklog(s *status.Status) string {
	var parts []string
	switch backlog := s.Anchoring; {
	case backlog.Unanchored == nil:
		parts = append(parts, "not known")
	case *backlog.Unanchored == 0:
		parts = append(parts, "every entry is under a confirmed head")
	case backlog.Since.IsZero():
		parts = append(parts, text.Count(*backlog.Unanchored, "entry")+" to anchor")
	default:
		parts = append(parts, fmt.Sprintf("%s to anchor, waiting for %s", text.Count(*backlog.Unanchored, "entry"), s.Time.Sub(backlog.Since).Round(time.Second)))
	}
	if s.Anchoring.Node != "" {
		parts = append(parts, "done for the cluster by "+text.Safe(s.Anchoring.Node))
	}
	if s.Anchoring.Unfiled > 0 {
		parts = append(parts, "checkpoint items still to file: "+humanize.Comma(s.Anchoring.Unfiled))
	}
	if s.Anchoring.Problem != "" {
		parts = append(parts, s.Anchoring.Problem)
	}
	return strings.Join(parts, "; ")
}
