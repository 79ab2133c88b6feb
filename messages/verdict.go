package messages

// Verdict is what an auditor found when it checked the evidence itself. It is not signed,
// so it is worth as much as the way by which it arrived.
type Verdict struct {
	Version int `json:"version"`
	// Kind is KindVerdict.
	Kind Kind `json:"kind"`
	// Group names the auditors that share the work, of which one gave this verdict.
	Group string `json:"group"`
	Scope Scope  `json:"scope"`
	// Origin names the log. Index is the entry that was checked, or the last entry under the
	// head that was.
	Origin  string  `json:"origin"`
	Index   int64   `json:"index"`
	Outcome Outcome `json:"outcome"`
	// Findings say why the outcome is not Passed. The one that a Passed verdict can have is "gap".
	Findings []Finding `json:"findings,omitempty"`

	// Checkpoint is set in ScopeWindow, and Rejects in ScopeRejects. They are as the archive
	// holds them, whatever an event claimed.
	Checkpoint *Checkpoint `json:"checkpoint,omitzero"`
	Rejects    *Rejects    `json:"rejects,omitzero"`
	// Anchor is set if the auditor has seen a head on the ledger that covers Index.
	Anchor *Anchor `json:"anchor,omitzero"`
	// Tip is how far the ledger went when the auditor last read it. It is nil if it has read none.
	Tip *Tip `json:"tip,omitzero"`
}

// Scope is what a verdict is about.
type Scope string

// The scopes of a verdict.
const (
	ScopeWindow  Scope = "window"  // one revision of one window
	ScopeRejects Scope = "rejects" // one entry of rejects
	ScopeLog     Scope = "log"     // the log itself, and whether it agrees with a signed head
	// ScopeRegister is the pipeline's register, and who vouches for it. Its verdicts never pass: there is one only
	// for a finding. Their Origin is epochseal/<pipeline>/register.
	ScopeRegister Scope = "register"
)

// Outcome sums up a verdict.
type Outcome string

// The outcomes of a check.
const (
	Passed    Outcome = "passed"
	Failed    Outcome = "failed"
	Unchecked Outcome = "unchecked" // something could not be checked, such as an entry of a newer format
)

// Finding is one thing that does not hold or was not checked.
type Finding struct {
	// Kind is a word from a fixed list, such as "altered", "missing" or "forked".
	Kind string `json:"kind"`
	// Detail is for people, and its wording may change.
	Detail string `json:"detail"`
}
