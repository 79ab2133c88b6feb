package web

import (
	"bufio"
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/read/listing"
)

// shownRejectBytes bounds the content of a reject in an answer.
const shownRejectBytes = 4096

type rejectsAnswer struct {
	Rejects []rejectAnswer `json:"rejects"`
	// Total counts the matching rejects on all pages, of which Pending are not sealed yet.
	Total   int64 `json:"total"`
	Pending int64 `json:"pending"`
	// Removed counts those that would match, had a removal not taken them.
	Removed int64 `json:"removed,omitzero"`
	// Problem is why some sealed rejects of this page are left out.
	Problem string `json:"problem,omitempty"`
}

type rejectAnswer struct {
	Log         string        `json:"log"`
	Offset      int64         `json:"offset"`
	Reason      record.Reason `json:"reason"`
	Explanation string        `json:"explanation"`
	Pending     bool          `json:"pending"`
	// Text or Base64 has the start of the content, of Length bytes in all. A tombstone has neither.
	Text   *string `json:"text,omitzero"`
	Base64 []byte  `json:"base64,omitzero"`
	Length int64   `json:"length"`
}

func answerOf(r record.Reject, from *rejectGroup) rejectAnswer {
	a := rejectAnswer{Log: from.log.String(), Offset: r.Offset, Reason: r.Reason, Explanation: r.Reason.Explain(), Pending: from.pending, Length: int64(len(r.Data))}
	if r.Oversize != nil {
		a.Length = r.Oversize.Length
	}
	start := r.Data[:min(len(r.Data), shownRejectBytes)]
	if r.Data != nil && utf8.Valid(r.Data) {
		a.Text = new(strings.ToValidUTF8(string(start), ""))
	} else {
		a.Base64 = start
	}
	return a
}

// rejectGroup is the pending rejects of a log, or those of one entry.
type rejectGroup struct {
	log     format.LogID
	pending bool
	removed bool
	last    int64 // offset
	counts  map[record.Reason]int64
	// read returns the rejects in offset order.
	read func() ([]record.Reject, error)
}

// count returns how many are of the log and have the reason, either of which may be empty for any.
func (g *rejectGroup) count(log string, reason record.Reason) (matching int64) {
	for code, n := range g.counts {
		if (log == "" || log == g.log.String()) && (reason == "" || reason == code) {
			matching += n
		}
	}
	return matching
}

// rejectGroups returns the pending groups first, and each kind by log and from the newest on.
func (p *Page) rejectGroups(ctx context.Context) []rejectGroup {
	pending, payloads := p.pendingRejects(ctx), p.newPayloadReader()
	var sealed []rejectGroup
	for _, r := range p.index.Contents().Rejected {
		sealed = append(sealed, rejectGroup{r.Log, false, r.Payload.Removal != 0, r.Rejects.OffsetEnd, r.Rejects.Reasons, func() ([]record.Reject, error) {
			return payloads.readRejects(ctx, r)
		}})
		// Rejects that were pending a moment ago may be sealed by now.
		pending = slices.DeleteFunc(pending, func(g rejectGroup) bool { return g.log == r.Log && g.last <= r.Rejects.OffsetEnd })
	}
	order := func(a, b rejectGroup) int { return cmp.Or(a.log.Compare(b.log), cmp.Compare(b.last, a.last)) }
	slices.SortFunc(pending, order)
	slices.SortFunc(sealed, order)
	return append(pending, sealed...)
}

// pendingRejects skips the partitions that do not answer in time.
func (p *Page) pendingRejects(ctx context.Context) (groups []rejectGroup) {
	if p.Partitions == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	for _, partition := range p.Partitions() {
		rejects, _ := partition.PendingRejects(ctx)
		if len(rejects) == 0 {
			continue
		}
		counts := map[record.Reason]int64{}
		for _, r := range rejects {
			counts[r.Reason]++
		}
		groups = append(groups, rejectGroup{partition.Status().Log, true, false, rejects[len(rejects)-1].Offset, counts, func() ([]record.Reject, error) { return rejects, nil }})
	}
	return groups
}

func (r payloadReader) readRejects(ctx context.Context, e listing.Rejected) (rejects []record.Reject, _ error) {
	if err := r.requireIntact(ctx, e.Log, &e.Entry); err != nil {
		return nil, err
	}
	content, err := r.OpenChecked(ctx, e.Payload)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, format.MaxRejectLineBytes+1)
	for lines.Scan() {
		reject, err := format.ParseReject(lines.Bytes())
		if err != nil {
			return nil, fault.Evidencef("pack %s: %w", e.Payload.Path, err)
		}
		rejects = append(rejects, reject)
	}
	return rejects, lines.Err()
}

func (p *Page) rejects(ctx context.Context, args *params) (any, error) {
	log, reason := args.Get("log"), oneOf(args, "reason", record.Reasons()...)
	offset, limit := args.paging()
	if args.err != nil {
		return nil, args.err
	}
	var answer rejectsAnswer
	for _, g := range p.rejectGroups(ctx) {
		first := answer.Total
		if g.removed {
			answer.Removed += g.count(log, reason)
			continue
		}
		answer.Total += g.count(log, reason)
		if g.pending {
			answer.Pending = answer.Total
		}
		from, to := max(first, offset), min(answer.Total, offset+limit)
		if from >= to {
			continue
		}
		rejects, err := g.read()
		if err != nil {
			answer.Problem = err.Error()
			continue
		}
		rejects = slices.DeleteFunc(rejects, func(r record.Reject) bool { return reason != "" && r.Reason != reason })
		slices.Reverse(rejects)
		for _, r := range pageOf(rejects, from-first, to-from) {
			answer.Rejects = append(answer.Rejects, answerOf(r, &g))
		}
	}
	return answer, nil
}

type gapsAnswer struct {
	Gaps  []listing.Gap `json:"gaps"`
	Total int           `json:"total"`
}

func (p *Page) gaps(_ context.Context, args *params) (any, error) {
	offset, limit := args.paging()
	if args.err != nil {
		return nil, args.err
	}
	gaps := slices.SortedFunc(slices.Values(p.index.Contents().Gaps), func(a, b listing.Gap) int {
		return cmp.Or(cmp.Compare(a.Log, b.Log), cmp.Compare(b.OffsetStart, a.OffsetStart))
	})
	return gapsAnswer{pageOf(gaps, offset, limit), len(gaps)}, nil
}
