package attestation

import (
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
)

// Bounds on an Excerpt, since each of its parts takes signatures to check.
const (
	MaxCarried = 256
	maxSteps   = trust.MaxKeys + 2*MaxCarried
)

// Excerpt is the part of a register that a receipt or bundle carries.
type Excerpt struct {
	Steps []register.Step `json:"steps"`
	// Summary is the size of the head whose last entry is the summary that covers the proof.
	Summary      int64     `json:"summary"`
	Attestations []Carried `json:"attestations"`
}

// Carried is an attestation of the step whose head has the given size. It has either a cosignature or
// a token.
type Carried struct {
	Kind        Kind         `json:"kind"`
	Size        int64        `json:"size"`
	Cosignature *Cosignature `json:"cosignature,omitzero"`
	Token       []byte       `json:"token,omitzero"`
}

// Shown is what an excerpt that holds has shown.
type Shown struct {
	History register.History
	Summary *register.Segment
	// Keys count for the heads that Covered links to the steps.
	Keys  trust.Keys
	Heads []register.Head // of all steps
	Steps []*register.Segment

	held []Held
}

// Check checks x for someone who pins the given keys. Its error holds a finding.Finding.
func (x *Excerpt) Check(pipeline string, pinned trust.Keys) (*Shown, error) {
	return x.check(pipeline, pinned, true)
}

// CheckWithoutLogs is Check for a statement's excerpt, whose steps leave out their lists of logs.
func (x *Excerpt) CheckWithoutLogs(pipeline string, pinned trust.Keys) (*Shown, error) {
	return x.check(pipeline, pinned, false)
}

func (x *Excerpt) check(pipeline string, pinned trust.Keys, withLogs bool) (*Shown, error) {
	if len(x.Steps) > maxSteps || len(x.Attestations) > MaxCarried {
		return nil, altered("it has more steps or attestations than the format allows")
	}
	shown := &Shown{History: register.History{Pipeline: pipeline}}
	segments, err := shown.History.Follow(x.Steps, withLogs)
	if err != nil {
		return nil, err
	}
	shown.Steps = segments
	for _, s := range segments {
		shown.Heads = append(shown.Heads, s.Head.Head)
		if s.Head.Size == x.Summary && s.Entry.Summary != nil {
			shown.Summary = s
		}
	}
	if shown.Summary == nil {
		return nil, altered("the register's head of size %d is absent, or does not end in a summary", x.Summary)
	}
	keys, err := shown.History.Trust(pinned)
	if err != nil {
		return nil, err
	}
	shown.Keys = keys.UpToHandover()
	for _, carried := range x.Attestations {
		a, err := carried.open(shown.Heads)
		if err != nil {
			return nil, err
		}
		// Witnesses and authorities vouch for all that a head extends, and an auditor only for the summary that it recomputed.
		if a.Head.Size == x.Summary || a.Head.Size > x.Summary && a.Kind != Auditor {
			shown.held = append(shown.held, Held{a, Everything})
		}
	}
	return shown, nil
}

func (c Carried) open(heads []register.Head) (Attestation, error) {
	i := slices.IndexFunc(heads, func(head register.Head) bool { return head.Size == c.Size })
	switch {
	case i < 0:
		return Attestation{}, altered("an attestation is of a head of size %d, which is absent", c.Size)
	case c.Kind == Timestamp && c.Cosignature == nil:
		return Open(c.Kind, c.Token, heads[i])
	case (c.Kind == Witness || c.Kind == Auditor) && c.Cosignature != nil && c.Token == nil:
		return Open(c.Kind, c.Cosignature.Encode(), heads[i])
	}
	return Attestation{}, altered("an attestation is malformed")
}

func altered(detail string, args ...any) error {
	return finding.Newf(finding.Altered, format.LogID{}, detail, args...)
}

// JudgeProof is Judge for a receipt or bundle, which has shown s. If s is nil, it carries no excerpt.
func (p Policy) JudgeProof(s *Shown, report *finding.Report) {
	unmet := func(detail string, args ...any) {
		report.Add(finding.Newf(finding.NotAttested, format.LogID{}, detail, args...).Failing())
	}
	if s == nil {
		if !p.IsZero() {
			unmet("it carries nothing of the register; ask for one that was made with --attested%s", fault.CommandOnly(", or name the archive with --archive"))
		}
		return
	}
	report.SummaryTime = s.Summary.Entry.Time
	p.CheckLog(s.History, report)
	p.Judge(s.held, true, report)
	for _, kept := range p.Heads {
		switch i := slices.IndexFunc(s.Heads, func(head register.Head) bool { return head.Size == kept.Size }); {
		case kept.Origin != s.History.Start().Origin || i >= 0 && s.Heads[i] != kept:
			report.Add(finding.Newf(finding.Forked, format.LogID{}, "its register is not the one whose head of size %d was kept", kept.Size))
		case i < 0:
			unmet("it does not show that its register has the kept head of size %d; ask for one that was made with that head%s", kept.Size, fault.CommandOnly(" (--attested --head FILE), or name the archive with --archive"))
		}
	}
}

// StatedKeys returns the last key that the excerpt names, or none. That is only the operator's word for it.
func (x *Excerpt) StatedKeys() (keys []string) {
	for _, step := range x.Steps[:min(len(x.Steps), maxSteps)] {
		tip, _ := step.Segment.StoredTip.Open() // A step that is malformed names no key.
		if e := tip.Entry; e.Start != nil {
			keys = []string{e.Start.Key}
		} else if e.Handover != nil {
			keys = []string{e.Handover.Key}
		}
	}
	return keys
}
