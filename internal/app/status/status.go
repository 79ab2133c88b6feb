// Package status describes a pipeline for the status command, and keeps the status file of a
// running process.
package status

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/app/drift"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

// Version is the version of the JSON form of Status.
const Version = 1

// Status is a view of a pipeline. It is the content of the status file, and what
// `status --json` prints. docs/format.md defines it.
type Status struct {
	Version  int       `json:"version"`
	Pipeline string    `json:"pipeline"`
	Time     time.Time `json:"time"`
	// Node is nil if no process runs the pipeline in this folder.
	Node       *Node           `json:"node,omitzero"`
	Partitions []Partition     `json:"partitions"`
	Anchoring  AnchoringStatus `json:"anchoring"`
	Register   Register        `json:"register,omitzero"`
	// Salt is nil unless the pipeline salts its records.
	Salt *Salt `json:"salt,omitzero"`
	// Warnings are about the partitions of the running process, or else about all.
	Warnings           []drift.Warning `json:"warnings,omitempty"`
	UnfinishedRemovals []Removal       `json:"unfinishedRemovals,omitempty"`
}

// Node describes a running process.
type Node struct {
	Instance string    `json:"instance"`
	PID      int       `json:"pid"`
	Started  time.Time `json:"started"`
	Brokers  []string  `json:"brokers"`
	Group    string    `json:"group"`
	Topics   []string  `json:"topics"`
	Phase    Phase     `json:"phase"`
	// Problem is what keeps the process from reading: Kafka fails, or its disk is full.
	Problem string `json:"problem,omitzero"`
	// Totals count since the process started.
	Totals control.Totals `json:"totals"`
	// SplitStations are the first few stations that were seen on two partitions.
	SplitStations []string `json:"splitStations"`
	// TopicPattern has added to Topics. PassedOver says why topics that match it are not sealed.
	TopicPattern string   `json:"topicPattern,omitzero"`
	PassedOver   []string `json:"passedOver,omitempty"`
	// Strangers are the members of the group that write to another archive or pipeline.
	Strangers []string `json:"strangers,omitempty"`
}

// Phase is what a running process is doing.
type Phase string

// The phases of a process.
const (
	Waiting   Phase = "waiting" // for the first records, from which the profile is detected
	Sealing   Phase = "sealing"
	Anchoring Phase = "anchoring" // at the end of a bounded run
	Stopping  Phase = "stopping"
)

// Partition describes one log. Its offsets are the log's, which may differ from Kafka's.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Owner is the instance to which the group has given the partition, if that is known.
	Owner   string `json:"owner,omitzero"`
	Entries int64  `json:"entries"`
	Settled int64  `json:"settled"`
	ReadTo  int64  `json:"readTo"`
	// Unanchored counts the entries under no confirmed head. It is nil if that is not known.
	Unanchored *int64 `json:"unanchored,omitzero"`
	// Problem is what the partition is recovering from, or was halted by.
	Problem string `json:"problem,omitzero"`
	// Mapping is nil if the log has no mapping entry, and so takes plain JSON.
	Mapping *Mapping `json:"mapping,omitzero"`
	// Live is set for the partitions that a running process owns. Logged is set if no process runs.
	Live   *Live   `json:"live,omitzero"`
	Logged *Logged `json:"logged,omitzero"`
}

// Live is the state of a running partition actor.
type Live struct {
	Phase          control.Phase       `json:"phase"`
	Lag            int64               `json:"lag"`
	Open           control.OpenWindows `json:"open"`
	PendingRejects int64               `json:"pendingRejects"`
	Recoveries     int64               `json:"recoveries"`
	SealedEarly    int64               `json:"sealedEarly,omitzero"`
	Totals         control.Totals      `json:"totals"`
}

// Logged counts what a whole log holds.
type Logged struct {
	Revisions int64 `json:"revisions"`
	Rejected  int64 `json:"rejected"`
	Gaps      int64 `json:"gaps"`
}

// AnchoringStatus is the backlog of all logs.
type AnchoringStatus struct {
	// Node is the instance that anchors and announces for a cluster, if that is known.
	Node string `json:"node,omitzero"`
	// Unanchored is nil if it is not known, and Problem then says why.
	Unanchored *int64 `json:"unanchored,omitzero"`
	// Since is when the oldest unconfirmed head was handed to the anchor actor.
	Since time.Time `json:"since,omitzero"`
	// Unfiled counts the entries whose checkpoint items are still to be confirmed.
	Unfiled int64  `json:"unfiled,omitzero"`
	Problem string `json:"problem,omitzero"`
}

func (s *Status) logOf(p *Partition) format.LogID {
	return format.LogID{Pipeline: s.Pipeline, Topic: p.Topic, Partition: p.Partition}
}

// Line returns the element of s.Partitions for a log. A missing one is inserted in sorted order.
func (s *Status) Line(log format.LogID) *Partition {
	i, found := slices.BinarySearchFunc(s.Partitions, log, func(p Partition, log format.LogID) int { return s.logOf(&p).Compare(log) })
	if !found {
		s.Partitions = slices.Insert(s.Partitions, i, Partition{Topic: log.Topic, Partition: log.Partition})
	}
	return &s.Partitions[i]
}

// Read describes a pipeline, whether or not a process is running it. It writes nothing.
func Read(ctx context.Context, options workspace.Options) (Status, error) {
	published, err := readStatusFile(options)
	if err != nil {
		return Status{}, err
	}
	running := published.Node != nil && (options.Pipeline == "" || options.Pipeline == published.Pipeline)
	if !running || !slices.ContainsFunc(published.Partitions, func(p Partition) bool { return p.Problem != "" }) {
		return complete(ctx, options, published, running)
	}
	// The problem may be an archive that hangs, which must not keep the process's own account from being shown.
	limited, cancel := context.WithTimeout(ctx, archivePatience)
	defer cancel()
	s, err := complete(limited, options, published, running)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return readStatusFile(options)
	}
	return s, err
}

