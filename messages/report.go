package messages

// Report is the result of checking an archive or a bundle. docs/audit.md explains its figures.
type Report struct {
	// Outcome is Failed if any evidence does not hold. Otherwise it is Unchecked if anything
	// could not be checked, and else Passed.
	Outcome  Outcome `json:"outcome"`
	Pipeline string  `json:"pipeline"`
	// Ledger is the kind of ledger that was read: "multichain", "local" or "none".
	Ledger string `json:"ledger"`
	// Tip is how far the ledger went. It is nil if none was read.
	Tip *Tip `json:"tip,omitzero"`

	// These count what was looked at. Records and Conflicts are those of the latest revisions,
	// and Anchored is the number of revisions that a confirmed head covers.
	Windows   int64 `json:"windows"`
	Revisions int64 `json:"revisions"`
	Records   int64 `json:"records"`
	Conflicts int64 `json:"conflicts"`
	Rejects   int64 `json:"rejects"`
	Anchored  int64 `json:"anchored"`
	// Expired and Erased count the windows that the register has removed. The counts above leave them out.
	Expired int64 `json:"expired,omitzero"`
	Erased  int64 `json:"erased,omitzero"`

	// Trust says who vouches for all of that.
	Trust
	// RegisterHead is the register's newest head, to keep for Requirements.Heads. It is empty unless an
	// archive that has a register passed.
	RegisterHead string `json:"registerHead,omitempty"`

	// Findings has the worst first. Omitted counts those that did not fit.
	Findings []ReportFinding `json:"findings"`
	Omitted  int64           `json:"omitted"`
}

// ReportFinding is a Finding with its weight and its place.
type ReportFinding struct {
	Finding
	// Severity is "failure", "unchecked" or "notice". A report that has only notices passes.
	Severity string `json:"severity"`
	// Origin names the log, and Object a file of the archive. Station and WindowStart name a
	// window. Each is empty where it does not apply.
	Origin      string `json:"origin,omitempty"`
	Object      string `json:"object,omitempty"`
	Station     string `json:"station,omitempty"`
	WindowStart string `json:"windowStart,omitempty"`
	// Index is the entry's place in its log, or nil.
	Index *int64 `json:"index,omitzero"`
}
