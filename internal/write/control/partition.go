// Package control is what the rest of epochseal knows of its actors: how each is configured,
// steered and observed. It keeps these types out of the public API of package actors.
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
	"github.com/epochseal/epochseal/persistence"
)

// DefaultIdle is how long a ripe window waits for another record.
const DefaultIdle = time.Minute

// Job says what one partition actor seals, and who hears of it.
type Job struct {
	Log    format.LogID
	Source source.Source
	// Import is set if Source is a file. Its FirstOffset is filled in by the actor. To
	// finish an import, its Reading must be the one that is committed.
	Import *format.Import
	// Idle is DefaultIdle if it is 0.
	Idle time.Duration
	// AcceptGap lets the actor go on past lost records, or give up another file's unfinished
	// import, by committing a gap entry.
	AcceptGap bool
	// Retries bounds the failures in a row, without progress between them, after which the
	// actor gives up. If it is 0 the actor keeps trying, with a pause of bounded length.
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

// PartitionConfig is a Job with the node's means for it.
type PartitionConfig struct {
	Job
	Profile profile.Profile
	Signer  note.Signer
	Archive persistence.Archive
	State   persistence.State
	Budget  *Budget
	// SpoolDir takes payloads that are too large to hold in memory until they are committed.
	SpoolDir string
	// Admit, if set, is called before each chunk is read, and pauses intake by not returning.
	Admit  func(context.Context) error
	Pace   Pace
	Clock  clockwork.Clock
	Logger *slog.Logger
}

// Pace trades the number of writes against their delay. Neither affects a log's entries.
// The zero Pace writes at every opportunity.
type Pace struct {
	Commit   time.Duration // how long entries may wait for others to share their segment
	Snapshot time.Duration // the least time between snapshots
	Retry    time.Duration // the first pause before a recovery
}

// DefaultPace suits real storage.
var DefaultPace = Pace{Commit: 500 * time.Millisecond, Snapshot: 10 * time.Second, Retry: 50 * time.Millisecond}

// Partition is a running partition actor.
type Partition interface {
	// Done is closed when the actor has stopped: at the end of a file or bounded run, after
	// Stop, or on an error that it cannot recover from, which Err then returns.
	Done() <-chan struct{}
	Err() error
	// Status returns a recent view of the actor, and after Done the final one.
	Status() PartitionStatus
	// OpenWindows lists the oldest MaxListed open windows of a station, or of all if station
	// is empty. An actor that is recovering or has stopped has none.
	OpenWindows(ctx context.Context, station string) ([]OpenWindow, error)
	// Stop commits what is sealed, takes a snapshot and returns Err. It cuts nothing. If ctx
	// ends first, the actor stops at once, which costs only time at the next start.
	Stop(ctx context.Context) error
}

// MaxListed bounds the answer of Partition.OpenWindows.
const MaxListed = 10_000

// OpenWindow is a window that holds records which are not sealed yet.
type OpenWindow struct {
	record.Key
	Records int64 // duplicates included
	// Revision is the number under which it will seal; above 0 it is an amendment.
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

// PartitionStatus is a view of a partition actor. Offsets are the log's: subtract
// OffsetBase for the source's own.
type PartitionStatus struct {
	Log   format.LogID
	Phase Phase
	// Problem is the error that the actor is recovering from or was halted by.
	Problem    string
	Recoveries int64
	// AlreadySealed reports that the job's file had been imported before.
	AlreadySealed bool

	Head       format.Head // the newest that is durable
	OffsetBase int64
	ReadTo     int64
	Lag        int64 // offsets between ReadTo and the source's end
	Open       OpenWindows
	// PendingRejects wait for a cut.
	PendingRejects int64
	// Totals count since the actor started.
	Totals Totals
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

// Totals account for source records. Read counts a record when it arrives, once even if it
// is read again after a recovery. The others count it when it is committed, so they add
// up to Read once nothing is open.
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
