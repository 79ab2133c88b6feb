package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/app/status"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/read/listing"
	"github.com/epochseal/epochseal/internal/write/control"
)

// How long each of these may take before it is a problem.
const (
	pollPatience     = 20 * time.Second
	anchorPatience   = 2 * time.Minute
	attesterPatience = time.Hour
)

// condition says how well a pipeline is.
type condition string

const (
	well condition = "ok"
	// checking means that nothing wrong has been found, and that the first look is not over.
	checking condition = "checking"
	// warning means that sealing goes on and the evidence holds, but someone should look.
	warning condition = "warning"
	failed  condition = "failed"
)

// health is the answer to whether all is well.
type health struct {
	State condition `json:"state"`
	// Sealing reports whether a process runs the pipeline in this data folder.
	Sealing bool `json:"sealing"`
	// Problems has the failures first.
	Problems []problem `json:"problems"`
}

// problem is one thing that is wrong. What and Fix are sentences, without a capital and a full stop.
type problem struct {
	Kind     string    `json:"kind"`
	Severity condition `json:"severity"`
	What     string    `json:"what"`
	Fix      string    `json:"fix"`
	// Cause is the error behind it, if there is one.
	Cause string `json:"cause,omitempty"`
}

func (h *health) add(kind string, severity condition, what, fix, cause string) {
	h.Problems = append(h.Problems, problem{kind, severity, what, fix, cause})
}

func (h *health) has(kind string) bool {
	return slices.ContainsFunc(h.Problems, func(p problem) bool { return p.Kind == kind })
}

const restoreAdvice = "run `epochseal verify` to see what is affected, and restore that from a backup"

// health goes by what the polls have found, and by the status file of a process in the same data folder.
func (p *Page) health() (h health) {
	summary, contents, now := p.index.Summary(), p.index.Contents(), p.Clock.Now()
	flaws, examined := p.patrol.report()
	polled, compared := p.progress.lastPoll()
	h.checkArchive(summary, flaws, now.Sub(cmp.Or(polled, now)))
	p.checkProcess(&h, now)
	p.checkAnchoring(&h, summary.Logs, now)
	h.checkRegister(p.vouching.Load(), p.corrections.Load().problem, now)
	if n := len(contents.Gaps); n > 0 {
		h.add("gaps", warning, fmt.Sprintf("records were lost before sealing, in %s that the operator accepted", text.Count(n, "gap")),
			"seal them from a file if there is a copy; the gaps stay on record, and every statement admits them", "")
	}
	// By their names, failures sort before warnings.
	slices.SortStableFunc(h.Problems, func(a, b problem) int { return cmp.Compare(a.Severity, b.Severity) })

	// A running pipeline always has a few commits that are newer than the patrol's last step.
	unexamined := examined == 0 && len(contents.Commits) > 0 || len(contents.Commits)-examined > newCommitsPerPoll
	switch {
	case len(h.Problems) > 0:
		h.State = h.Problems[0].Severity
	case !summary.Loaded || !compared || !p.vouching.Load().read || unexamined:
		h.State = checking
	default:
		h.State = well
	}
	return h
}

func (h *health) checkArchive(summary listing.Summary, flaws map[string]flaw, sincePoll time.Duration) {
	const storeAdvice = "see that its disk is mounted or its store is up; until then this page may be behind"
	switch {
	case summary.Problem != nil:
		h.add("archive", failed, "the archive cannot be read", storeAdvice, summary.Problem.Error())
	case summary.Loaded && sincePoll > pollPatience:
		h.add("archive", failed, "the archive is slow to answer, or does not answer", storeAdvice, "")
	}
	for _, l := range summary.Logs {
		if fault.ClassOf(l.Problem) == fault.Evidence {
			h.add("log", failed, fmt.Sprintf("log %s is damaged or differs from the ledger, so some of its windows may not be listed", l.ID), restoreAdvice, l.Problem.Error())
		} else if l.Problem != nil {
			h.add("log", failed, fmt.Sprintf("log %s cannot be read to its end, so some of its windows may not be listed", l.ID), storeAdvice, l.Problem.Error())
		}
	}
	if objects := slices.Sorted(maps.Keys(flaws)); len(objects) > 0 {
		count := text.Count(len(objects), "file")
		if len(objects) == maxFlaws {
			count = "at least " + count
		}
		h.add("damage", failed, "the archive has lost or changed what was sealed, in "+count, restoreAdvice, flaws[objects[0]].damage.Error())
	}
}

