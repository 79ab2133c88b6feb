package statement

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/messages"
)

// when writes a time for people, at its own offset from UTC.
func when(t time.Time) string {
	layout := "2006-01-02 15:04"
	if t.Second() != 0 || t.Nanosecond() != 0 {
		layout += ":05.999999999"
	}
	if _, offset := t.Zone(); offset != 0 {
		return t.Format(layout + " -07:00")
	}
	return t.Format(layout) + " UTC"
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_.:/@+-]+$`)

// name writes a station's or a field's name so that it reads neither as a part of the sentence nor as another name.
func name(s string) string {
	switch quoted, spelled := strconv.Quote(s), strconv.QuoteToASCII(s); {
	case plainName.MatchString(s):
		return s
	case quoted != spelled:
		return quoted + " (spelled " + spelled + ")"
	default:
		return quoted
	}
}

// shownBounds returns the period's bounds at their own offsets, unless no clock has such offsets. They could then make it
// look days longer than it is.
func (p Period) shownBounds() []time.Time {
	const hour = 3600
	bounds, least, most := p.bounds(), math.MaxInt, math.MinInt
	for _, t := range bounds {
		_, offset := t.Zone()
		least, most = min(least, offset), max(most, offset)
	}
	for i := 0; i < len(bounds) && (least < -12*hour || most > 14*hour || most-least > 2*hour); i++ {
		bounds[i] = bounds[i].UTC()
	}
	return bounds
}

// knownBy returns the time after which nothing was sealed that is in the figures. The summary's is the operator's word,
// so an attester's counts if it is earlier.
func knownBy(c *messages.Certificate) time.Time {
	if !c.AsOf.IsZero() && c.AsOf.Before(c.SummaryTime) {
		return c.AsOf
	}
	return c.SummaryTime
}

// Sentence says what the statement has shown, with all that a reader must not miss.
func (s *Statement) Sentence(c messages.Certificate) string {
	subject, bounds := fmt.Sprintf("%s of station %s", name(s.Field), name(s.Station)), s.shownBounds()
	period := fmt.Sprintf("from %s up to %s", when(bounds[0]), when(bounds[len(bounds)-1]))
	if c.Figures.Excluded > 0 {
		period += ", apart from " + text.Count(c.Figures.Excluded, "value") + " that corrections exclude"
	}
	if c.PeriodUnfinished {
		period += ", as far as was known at " + when(knownBy(&c).Truncate(time.Second)) + ", when THE PERIOD HAD NOT YET ENDED"
	}
	if !s.Claims.Any() {
		return fmt.Sprintf("These are the figures for %s %s.", subject, period)
	}
	var claims []string
	if between := s.Claims.Between; between != nil {
		claims = append(claims, fmt.Sprintf("stayed between %s and %s", between[0], between[1]))
	}
	if s.Claims.MaxGapMillis > 0 {
		claims = append(claims, fmt.Sprintf("had no gap over %s", index.GapOfMillis(s.Claims.MaxGapMillis)))
	}
	return fmt.Sprintf("The %s %s %s.", subject, strings.Join(claims, " and "), period)
}

// Section is one part of a certificate for people. Each line is safe for a terminal.
type Section struct {
	Title string   `json:"title"`
	Lines []string `json:"lines"`
}

// Sections words what a statement has shown, apart from its Sentence and its rows.
func Sections(c messages.Certificate) []Section {
	return []Section{{"Figures", describeFigures(c)}, {"What could be absent", describeAbsent(c)}, {"What this rests on", describeBasis(c)}}
}

func describeFigures(c messages.Certificate) []string {
	f := c.Figures
	lines := []string{fmt.Sprintf("%s in %s", text.Count(f.Count, "value"), text.Count(f.Records, "record"))}
	switch {
	case c.ZKKey != "" && f.Sum != "":
		lines = append(lines, fmt.Sprintf("Sum %s, mean %s", f.Sum, f.Mean), "The other figures are hidden")
	case c.ZKKey != "":
		lines = append(lines, "The values and their times are hidden")
	case f.Count > 0:
		lines = append(lines, fmt.Sprintf("Minimum %s, maximum %s, mean %s, sum %s", f.Min, f.Max, f.Mean, f.Sum),
			fmt.Sprintf("First at %s, last at %s", when(f.First), when(f.Last)))
	}
	if c.ZKKey == "" {
		lines = append(lines, fmt.Sprintf("Longest gap %s", index.GapOfMillis(f.LongestGapMillis)))
	}
	if f.Conflicts > 0 {
		lines = append(lines, fmt.Sprintf("%d values share their instant with another, and all of them count", f.Conflicts))
	}
	if c.WithRecords {
		lines = append(lines, "The statement holds all of these records, and they give these figures")
	}
	return lines
}

func describeAbsent(c messages.Certificate) []string {
	a, markers := c.Absent, "none"
	if len(a.MissingMarkers) > 0 {
		markers = text.Safe(strings.Join(a.MissingMarkers, ", "))
	}
	lines := []string{fmt.Sprintf("Values that corrections exclude: %d", c.Figures.Excluded)}
	for _, correction := range c.Corrections {
		lines = append(lines, fmt.Sprintf("Of those, %d by entry %d, which the operator ascribes to %s: %s", correction.Excluded, correction.Entry, text.Safe(correction.By), text.Safe(correction.Reason)))
	}
	lines = append(lines, fmt.Sprintf("Records in which the field is absent, no plain number, or a marker of a missing value (%s): %d", markers, a.WithoutValue))
	if c.Figures.Removed > 0 {
		lines = append(lines, fmt.Sprintf("Slots of 15 minutes whose records were removed: %d", c.Figures.Removed))
	}
	lines = append(lines, fmt.Sprintf("In all of pipeline %s: %s in the source, %s, %s, %s", c.Pipeline,
		text.Count(a.Gaps, "gap"), text.Count(a.Rejects, "rejected record"), text.Count(a.Mappings, "mapping"), text.Count(a.Erasures, "erasure")))
	if a.Predecessor != "" {
		lines = append(lines, fmt.Sprintf("Records of pipeline %s, which this one continues", a.Predecessor))
	}
	return append(lines, "Records that were sealed after "+when(knownBy(&c).Truncate(time.Second)),
		"Records that were held back before sealing, which only a comparison with the source can show")
}

func describeBasis(c messages.Certificate) (lines []string) {
	has := func(a messages.Assurance) bool { return slices.Contains(c.Assurances, a) }
	switch {
	case has(messages.Audited):
		lines = append(lines, "Audited: an auditor has found that these figures follow from the sealed records")
	case c.Recomputed:
		lines = append(lines, "Recomputed: this check has found that these figures follow from the archive's records")
	default:
		lines = append(lines, "Signed: these figures are the operator's word, which a full audit can disprove")
	}
	if c.ZKKey != "" {
		lines = append(lines, fmt.Sprintf("Proven in zero knowledge: whoever made the verifying key %.16s could forge this proof, and nobody else", c.ZKKey))
	}
	if has(messages.Witnessed) {
		lines = append(lines, "Witnessed: this is the only history that the witnesses had seen by their time")
	}
	if has(messages.Anchored) {
		lines = append(lines, "Anchored: the chain has held this history since its block's time")
	}
	if has(messages.Timestamped) {
		lines = append(lines, "Timestamped: these figures were fixed by the authority's time")
	}
	return lines
}

// Table returns the rows for people, below a row of headings, or nil if there are none.
func (s *Statement) Table(c messages.Certificate) [][]string {
	if len(c.Rows) == 0 {
		return nil
	}
	table, bounds := [][]string{{"From", "Values", "Minimum", "Maximum", "Mean", "Sum", "Longest gap", "Excluded"}}, s.shownBounds()
	for i, row := range c.Rows {
		table = append(table, describeRow(bounds[i], row.Figures))
	}
	return table
}

func describeRow(from time.Time, f messages.Figures) []string {
	return []string{
		when(from), fmt.Sprint(f.Count), cmp.Or(f.Min, "-"), cmp.Or(f.Max, "-"), cmp.Or(f.Mean, "-"), cmp.Or(f.Sum, "-"),
		index.GapOfMillis(f.LongestGapMillis).String(), fmt.Sprint(f.Excluded),
	}
}

// Describe returns the certificate of a statement that has passed, as text for a terminal.
func (s *Statement) Describe(c messages.Certificate) string {
	var out strings.Builder
	fmt.Fprintf(&out, "PASSED: %s\n", s.Sentence(c))
	for i, section := range Sections(c) {
		fmt.Fprintf(&out, "%s:\n  %s\n", section.Title, strings.Join(section.Lines, "\n  "))
		if i == 0 {
			columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
			for _, row := range s.Table(c) {
				fmt.Fprintf(columns, "  %s\n", strings.Join(row, "\t"))
			}
			_ = columns.Flush() // A strings.Builder takes any write.
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}
