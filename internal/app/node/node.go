// Package node is one writing process: it holds the data folder's lock, the state, the key
// and the actors. Every command that writes works through it.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/internal/write/hinting"
	"github.com/epochseal/epochseal/internal/write/logwriter"
	"github.com/epochseal/epochseal/internal/write/registrar"
	"github.com/epochseal/epochseal/persistence"
)

// DefaultMemory is the default of Options.Memory.
const DefaultMemory = 1 << 30

// Options are a node's settings. The zero value has the defaults.
type Options struct {
	// Memory bounds the memory for open windows. They may fill half of it, and the other half is room
	// for the garbage collector.
	Memory int64
	// Signer, if set, is used in place of the key file.
	Signer *keyfile.Signer
	// ReplaceKey lets this node's key succeed the one that the pipeline is signed with.
	ReplaceKey bool
	// EarlierKeys are public keys on whose heads the node builds, beside its own.
	EarlierKeys []string
	Anchor      control.AnchorOptions
	Register    RegisterOptions
	// State, if set, is used in place of the data folder's, which the node then does not lock.
	State  persistence.State
	Pace   *control.Pace
	Clock  clockwork.Clock
	Logger *slog.Logger
}

// Node is a writer of one pipeline.
type Node struct {
	*workspace.Workspace
	Settings Options
	State    persistence.State
	Ledger   ledger.Ledger
	Actors   *actors.System
	// Profile and Signer are set by Establish.
	Profile profile.Profile
	Signer  keyfile.Signer
	// StartingHead is the register's newest head when Establish returned, or zero if there is no register.
	StartingHead register.Head
	// Recent has the last commits, while this node anchors and announces.
	Recent archive.Recent

	lock       *flock.Flock
	prepared   bool
	guard      logwriter.Guard
	ledgerKeys trust.Keys
	registrar  registrar.Registrar
	hints      *hinting.Writer
	// unregistered says why this node cannot write the register. Establish sets it if that is so.
	unregistered   atomic.Pointer[error]
	first          *register.Segment // of the register, if the node trusts it
	summaryProblem atomic.Pointer[error]
	budget         *control.Budget
	anchor         anchorSlot
}

// Open takes the data folder for this process. It writes nothing to the archive.
func Open(ctx context.Context, w *workspace.Workspace, o Options) (*Node, error) {
	n, err := newNode(ctx, w, o)
	if err != nil {
		return nil, err
	}
	if n.State = o.State; n.State == nil {
		if n.lock, err = lock(w.Options); err != nil {
			return nil, err
		}
		if n.State, err = persistence.OpenState(w.Options.Path("state"), n.Settings.Logger); err != nil {
			return nil, errors.Join(err, n.lock.Close())
		}
	}
	n.Actors = actors.NewSystem(n.Settings.Logger)
	n.registrar.Catalog, n.registrar.State, n.registrar.Guard, n.registrar.Clock = n.Catalog, n.State, &n.guard, n.Settings.Clock
	return n, nil
}

// openBeside is Open, except that it does without the data folder if another process has it.
func openBeside(ctx context.Context, w *workspace.Workspace, o Options) (*Node, error) {
	n, err := Open(ctx, w, o)
	if !errors.Is(err, errFolderInUse) {
		return n, err
	}
	o.State = noState{}
	return Open(ctx, w, o)
}

func newNode(ctx context.Context, w *workspace.Workspace, o Options) (*Node, error) {
	if err := o.Register.check(w.Catalog.Pipeline); err != nil {
		return nil, err
	}
	o.Memory = cmp.Or(o.Memory, DefaultMemory)
	o.Pace = cmp.Or(o.Pace, &control.DefaultPace)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Clock == nil {
		o.Clock = clockwork.NewRealClock()
	}
	n := &Node{Workspace: w, Settings: o, budget: control.NewBudget(o.Memory / 2), hints: hinting.New(w.Catalog, w.Options.Path())}
	var err error
	if n.Ledger, err = w.OpenLedger(ctx); err != nil {
		return nil, err
	}
	return n, nil
}

var errFolderInUse = errors.New("another epochseal process is writing to")

func lock(o workspace.Options) (*flock.Flock, error) {
	if err := disk.MkdirAll(o.Path(), 0o755); err != nil {
		return nil, fault.Usagef("%s: %w; name a folder that you may write to", fault.Flag("dir"), err)
	}
	lock := flock.New(o.Path("lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fault.Usagef("%w %s; stop it first, or give this one its own %s", errFolderInUse, o.Path(), fault.Wording{Command: "--dir", Library: "folder"})
	}
	return lock, nil
}

// StartPartition starts a partition actor, and tells the registrar and the anchor actor of its commits.
// The pipeline must be established.
func (n *Node) StartPartition(job control.Job) control.Partition {
	observe := job.OnCommit
	job.OnCommit = func(commit control.Commit) {
		n.registrar.Committed(commit.Segment)
		if n.Anchor() != nil {
			n.Recent.Add(commit.Segment)
		}
		n.notifyAnchor(commit.Head.Head)
		if n.Anchor() != nil {
			n.hints.Committed(commit.Segment)
		}
		if observe != nil {
			observe(commit)
		}
	}
	return n.Actors.StartPartition(control.PartitionConfig{
		Job: job, Profile: n.Profile, Signer: n.Signer, Archive: n.Catalog.Archive, State: n.State, Guard: &n.guard, Budget: n.budget,
		SpoolDir: n.Options.Path(), Admit: n.waitForDisk, Pace: *n.Settings.Pace, Clock: n.Settings.Clock, Logger: n.Settings.Logger,
	})
}

// Seal runs a job whose source has an end, and returns the partition's last status. If ctx ends
// first, Seal commits what is sealed and returns the cause.
func (n *Node) Seal(ctx context.Context, job control.Job) (control.PartitionStatus, error) {
	const retries, stopTimeout = 3, 8 * time.Second
	job.Retries = cmp.Or(job.Retries, retries)
	partition := n.StartPartition(job)
	select {
	case <-partition.Done():
		return partition.Status(), partition.Err()
	case <-ctx.Done():
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		err := partition.Stop(stopping)
		return partition.Status(), errors.Join(context.Cause(ctx), err)
	}
}

// FilesLog names the log into which files are sealed.
func (n *Node) FilesLog() format.LogID {
	return format.LogID{Pipeline: n.Catalog.Pipeline, Topic: format.FilesTopic}
}

// UnfinishedImport returns the import that must be finished or given up before another
// begins, or nil. No partition may be sealing files meanwhile.
func (n *Node) UnfinishedImport(ctx context.Context) (*format.Import, error) {
	stored, exists, err := n.StoredProfile(ctx)
	if !exists {
		return nil, err
	}
	if err := n.prepare(ctx); err != nil {
		return nil, err
	}
	tip, err := n.logReader(n.FilesLog(), stored).Recover(ctx)
	return tip.Unfinished, err
}

// logReader returns a writer that can recover a log, but not commit to it.
func (n *Node) logReader(log format.LogID, p profile.Profile) *logwriter.Writer {
	return &logwriter.Writer{Log: log, Profile: p, Archive: n.Catalog.Archive, State: n.State, Guard: &n.guard}
}

// Close stops the anchor actor and releases the data folder. The partition actors must have stopped.
func (n *Node) Close(ctx context.Context) error {
	err := n.StopAnchor(ctx)
	n.Actors.Close()
	if err = errors.Join(err, n.State.Close()); n.lock != nil {
		err = errors.Join(err, n.lock.Close())
	}
	return err
}