// checkProcess adds what the process that runs the pipeline in this data folder says of itself.
func (p *Page) checkProcess(h *health, now time.Time) {
	s, ended, err := status.Published(p.Workspace.Options)
	if s.Pipeline != p.Workspace.Catalog.Pipeline {
		s = status.Status{}
	}
	switch h.Sealing = s.Node != nil && !ended; {
	case err != nil:
		h.add("process", warning, "it is not known how the pipeline's process is doing", "ask with `epochseal status`", err.Error())
	case !h.Sealing && p.Partitions != nil:
		h.add("source", failed, "this process has not reached Kafka yet, so nothing is being sealed", "see that the brokers are up, and look at the process's log", "")
		return
	case s.Node == nil:
	case ended && s.Node.Phase != status.Stopping:
		h.add("process", failed, "the process that ran this pipeline has died, so nothing is being sealed", "start `epochseal run` again before Kafka's retention drops records", "")
	case ended:
	case now.Sub(s.Time) > pollPatience:
		h.add("process", failed, "the process that runs this pipeline has stopped reporting", "see whether it hangs or its disk is full, and restart it", "")
	default:
		h.checkRunning(&s)
	}
	for _, partition := range s.Partitions {
		name := fmt.Sprintf("%s/%d", partition.Topic, partition.Partition)
		if partition.Live != nil && partition.Live.Phase == control.Halted && !p.hasGrown(name, partition.Entries) {
			h.add("partition", failed, "partition "+name+" has halted", "mend the cause, and start `epochseal run` again", partition.Problem)
		} else if h.Sealing && partition.Problem != "" {
			h.add("partition", failed, "partition "+name+" cannot seal, and keeps trying", "see that the archive and the brokers are up", partition.Problem)
		}
	}
}

// hasGrown reports whether a log has more than so many entries, which shows that another process has taken it on.
func (p *Page) hasGrown(log string, entries int64) bool {
	return slices.ContainsFunc(p.index.Summary().Logs, func(l listing.Log) bool { return l.ID.String() == log && l.Entries > entries })
}

func (h *health) checkRunning(s *status.Status) {
	if s.Node.Problem != "" {
		h.add("source", failed, "no records are being read", "see that Kafka is up and the data folder's disk has room; reading then goes on by itself", s.Node.Problem)
	}
	for _, member := range s.Node.Strangers {
		h.add("partition", failed, "the consumer group's member "+text.Safe(member)+" writes to another archive or pipeline, so its partitions are not sealed into this one",
			"stop it, or give it its own `--group`", "")
	}
	if s.Anchoring.Problem != "" {
		h.add("anchoring", warning, "what is sealed is not reaching the ledger", ledgerAdvice, s.Anchoring.Problem)
	}
	if s.Register.Problem != "" {
		h.add("register", warning, "no summary can be written, so nothing new is attested or in statements", "mend the cause; summaries then go on by themselves", s.Register.Problem)
	}
	for _, a := range s.Register.Attesters {
		if a.Problem != "" {
			h.add("attester", warning, describeAttester(a)+" is away or refuses", "ask whoever runs it; sealing goes on meanwhile", a.Problem)
		}
	}
	for _, w := range s.Warnings {
		what, fix, _ := strings.Cut(w.String(), "; see ")
		h.add(string(w.Kind), warning, what, "see "+fix, "")
	}
}

const ledgerAdvice = "see that the ledger's node is up and its miners run; if no pipeline is running, `epochseal anchor` sends what is left"

func (p *Page) checkAnchoring(h *health, logs []listing.Log, now time.Time) {
	view, since := p.ledger.Load(), p.progress.waitingSince(p.vouching.Load())
	const unknown = "the ledger cannot be read, so anchored windows may show as sealed"
	switch {
	case view.problem != nil:
		h.add("ledger", warning, unknown, "see that its node is up, and that this server was given the pipeline's `--ledger`", view.problem.Error())
	case view.polled.IsZero():
	case now.Sub(view.polled) > pollPatience:
		h.add("ledger", warning, unknown, "see why its node does not answer", "")
	case !since.IsZero() && now.Sub(since) > anchorPatience && !h.has("anchoring") && !h.has("log"):
		c := new(vouching).coverage(logs)
		h.add("anchoring", warning, fmt.Sprintf("anchoring has stalled, with %s waiting for over %d minutes", text.Count(c.Entries-c.Anchored, "entry"), anchorPatience/time.Minute), ledgerAdvice, "")
	}
}

func (h *health) checkRegister(v *vouching, correctionsProblem error, now time.Time) {
	if problem := cmp.Or(v.problem, correctionsProblem); problem != nil && !h.has("archive") {
		h.add("register", failed, "the register cannot be read or differs from the ledger, so attestations and corrections may be missing here", restoreAdvice, problem.Error())
	}
	for _, a := range v.attesters {
		if a.Problem != "" {
			h.add("attester", failed, "the newest attestation of "+describeAttester(a.state)+" does not hold", restoreAdvice, a.Problem)
		} else if a.state.Behind > 0 && now.Sub(a.state.Since) > attesterPatience {
			h.add("attester", warning, describeAttester(a.state)+" has not vouched for what was sealed over an hour ago",
				"ask whoever runs it; an auditor stops for good once it has found a failure", "")
		}
	}
}

func describeAttester(a status.Attester) string {
	if a.Kind == attestation.Timestamp {
		return "timestamp authority " + text.Safe(a.Name)
	}
	return string(a.Kind) + " " + text.Safe(a.Name)
}
