package finding

import (
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/messages"
)

var assurances = []messages.Assurance{messages.Signed, messages.Anchored, messages.Witnessed, messages.Timestamped, messages.Audited}

// trust sums up the vouchers of a report that passed.
func (r *Report) trust() (t messages.Trust) {
	t.Vouchers = append([]messages.Voucher{{Assurance: messages.Signed, AsOf: r.SummaryTime, Complete: true}}, r.Vouchers...)
	slices.SortStableFunc(t.Vouchers, func(a, b messages.Voucher) int {
		return slices.Index(assurances, a.Assurance) - slices.Index(assurances, b.Assurance)
	})
	for _, v := range t.Vouchers {
		// With several auditors or authorities, the word is earned only if all cover everything.
		lags := slices.ContainsFunc(t.Vouchers, func(other messages.Voucher) bool { return other.Assurance == v.Assurance && !other.Complete })
		if lags {
			continue
		}
		if len(t.Assurances) < 2 || v.AsOf.Before(t.AsOf) {
			t.AsOf = v.AsOf
		}
		t.Assurances = slices.Compact(append(t.Assurances, v.Assurance))
	}
	return t
}

// TrustSentence says on whom the verdict rests, and as of when.
func (s Summary) TrustSentence() string {
	key := "the key that the operator supplied"
	if s.KeyPinned {
		key = "the operator's pinned key"
	}
	switch {
	case s.Verdict != Passed:
		return "Trust: nobody vouches for evidence that has not passed; it was checked against " + key + "."
	case len(s.Vouchers) == 1 && s.AsOf.IsZero():
		return "Trust: this rests on " + key + " alone, and nothing says as of when."
	case len(s.Vouchers) == 1:
		return "Trust: this rests on " + key + " alone, as of " + s.AsOf.Format(time.RFC3339) + " by the operator's own clock."
	}
	parties := []string{key}
	for _, v := range s.Vouchers[1:] {
		parties = append(parties, "on "+describeVoucher(v))
	}
	return "Trust: this rests on " + strings.Join(parties[:len(parties)-1], ", ") + ", and " + parties[len(parties)-1] + "."
}

func describeVoucher(v messages.Voucher) string {
	names := text.Safe(strings.Join(v.Names, " and "))
	who := map[messages.Assurance]string{
		messages.Anchored: "MultiChain's miners", messages.Witnessed: "witness " + names,
		messages.Timestamped: "timestamp authority " + names, messages.Audited: "auditor " + names,
	}[v.Assurance]
	if len(v.Names) > 1 {
		who = "witnesses " + names
	}
	who += " as of " + v.AsOf.Format(time.RFC3339)
	if !v.Complete {
		who += " (for the older entries only)"
	}
	return who
}
