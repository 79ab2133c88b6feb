package messages

import "time"

// Requirements say who must vouch for the evidence, beside the operator. The zero value requires
// nobody. Each member holds the text of a file. docs/trust.md explains them.
type Requirements struct {
	// Policy is a C2SP tlog-policy, whose quorum of witnesses must have cosigned.
	Policy string
	// TimestampAuthorities are root certificates in PEM form. Each text requires a timestamp under
	// one of its certificates.
	TimestampAuthorities []string
	// Auditors are public keys, each as the text of an auditor.pub. All must have cosigned.
	Auditors []string
	// Heads are heads of the register that were kept from earlier checks. History must extend them.
	Heads []string
}

// Assurance is a way in which someone vouches for evidence.
type Assurance string

// The assurances, from the operator's word to an auditor's.
const (
	Signed      Assurance = "signed"      // by the operator
	Anchored    Assurance = "anchored"    // on MultiChain; the local ledger is the operator's own
	Witnessed   Assurance = "witnessed"   // by a quorum of witnesses
	Timestamped Assurance = "timestamped" // by an RFC 3161 authority
	Audited     Assurance = "audited"     // by an auditor who checked all of it
)

// Trust says what a result rests on. It is empty unless the evidence passed.
type Trust struct {
	// Assurances lists those that cover all that was checked.
	Assurances []Assurance `json:"trust"`
	// AsOf is the oldest time among the vouchers for those. It is from the operator's clock if only the
	// operator vouches, and zero if no time is known.
	AsOf     time.Time `json:"asOf,omitzero"`
	Vouchers []Voucher `json:"vouchers,omitempty"`
}

// Voucher is one party, or one quorum of witnesses, that vouches for the evidence.
type Voucher struct {
	Assurance Assurance `json:"trust"`
	// Names are those of the witnesses, the authority or the auditor.
	Names []string  `json:"names,omitempty"`
	AsOf  time.Time `json:"asOf,omitzero"`
	// Complete is false if some of what was checked is newer than what the voucher has seen.
	Complete bool `json:"complete"`
}
