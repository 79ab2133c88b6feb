package forest

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/record"
)

// After each removal the index is computed anew, into a folder of its own. So the nodes that still have figures
// of removed records can be deleted while others write.

const generationPrefix = "after-"

// generationFolder holds the nodes of the summaries after the removal at the given place in the register, which is 0 for none.
func generationFolder(pipeline string, removal int64) string {
	if removal == 0 {
		return folder(pipeline)
	}
	return fmt.Sprintf("%s/%s%d", folder(pipeline), generationPrefix, removal)
}

// FilesBefore calls visit with each file of nodes that is from before the removal at the given place in the register.
func FilesBefore(ctx context.Context, c archive.Catalog, removal int64, visit func(name string) error) error {
	names, err := c.Archive.List(ctx, folder(c.Pipeline), "")
	for i := 0; i < len(names) && err == nil; i++ {
		number, later := strings.CutPrefix(names[i], generationPrefix)
		switch generation, malformed := strconv.ParseInt(number, 10, 64); {
		case later && malformed == nil && generation < removal:
			err = c.Walk(ctx, folder(c.Pipeline)+"/"+names[i], 1, visit)
		case len(names[i]) == 2 && removal > 0:
			err = c.Walk(ctx, folder(c.Pipeline)+"/"+names[i], 0, visit)
		}
	}
	return err
}

// removedName stands for the log and the pack of a window that was removed.
var removedName = index.IDOf("")

// removedPart marks a window as removed. No revision replaces it, since it is of no log.
func removedPart(start record.Millis) part {
	return part{start: start, log: &removedName, pack: &removedName}
}

func (p *part) removed() bool { return p.length == 0 }

// removedSlots returns, in order, the slots of a unit that overlap a removed window.
func (f *Forest) removedSlots(unit *subtree) (slots []int64) {
	next := unit.First()
	for _, p := range unit.parts {
		if p.removed() {
			for next = max(next, slotOf(p.start)); next <= slotOf(f.profile.WindowEnd(p.start)-1) && next < unit.End(); next++ {
				slots = append(slots, next)
			}
		}
	}
	return slots
}

func slotOf(t record.Millis) int64 { return index.SlotOf(record.InstantOf(t.Time())) }
