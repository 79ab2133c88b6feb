package node

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/base/disk"
)

// Intake pauses well before Badger refuses to write, so that what is in flight can be committed.
const (
	intakeReserve = 2 * disk.Reserve
	diskPoll      = time.Second
)

func (n *Node) waitForDisk(ctx context.Context) error {
	return disk.Wait(ctx, n.Settings.Clock, diskPoll, n.Settings.Logger, n.Problem)
}

// Problem returns why the node takes in no records, or nil.
func (n *Node) Problem() error { return disk.Require(n.Options.Path("state"), intakeReserve) }
