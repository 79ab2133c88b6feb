package verify

import (
	"cmp"
	"context"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/read/prove"
)

// IndexCheck recomputes a pipeline's index from its payloads. It keeps the nodes in memory, so that the work for a
// later summary follows what has changed. The zero value is ready to use.
type IndexCheck struct {
	nodes forest.Memory
	state forest.State
	// wholeBytes is what the nodes took when they were last computed from nothing.
	wholeBytes int64
}

// DecisionsAt returns what the register had decided before one of its entries.
func (r *Register) DecisionsAt(index int64) *register.Decisions {
	d := new(register.Decisions)
	for _, s := range r.decided {
		if s.Index() < index {
			_ = d.Add(s) // The same entries were taken in the same order before.
		}
	}
	return d
}

// Check compares the index of a summary, if it has one, with the one that follows from the logs and the decisions
// before it. The caller must have checked those logs. If the index is not right, the error amounts to a finding.
func (c *IndexCheck) Check(ctx context.Context, catalog archive.Catalog, p profile.Profile, d *register.Decisions, summary *register.Segment) error {
	signed := forest.StateOf(summary)
	if signed.Entry == 0 || signed.Entry == c.state.Entry && signed.Root == c.state.Root {
		return nil
	}
	// Each update leaves the nodes that it replaces behind.
	if c.state.Entry < d.IndexedAnew() || c.state.Entry >= signed.Entry || c.nodes.Bytes > 3*c.wholeBytes+1<<20 {
		*c = IndexCheck{}
	}
	root, err := forest.Compute(ctx, catalog, &c.nodes, p, d, c.state, signed.Logs)
	if err != nil {
		return err
	}
	c.state, c.wholeBytes = forest.State{IndexRoot: root, Logs: signed.Logs, Entry: signed.Entry}, cmp.Or(c.wholeBytes, c.nodes.Bytes)
	if root.Root != signed.Root {
		return register.Findingf(finding.Invalid, catalog.Pipeline, signed.Entry, "its index is not the one that the sealed records give, so a statement from it may be false").Classified()
	}
	return nil
}

// checkIndex recomputes the index, if a full run has found nothing wrong with what that follows from.
func (r *run) checkIndex(ctx context.Context) error {
	summary := r.summary
	if r.filtered || summary == nil || r.report.Verdict() != finding.Passed {
		return nil
	}
	if r.statement != nil {
		var err error
		if summary, err = r.register.store.Under(ctx, r.register.Head(r.compared), r.statement.Index()); err != nil {
			return r.report.AddError(format.LogID{}, err)
		}
	}
	d := r.register.DecisionsAt(summary.Index())
	var err error
	if r.removals.Last() > summary.Index() && summary.Entry.Summary.Index != nil {
		err = r.checkBeforeRemoval(ctx, d, summary)
	} else if err = new(IndexCheck).Check(ctx, r.Catalog, r.register.Start().Profile, d, summary); err == nil {
		r.report.Index = finding.IndexReport{Entry: summary.Index(), Fields: d.Index.Fields}
	}
	for _, s := range r.register.decisions.Corrections {
		if inForce := r.register.decisions.InForce(s); len(inForce) > 0 {
			c := s.Entry.Correction
			r.report.Add(register.Findingf(finding.Corrected, r.Catalog.Pipeline, s.Index(), "%s decided to exclude %s of %s: %s",
				c.By, cmp.Or(c.Field, "all fields"), text.Count(len(inForce), "record"), c.Reason))
		}
	}
	return r.report.AddError(format.LogID{}, err)
}

// checkBeforeRemoval checks what it can of an index whose records are no longer all there. That is a statement's
// period, if no removal has touched it since.
func (r *run) checkBeforeRemoval(ctx context.Context, d *register.Decisions, summary *register.Segment) error {
	notRecomputed := register.Findingf(finding.NotRecomputed, r.Catalog.Pipeline, summary.Index(), "records were removed after this summary, so its index can no longer be recomputed")
	if r.stated == nil {
		r.report.Add(notRecomputed)
		return nil
	}
	for _, s := range r.removals.All() {
		if s.Index() > summary.Index() {
			_ = d.Add(s) // A removal breaks no rule between decisions.
		}
	}
	same, removedSince, err := prove.Recompute(ctx, r.Catalog, r.register.Start().Profile, d, summary.Logs, r.stated)
	if err == nil && removedSince {
		notRecomputed.Detail = "records of the period were removed after the statement's summary, so its figures can no longer be recomputed"
		r.report.Add(notRecomputed)
	} else if err == nil && !same {
		r.report.Add(register.Findingf(finding.Invalid, r.Catalog.Pipeline, summary.Index(), "the statement's figures are not those that the sealed records give"))
	}
	return err
}
