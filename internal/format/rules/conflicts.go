package rules

import (
	"context"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/window"
)

// CountConflicts adds to the report the conflicts among the records of e, whose payload has been found
// sound. It reads them only if some share an instant. It is safe for concurrent use.
func (p *Pipeline) CountConflicts(ctx context.Context, from Opener, rules *window.Rules, log format.LogID, e *format.Entry) error {
	if e.Window == nil || e.Window.Conflicts == 0 || rules == nil {
		return nil
	}
	payload, err := from.Open(ctx, e.Payload)
	if err != nil {
		return err
	}
	defer payload.Close()
	count, err := rules.CountConflicts(interruptible{ctx, payload})
	p.Report.AddConflicts(log, e.Window.Key, count)
	return err
}
