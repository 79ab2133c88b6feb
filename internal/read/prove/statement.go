package prove

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/forest"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/messages"
)

// StatementRequest says what to state.
type StatementRequest struct {
	Station, Field string
	Period         statement.Period
	Claims         statement.Claims
	WithRecords    bool
	// Prover is nil for a plain statement. With one, the statement hides all figures but its counts, and its sum if RevealSum is set.
	Prover    statement.Prover
	RevealSum bool
	// Keys and Require are those of the verifier whom the statement must satisfy.
	Keys    trust.Keys
	Require attestation.Policy
}

func (r StatementRequest) check() error {
	err := cmp.Or(r.Period.Check(), r.Claims.Check())
	switch {
	case err != nil || r.Prover == nil:
		return err
	case r.WithRecords:
		return fault.Usagef("a zero-knowledge statement hides the records; leave out %s", fault.Flag("with-records"))
	}
	return r.Period.CheckHidden()
}

// Stated is a statement that holds.
type Stated struct {
	*statement.Statement
	// Certificate is what it shows to someone who requires nothing but the key.
	Certificate messages.Certificate
	// Later counts the register's entries after the statement's summary.
	Later int64
}

// Statement makes a statement from the newest summary that meets the request's requirements, and checks it. If a claim
// is false, the error wraps a *FalseClaim.
func Statement(ctx context.Context, c archive.Catalog, request StatementRequest) (Stated, error) {
	if err := request.check(); err != nil {
		return Stated{}, err
	}
	m := &maker{StatementRequest: request, catalog: c, register: c.Register()}
	err := m.chooseSummary(ctx)
	if err != nil {
		return Stated{}, err
	}
	s := &statement.Statement{
		Kind: statement.Kind, Version: statement.Version, Pipeline: c.Pipeline, Station: m.Station, Field: m.Field, Period: m.Period, Claims: m.Claims,
	}
	tree, err := m.openTree(ctx)
	if err != nil {
		return Stated{}, m.explainLoss(ctx, err)
	}
	nodes := &treeReader{Tree: tree, ctx: ctx}
	total := s.Open(nodes, tree.FieldPath, tree.StationPath)
	if nodes.err != nil {
		return Stated{}, m.explainLoss(ctx, nodes.err)
	}
	switch reasons := m.Claims.Refute(m.Period, &total, m.Prover != nil); {
	case reasons != nil && m.Prover != nil:
		err = fault.Evidencef("%w", &FalseClaim{Reasons: reasons, SummaryTime: m.summary.Entry.Time})
	case reasons != nil:
		err = m.explain(ctx, tree, reasons, &total)
	case m.Prover != nil:
		err = s.Hide(m.Prover, m.RevealSum)
	case m.WithRecords && total.Removed > 0:
		err = fault.Usagef("some of the period's records were removed; choose another period, or leave out %s", fault.Flag("with-records"))
	case m.WithRecords && total.Records > 0:
		s.Bundle, err = m.bundle(ctx)
	}
	if err != nil {
		return Stated{}, err
	}
	s.Register = *m.attested.Excerpt
	for i := range s.Register.Steps {
		s.Register.Steps[i].Segment.Logs = nil
	}
	proven, err := s.Check(ctx, m.Keys, m.Prover)
	if err != nil {
		return Stated{}, fault.Evidencef("the archive does not give a statement that holds: %w; run `epochseal verify`", err)
	}
	return Stated{s, proven.Vouched(messages.Trust{}), m.history.Size() - m.summary.Head.Size}, nil
}

type maker struct {
	StatementRequest
	catalog  archive.Catalog
	register archive.Register

	history   register.History
	attesters []attester
	summary   *register.Segment
	attested  Attested
	decisions register.Decisions
}

// maxCandidates bounds the attested summaries that are tried.
const maxCandidates = 100

func (m *maker) chooseSummary(ctx context.Context) (err error) {
	if m.attesters, err = listAttesters(ctx, m.register); err != nil {
		return err
	}
	if m.history, err = m.register.History(ctx); err != nil {
		return err
	}
	var unmet error
	for _, size := range m.candidates() {
		if m.summary, err = summaryFrom(ctx, m.register, size, -1); err != nil {
			return err
		}
		if m.attested, err = attestSummary(ctx, m.register, m.history, m.attesters, m.summary, m.Require.Heads); err != nil {
			return err
		}
		var report finding.Report
		shown, err := m.attested.Excerpt.Check(m.catalog.Pipeline, m.Keys)
		if err != nil {
			return fault.Evidencef("%w", err)
		}
		m.Require.JudgeProof(shown, &report)
		if report.Verdict() == finding.Passed {
			return nil
		}
		unmet = cmp.Or(unmet, error(report.Findings()[0]))
	}
	return fault.Evidencef("no summary meets the requirements: %w%s", unmet,
		fault.CommandOnly("; an auditor cosigns with `epochseal verify --cosign`, and the operator files that with `epochseal attest`"))
}

