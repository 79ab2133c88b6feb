// Package control declares the configuration, handle and status of each actor. The types are here
// so that they stay out of the public API of package actors.
package control

import (
	"context"
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/persistence"
)

// DefaultIdle is how long a ripe window waits for another record.
const DefaultIdle = time.Minute

// Job says what one partition actor seals, and which hooks observe it.
type Job struct {
	Log    format.LogID
	Source source.Source
	// Import is set if Source is a file. The actor fills in its FirstOffset. To resume an unfinished
	// import, its Reading must equal the one in the log.
	Import     *format.Import
	Conversion Conversion
	// Idle is DefaultIdle if it is 0.
	Idle time.Duration
	// AcceptGap lets the actor commit a gap entry, either to skip lost records or to abandon the
	// unfinished import of another file.
	AcceptGap bool
	// Retries is how often the actor recovers from failures without a commit in between before it gives
	// up. If it is 0, the actor never gives up.
	Retries int
	Hooks
}

// Hooks observe a partition. They are optional, must not block, and must not keep or
// change what they are given. After a recovery, OnBatch sees records again.
type Hooks struct {
	// OnBatch sees each batch before it is routed to its windows.
	OnBatch func(format.LogID, *record.Batch)
	// OnCommit sees each segment once it is durable.
	OnCommit func(Commit)
}

// Commit reports a durable segment.
type Commit struct {
	*format.Segment
	// Latency is the time from the sealing of its first entry until it was durable.
	Latency time.Duration
}

// PartitionConfig is a Job and the node's resources for running it.
type PartitionConfig struct {
	Job
	Profile profile.Profile
	Signer  note.Signer
	Archive persistence.Archive
	State   persistence.State
	Guard   *logwriter.Guard
	Budget  *Budget
	// SpoolDir holds payloads that are too large for memory until they are committed.
	SpoolDir string
	// Admit, if set, is called before each chunk is read. It can pause reading by blocking.
	Admit  func(context.Context) error
	Pace   Pace
	Clock  clockwork.Clock
	Logger *slog.Logger
}

// Pace trades the number of writes against their delay. Neither affects a log's entries.
// The zero Pace writes at every opportunity.
type Pace struct {
	Commit   time.Duration // how long an entry may wait for others to join its segment
	Snapshot time.Duration // the least time between snapshots
	Announce time.Duration // how long the announcer rests when it has caught up, so that events share their writes
	Retry    time.Duration // the first pause before a recovery
}

// DefaultPace suits real storage.
var DefaultPace = Pace{Commit: 500 * time.Millisecond, Snapshot: 10 * time.Second, Announce: 250 * time.Millisecond, Retry: 50 * time.Millisecond}

// Partition is a running partition actor.
type Partition interface {
	// Done is closed when the actor has stopped: at the end of a file or bounded run, after Stop, or
	// after an error that it cannot recover from. Err then returns that error.
	Done() <-chan struct{}
	Err() error
	// Status returns a recent view of the actor, and after Done the final one.
	Status() PartitionStatus
	// OpenWindows lists the oldest MaxListed open windows of a station, or of all if station
	// is empty. A window is listed until it is durable. An actor that is recovering or has stopped has none.
	OpenWindows(ctx context.Context, station string) ([]OpenWindow, error)
	// PendingRejects lists the rejects that wait for a cut, in offset order. The caller must not change their bytes.
	PendingRejects(ctx context.Context) ([]record.Reject, error)
	// Stop commits what is sealed, takes a snapshot and returns Err. It does not cut open windows. If
	// ctx ends first, the actor stops at once, and the next start reads more records again.
	Stop(ctx context.Context) error
}

// MaxListed bounds the answer of Partition.OpenWindows.
const MaxListed = 10_000

// OpenWindow is a window that holds records which are not sealed yet.
type OpenWindow struct {
	record.Key
	Records int64 // duplicates included
	// Revision is the revision that the window will become. Above 0, the window is an amendment.
	Revision int64
}

// Phase is what a partition actor is doing.
type Phase string

// The phases of a partition actor.
const (
	Recovering Phase = "recovering" // reading its log and snapshot
	Replaying  Phase = "replaying"  // reading records that it had read before
	Running    Phase = "running"
	Stopped    Phase = "stopped"
	Halted     Phase = "halted" // stopped by an error
)

// PartitionStatus is a view of a partition actor. Its offsets are log offsets: subtract OffsetBase
// to get source offsets.
type PartitionStatus struct {
	Log   format.LogID
	Phase Phase
	// Problem is the error that the actor is recovering from or was halted by.
	Problem    string
	Recoveries int64
	// SealedEarly counts the windows that were cut for lack of memory.
	SealedEarly int64
	// AlreadySealed reports that the job's file had been imported before.
	AlreadySealed bool

	Head       format.Head // the newest that is durable
	OffsetBase int64
	ReadTo     int64
	Lag        int64 // offsets between ReadTo and the source's end
	Open       OpenWindows
	// PendingRejects counts the rejects that wait for a cut.
	PendingRejects int64
	// CommitSince is when the oldest commit that is not yet durable was first tried, or zero if there is none.
	CommitSince time.Time
	// Totals count from the call of StartPartition.
	Totals Totals
}

// CommitAge returns how long a commit has waited to become durable, or 0 if none waits.
func (s *PartitionStatus) CommitAge(now time.Time) time.Duration {
	if s.CommitSince.IsZero() {
		return 0
	}
	return now.Sub(s.CommitSince)
}

// OpenWindows counts the open windows by why they are open, as of the last time that the
// source had no backlog.
type OpenWindows struct {
	// Filling windows wait for their boundary, and are not ripe.
	Filling int64 `json:"filling"`
	// Ripe windows have no boundary yet, and are cut once they have been idle.
	Ripe int64 `json:"ripe"`
	// Amendments hold late records for sealed windows, and wait for a cut.
	Amendments int64 `json:"amendments"`
	Bytes      int64 `json:"bytes"`
}

// Count returns the number of open windows.
func (o OpenWindows) Count() int64 { return o.Filling + o.Ripe + o.Amendments }

// Totals count source records. Read counts a record when it first arrives, and not again after a
// recovery. Accepted, Duplicates and Rejected count it when it is committed, so they add up to Read
// once no window is open.
type Totals struct {
	Read       int64 `json:"read"`
	Accepted   int64 `json:"accepted"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`
	// Windows counts the revisions that were committed.
	Windows int64 `json:"windows"`
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Read += other.Read
	t.Accepted += other.Accepted
	t.Duplicates += other.Duplicates
	t.Rejected += other.Rejected
	t.Windows += other.Windows
}
