package prove

import (
	"context"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/window"
)

// Choice is one record of a window, by its index from 0.
type Choice struct {
	Window archive.Window
	Index  int64
}

// Choices is the records of a window that have one time.
type Choices struct {
	Time time.Time
	runs []run // one for each part that has records with that time
}

type run struct {
	Choice
	count int64
}

// Count returns the number of records.
func (c Choices) Count() (n int64) {
	for _, r := range c.runs {
		n += r.count
	}
	return n
}

// Nth returns one of the records, counting from 1.
func (c Choices) Nth(nth int64) (Choice, error) {
	skip := nth - 1
	for _, r := range c.runs {
		if skip >= 0 && skip < r.count {
			return Choice{r.Window, r.Index + skip}, nil
		}
		skip -= r.count
	}
	return Choice{}, fault.Usagef("%s %d: the window has %s at %s", fault.Flag("nth"), nth, text.Count(c.Count(), "record"), c.Time.Format(time.RFC3339Nano))
}

// Nearest returns the records whose time is nearest to at. Of two times that are equally near, it
// takes the earlier. The parts are what each log holds of one window.
func Nearest(ctx context.Context, c archive.Catalog, parts []archive.Window, at time.Time) (Choices, error) {
	var best Choices
	for _, w := range parts {
		if err := best.improve(ctx, c, w, at); err != nil {
			return Choices{}, err
		}
	}
	return best, nil
}

func (c *Choices) improve(ctx context.Context, from archive.Catalog, w archive.Window, at time.Time) error {
	first, err := profileEntry(ctx, from.Log(w.Log))
	if err != nil {
		return err
	}
	rules, err := window.NewRules(first.Profile.Profile)
	if err != nil {
		return err
	}
	payload, err := pack.Exact{Store: from.Archive}.Open(ctx, w.Payload)
	if err != nil {
		return explain(w, err)
	}
	defer payload.Close()
	var index int64
	for line, err := range rules.Lines(payload) {
		if err != nil {
			return explain(w, err)
		}
		t := line.Time.Time()
		distance, least := t.Sub(at).Abs(), c.Time.Sub(at).Abs()
		switch last := len(c.runs) - 1; {
		case last < 0 || distance < least || distance == least && t.Before(c.Time):
			*c = Choices{t, append(c.runs[:0], run{Choice{w, index}, 1})}
		case !t.Equal(c.Time):
		case c.runs[last].Window.Log == w.Log:
			c.runs[last].count++
		default:
			c.runs = append(c.runs, run{Choice{w, index}, 1})
		}
		index++
	}
	if index == 0 {
		return explain(w, fault.Evidencef("its pack ends before it"))
	}
	return nil
}