// archivePatience is how long Read waits for the archive beside a process that has a problem.
const archivePatience = 5 * time.Second

// complete adds to a published status what the archive and the ledger say.
func complete(ctx context.Context, options workspace.Options, published Status, running bool) (Status, error) {
	// A process that waits for its first records has written nothing to the archive.
	open := workspace.OpenExisting
	if running {
		open, options.Pipeline = workspace.Open, published.Pipeline
	}
	w, err := open(ctx, options)
	if err != nil {
		return Status{}, err
	}
	s := published
	if !running {
		s = Status{Version: Version, Pipeline: w.Catalog.Pipeline, Time: time.Now().UTC()}
	}
	if err := s.addLogs(ctx, w.Catalog); err != nil {
		return Status{}, err
	}
	if err := s.Register.Read(ctx, w.Catalog.Register()); err != nil {
		return Status{}, err
	}
	if err := s.addRemovals(ctx, w.Catalog.Register()); err != nil {
		return Status{}, err
	}
	s.Salt = readSalt(ctx, w.Catalog)
	if !running && published.Pipeline == s.Pipeline {
		s.recallProblems(&published)
	}
	if s.Anchoring.Unanchored == nil && s.Anchoring.Problem == "" {
		s.addAnchors(ctx, w)
	}
	return s, ctx.Err()
}

// addLogs fills in, from the archive, the logs that no actor has described.
func (s *Status) addLogs(ctx context.Context, c archive.Catalog) error {
	logs, err := c.Logs(ctx)
	if err != nil {
		return err
	}
	summed := summedLogs(ctx, c.Register())
	for _, log := range logs {
		header, err := c.Log(log).Latest(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			continue // The log's first segment is still being written.
		}
		if err != nil {
			return err
		}
		p := s.Line(log)
		if p.Mapping, err = readMapping(ctx, c.Log(log), summed.Of(log)); err != nil {
			return err
		}
		if p.Live != nil {
			continue
		}
		p.Entries, p.Settled, p.ReadTo = header.Head.Size, header.Head.Settled, header.ReadTo
		if s.Node == nil {
			if p.Logged, err = count(ctx, c.Log(log)); err != nil {
				return err
			}
		}
	}
	if s.Node == nil {
		s.Warnings, err = drift.Read(ctx, c, logs)
	}
	return err
}

func count(ctx context.Context, log archive.Log) (*Logged, error) {
	total, err := log.Totals(ctx)
	return &Logged{total.Revisions, total.Rejected, total.Gaps}, err
}

// recallProblems copies the reason why the last process halted a partition, unless the
// partition's log has advanced since.
func (s *Status) recallProblems(last *Status) {
	for _, was := range last.Partitions {
		if was.Live == nil || was.Live.Phase != control.Halted {
			continue
		}
		if p := s.Line(last.logOf(&was)); p.Entries == was.Entries && p.Settled == was.Settled {
			p.Problem = was.Problem
		}
	}
}

// addAnchors counts the unanchored entries by reading the ledger. A failure to read it, and an
// archive that contradicts it, are reported in s.Anchoring.Problem, and leave the rest of the status valid.
func (s *Status) addAnchors(ctx context.Context, w *workspace.Workspace) {
	s.Anchoring.Unanchored = new(int64)
	if len(s.Partitions) == 0 {
		return
	}
	anchors, err := w.FindAnchors(ctx)
	var greatest map[format.LogID]*ledger.Anchor
	if err == nil {
		greatest, err = anchors.Greatest(ctx)
	}
	if err != nil {
		s.Anchoring.Unanchored, s.Anchoring.Problem = nil, err.Error()
		return
	}
	for _, log := range slices.SortedFunc(maps.Keys(greatest), format.LogID.Compare) {
		if err := ledger.CheckHead(ctx, w.Catalog, greatest[log].Head.Head); err != nil {
			s.Anchoring.Unanchored, s.Anchoring.Problem = nil, err.Error()
			return
		}
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		p.Unanchored = new(p.Entries)
		if anchor := greatest[s.logOf(p)]; anchor != nil {
			p.Unanchored = new(max(0, p.Entries-anchor.HeadSize))
		}
		*s.Anchoring.Unanchored += *p.Unanchored
	}
}

// SetBacklog fills in what the anchor actor has yet to anchor.
func (s *Status) SetBacklog(anchor control.AnchorStatus) {
	s.Anchoring = AnchoringStatus{Unanchored: new(int64), Since: anchor.Since.UTC(), Unfiled: anchor.Unfiled}
	if anchor.Problem != nil {
		s.Anchoring.Problem = anchor.Problem.Error()
	}
	anchored := map[format.LogID]int64{}
	for _, log := range anchor.Logs {
		if line := s.Line(log.Head.Log); line.Live == nil {
			line.Entries, line.Settled = log.Head.Size, log.Head.Settled
		}
		if log.Anchored != nil {
			anchored[log.Head.Log] = log.Anchored.HeadSize
		}
	}
	// Count from the partitions' sizes, since the anchor actor learns of a commit slightly later.
	for i := range s.Partitions {
		line := &s.Partitions[i]
		line.Unanchored = new(max(0, line.Entries-anchored[s.logOf(line)]))
		*s.Anchoring.Unanchored += *line.Unanchored
	}
}
