package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/retry"
	"github.com/epochseal/epochseal/internal/source/kafka"
)

// A stranger is a member of the consumer group that writes to another archive or pipeline, so that the partitions
// which it owns are missing from this one. To show strangers, each node labels itself with the newest head that
// its register had at the start. A node that shares the archive finds that head in it, also across a change of key.

// labelForm has the size and the root of the head. docs/format.md defines it.
const labelForm = "%d %x"

const strangerAdvice = "give each pipeline its own --pipeline or --group, and all nodes of one pipeline the same --archive"

// strangerFinder judges the labels of a group's members. It is for one goroutine at a time.
type strangerFinder struct {
	*Pipeline
	// held has the labels whose heads the archive was found to hold at the last look.
	held map[string]bool
}

// ownLabel is empty if the pipeline has no register.
func (p *Pipeline) ownLabel() string {
	if head := p.Node.StartingHead; head.Size > 0 {
		return fmt.Sprintf(labelForm, head.Size, head.Root[:])
	}
	return ""
}

// among returns the names of the strangers in order. A member without a label, as of an older release, is none.
func (f *strangerFinder) among(ctx context.Context, members map[string]kafka.Peer) (strangers []string, err error) {
	held := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		label := members[name].Label
		if name == f.options.Instance || label == "" || label == f.ownLabel() {
			continue
		}
		if held[label] = f.held[label]; !held[label] {
			if held[label], err = f.holds(ctx, label); err != nil {
				return nil, err
			}
		}
		if !held[label] {
			strangers = append(strangers, name)
		}
	}
	f.held = held
	return strangers, nil
}

func (f *strangerFinder) holds(ctx context.Context, label string) (bool, error) {
	var size int64
	if _, err := fmt.Sscan(label, &size); err != nil || size < 1 {
		return false, nil //nolint:nilerr // No node of this archive has such a label.
	}
	segment, err := f.Node.Catalog.Register().Segment(ctx, size-1)
	if errors.Is(err, fs.ErrNotExist) {
		return false, f.Node.Catalog.RequireMounted(ctx)
	}
	return err == nil && label == fmt.Sprintf(labelForm, size, segment.Head.Root[:]), err
}

// refuse fails if the group has strangers, and still has them once dead members must have expired.
// A group or an archive that cannot be read passes, since the members are looked at again after joining.
func (f *strangerFinder) refuse(ctx context.Context, group kafka.Group) error {
	for deadline, first := time.Now().Add(group.Expiry()), true; ; first = false {
		members, _ := f.Kafka.Members(ctx, group.Name)
		strangers, _ := f.among(ctx, members)
		f.strangers.Store(&strangers)
		switch {
		case len(strangers) == 0:
			return ctx.Err()
		case time.Now().After(deadline):
			return fault.Usagef("group %s has members that write to another archive or pipeline, %q, and this node would take partitions from them; %s",
				group.Name, strangers, strangerAdvice)
		case first:
			f.logger.Info("waiting for members that write to another archive or pipeline to leave the group", "group", group.Name, "members", strangers)
		}
		if err := retry.Sleep(ctx, groupInterval/4); err != nil {
			return err
		}
	}
}

// watch keeps the pipeline's list of strangers up to date, and logs each change.
func (f *strangerFinder) watch(ctx context.Context, members map[string]kafka.Peer) {
	// Nothing else that follows the group needs the archive, so it must not wait long for it.
	ctx, cancel := context.WithTimeout(ctx, registerReadTimeout)
	defer cancel()
	strangers, err := f.among(ctx, members)
	if err != nil || slices.Equal(strangers, f.knownStrangers()) {
		return
	}
	f.strangers.Store(&strangers)
	if len(strangers) > 0 {
		f.logger.Error("members of the group write to another archive or pipeline, so their partitions are not sealed into this one; "+strangerAdvice,
			"group", f.options.Group, "members", strangers)
	}
}

func (p *Pipeline) knownStrangers() []string {
	if strangers := p.strangers.Load(); strangers != nil {
		return *strangers
	}
	return nil
}