// candidates returns the sizes of the heads to try, the newest first. Each required auditor must have cosigned the
// very head, while other attesters cover all heads up to their last.
func (m *maker) candidates() []int64 {
	sizes := []int64{m.history.Size()}
	for _, a := range m.attesters {
		if !m.Require.Names(a.Attester) {
			continue
		}
		if a.Kind == attestation.Auditor {
			sizes = append(sizes, a.sizes...)
		} else {
			sizes = append(sizes, a.sizes[len(a.sizes)-1])
		}
	}
	sizes = slices.DeleteFunc(sizes, func(size int64) bool {
		return size != m.history.Size() && slices.ContainsFunc(m.attesters, func(a attester) bool {
			from := a.from(size)
			return a.Kind == attestation.Auditor && m.Require.Names(a.Attester) && (len(from) == 0 || from[0] != size)
		})
	})
	slices.Sort(sizes)
	slices.Reverse(sizes)
	sizes = slices.Compact(sizes)
	return sizes[:min(len(sizes), maxCandidates)]
}

func (m *maker) openTree(ctx context.Context) (*forest.Tree, error) {
	if err := m.register.ReadDecisions(ctx, m.summary, &m.decisions); err != nil {
		return nil, err
	}
	root := m.summary.Entry.Summary.Index
	if root == nil || !m.isIndexed(m.decisions.Index) {
		return nil, m.errNotIndexed(ctx)
	}
	f, err := forest.Open(ctx, m.catalog, m.catalog.Archive, m.history.Start().Profile, &m.decisions)
	if err != nil {
		return nil, err
	}
	tree, err := f.Tree(ctx, *root, m.Station, m.Field)
	if err == nil && tree == nil {
		err = fault.Usagef("station %s has no record in the summary of %s; `epochseal windows` lists the stations", text.Safe(m.Station), m.summary.Entry.Time.Format(time.RFC3339))
	}
	return tree, err
}

// explainLoss tells nodes and payloads that a removal has taken since the summary from those that are damaged.
func (m *maker) explainLoss(ctx context.Context, err error) error {
	if fault.ClassOf(err) != fault.Evidence {
		return err
	}
	if removals, _ := m.register.Removals(ctx); removals.Last() > m.summary.Index() { // Without the register, err stands.
		return fault.Haltf("the newest summary that meets the requirements is from before a removal, and can no longer be opened; try again once the next is written and attested")
	}
	return err
}

func (m *maker) isIndexed(i register.Index) bool {
	return slices.Contains(i.Fields, m.Field) && (m.Prover == nil || slices.Contains(i.ZK, m.Field))
}

func (m *maker) errNotIndexed(ctx context.Context) error {
	now, err := m.register.Decisions(ctx)
	switch {
	case err != nil:
		return err
	case m.isIndexed(now.Index):
		return fault.Haltf("%s was indexed only after the newest summary that meets the requirements; try again once the next is written and attested", text.Safe(m.Field))
	case m.Prover != nil:
		return fault.Usagef("%[1]s is not indexed for zero knowledge; run `epochseal index --zk %[1]s`", text.Safe(m.Field))
	case len(now.Index.Fields) > 0:
		return fault.Usagef("the index has %q, and not %q; add a field with `epochseal index --fields NAME`", now.Index.Fields, m.Field)
	}
	return fault.Usagef("a statement needs the index; turn it on with `epochseal index --fields %s`", text.Safe(m.Field))
}

// treeReader is a stored tree as a statement.Tree. It keeps its first error, and then gives empty nodes.
type treeReader struct {
	*forest.Tree
	ctx context.Context
	err error
}

func (t *treeReader) Node(p index.Place) (n index.Node) {
	if t.err == nil {
		n, t.err = t.Tree.Node(t.ctx, p)
	}
	return n
}

// corrections returns the entries that decide which of the period's values are excluded.
func (m *maker) corrections() []*register.Segment {
	within := func(r index.RecordID) bool { return !r.Time.Before(m.Period.From) && r.Time.Before(m.Period.To) }
	return slices.DeleteFunc(slices.Clone(m.decisions.Corrections), func(s *register.Segment) bool {
		c := s.Entry.Correction
		return c.Station != index.IDOf(m.Station) || !(index.Exclusion{Field: c.Field}).Covers(m.Field) || !slices.ContainsFunc(s.Records, within)
	})
}

// bundle returns the period's windows, and adds the corrections that concern them to the statement's excerpt.
func (m *maker) bundle(ctx context.Context) (string, error) {
	out := boundedText{room: statement.MaxBytes / 2} // JSON escapes some of it.
	selection := Selection{Filter: archive.Filter{Station: m.Station, From: &m.Period.From, To: &m.Period.To}, Attested: new(m.attested)}
	if _, err := Bundle(ctx, &out, m.catalog, selection, nil); err != nil {
		return "", err
	}
	var sizes []int64
	for _, s := range m.corrections() {
		sizes = append(sizes, s.Head.Size)
	}
	if len(sizes) > attestation.MaxCarried {
		return "", fault.Usagef("the period has %d corrections, and a statement with records holds up to %d; choose a shorter period", len(sizes), attestation.MaxCarried)
	}
	var err error
	m.attested, err = attestSummary(ctx, m.register, m.history, m.attesters, m.summary, m.Require.Heads, sizes...)
	return out.text.String(), err
}

type boundedText struct {
	text strings.Builder
	room int
}

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > b.room {
		return 0, fault.Usagef("the period's records take over %d MiB, which is more than a statement holds; choose a shorter period, or leave out %s", b.room>>20, fault.Flag("with-records"))
	}
	return b.text.Write(p)
}
