package messages

import "time"

// Certificate is what a statement proves about one field of one station, from From up to but excluding To.
// docs/statements.md explains it.
type Certificate struct {
	// Origin names the pipeline's register.
	Pipeline string    `json:"pipeline"`
	Origin   string    `json:"origin"`
	Station  string    `json:"station"`
	Field    string    `json:"field"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	// Claims are true of Figures. Anyone can choose them, so compare them with what you need.
	Claims  Claims  `json:"claims"`
	Figures Figures `json:"figures"`
	// Rows divide the period into days or months, if the statement was made so.
	Rows   []Row  `json:"rows,omitempty"`
	Absent Absent `json:"absent"`
	// SummaryTime is when the figures were summed up, by the operator's clock. Nothing sealed later is in them.
	SummaryTime time.Time `json:"summaryTime"`
	// PeriodUnfinished is set if SummaryTime or AsOf is before To. The figures then cover only a part of the period.
	PeriodUnfinished bool `json:"periodUnfinished,omitzero"`
	// WithRecords is set if the statement holds all records of the period, and they give its figures. Only then
	// does it list the Corrections that exclude values.
	WithRecords bool         `json:"withRecords,omitzero"`
	Corrections []Correction `json:"corrections,omitempty"`
	// ZKKey is set for a zero-knowledge statement, to the SHA-256 of its verifying key in hex. Figures then has only the
	// counts, and Sum and Mean if they are revealed.
	ZKKey string `json:"zkKey,omitzero"`
	// Recomputed is set if the check has computed the index anew from the archive.
	Recomputed bool `json:"recomputed,omitzero"`
	Trust
}

// Claims are what a statement asserts. With neither Between nor MaxGapMillis, it only states its figures.
type Claims struct {
	// Between is the least and the greatest value allowed, as exact decimals, or nil.
	Between []string `json:"between,omitempty"`
	// MaxGapMillis is the longest time allowed without a value, or 0.
	MaxGapMillis int64 `json:"maxGapMillis,omitzero"`
	// AllowExcluded says that the claims leave aside the values that corrections exclude.
	AllowExcluded bool `json:"allowExcluded,omitzero"`
}

// Figures sum up a period.
type Figures struct {
	// Records counts the station's distinct records, and Count their values that count and are not excluded.
	Records int64 `json:"records"`
	Count   int64 `json:"count"`
	// These are exact decimals, except that Mean is rounded at six places. They are empty if Count is 0.
	Sum  string `json:"sum,omitzero"`
	Min  string `json:"min,omitzero"`
	Max  string `json:"max,omitzero"`
	Mean string `json:"mean,omitzero"`
	// First and Last are the times of the outermost values, and are zero if there is none.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// LongestGapMillis is the longest time without a value, rounded up. The time before First and after Last counts too,
	// so it is 0 only if it is hidden.
	LongestGapMillis int64 `json:"longestGapMillis,omitzero"`
	// Conflicts counts the values that share their instant with another.
	Conflicts int64 `json:"conflicts"`
	// Excluded counts the values that corrections leave out, and Removed the 15-minute slots whose records were removed.
	Excluded int64 `json:"excluded"`
	Removed  int64 `json:"removed"`
}

// Row is the figures of a part of a period.
type Row struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Figures Figures   `json:"figures"`
}

// Absent lists the ways, beside Figures.Excluded and Figures.Removed, in which a reading can be absent from the figures.
type Absent struct {
	// WithoutValue counts the period's records in which the field is absent, no number, or one of MissingMarkers.
	WithoutValue   int64    `json:"withoutValue"`
	MissingMarkers []string `json:"missingMarkers"`
	// These count over the whole pipeline, since what they stand for may have been of any station and time.
	Gaps     int64 `json:"gaps"`
	Rejects  int64 `json:"rejects"`
	Mappings int64 `json:"mappings"`
	Erasures int64 `json:"erasures"`
	// Predecessor is the pipeline that this one continues, if any. Its records are not in the figures.
	Predecessor string `json:"predecessor,omitzero"`
}

// Correction is an entry of the register that excludes values.
type Correction struct {
	Entry  int64     `json:"entry"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	// Excluded counts the values at hand that it leaves out.
	Excluded int64 `json:"excluded"`
}
