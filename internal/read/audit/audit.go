// Package audit checks a pipeline's entries as they are sealed. Events only say when to look:
// an auditor walks each log in the archive from a cursor, so an event that is lost, repeated
// or forged changes nothing in what is checked. Auditors of one group share their cursors in
// NATS, and take a lease on a log while they work on it.
package audit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/cosigner"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/messages"
)

// DefaultGroup is the group of an auditor that names none.
const DefaultGroup = "audit"

// remembered is how many heads and failures an auditor keeps, so as not to check or report them twice.
const remembered = 4096

var groupName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// Config says what to audit.
type Config struct {
	Catalog archive.Catalog
	Bus     *bus.Bus
	// Ledger is nil for an auditor that works offline.
	Ledger ledger.Reader
	Keys   []string
	// Require is who else must vouch. Its witnesses are asked for their newest heads, unless Offline is set.
	Require attestation.Policy
	Offline bool
	// Cosigner, if set, cosigns the register's summaries, and OnCosigned is told of each one that is published.
	Cosigner   *cosigner.Cosigner
	OnCosigned func(register.Head)
	// OnWithheld, if set, is told why the Cosigner refuses the newest summary, and nil when it does not.
	OnWithheld func(error)
	// OnTrust, if set, is told from time to time who vouches for the archive as it then is.
	OnTrust func(*finding.Report)
	Group   string
	// UntilEnd ends the audit once all that is in the archive has a verdict.
	UntilEnd bool
	// OnFailed, if set, is told how many of a log's entries the group has found not to pass.
	OnFailed func(format.LogID, int)
	Logger   *slog.Logger
}

// Update carries the greatest confirmed head of a log, if one is known.
type Update struct{ Anchor *ledger.Anchor }

// Merge returns the update with the greater head.
func (u Update) Merge(other Update) Update {
	if u.Anchor == nil || other.Anchor != nil && other.Anchor.Head.Compare(u.Anchor.Head.Head) > 0 {
		return other
	}
	return u
}

// Auditor is one member of a group. Hear, ReadLedger, Oversee and the pair of Scan and Step can run
// beside each other.
type Auditor struct {
	Config
	report   func(context.Context, messages.Verdict) error
	overseer overseer
	checker  *verify.Checker
	probes   *probeCache
	consumer *bus.Consumer
	member   []byte

	seenNotes *lru.Cache[string, struct{}]  // signed notes
	reported  *lru.Cache[failure, struct{}] // of whole logs
	ignored   atomic.Int64
	tip       atomic.Pointer[ledger.Tip] // as last read
	rechecks  map[format.LogID]*recheck
	lastTx    string // the newest confirmed transaction that was read
	// seen is the greatest head of each log, in case NATS loses the cursor. It is nil before the first
	// Scan.
	seen map[format.LogID]format.Head
}

// New returns an auditor that passes each verdict to report, before its cursor moves on.
func New(config Config, report func(context.Context, messages.Verdict) error) (*Auditor, error) {
	if config.Group = cmp.Or(config.Group, DefaultGroup); !groupName.MatchString(config.Group) {
		return nil, fault.Usagef("the audit group %.80q is not 1 to 64 letters, digits, - and _", config.Group)
	}
	keys, err := trust.Parse(config.Keys...)
	if err != nil {
		return nil, err
	}
	probes, uncached := newProbeCache(config.Catalog.Archive), config.Catalog
	config.Catalog.Archive = probes
	a := &Auditor{Config: config, probes: probes, report: report, checker: verify.NewChecker(config.Catalog, keys), member: []byte(rand.Text())}
	a.overseer = overseer{register: verify.NewRegister(uncached, keys), began: time.Now(), anchored: map[format.LogID]int64{}}
	a.rechecks = map[format.LogID]*recheck{}
	a.consumer = config.Bus.Consumer(a.reader(), messages.KindSealed, messages.KindRejected)
	// These fail only for a size below 1.
	a.seenNotes, _ = lru.New[string, struct{}](remembered)
	a.reported, _ = lru.New[failure, struct{}](remembered)
	return a, nil
}

// reader names the group's consumer, cursors and leases.
func (a *Auditor) reader() string { return "auditor_" + a.Group }

// Scan returns the logs that the archive has, and those that it once had.
func (a *Auditor) Scan(ctx context.Context) (map[format.LogID]Update, error) {
	a.probes.forget()
	if err := a.readKeys(ctx); err != nil {
		return nil, err
	}
	if a.seen == nil {
		logs, err := a.Bus.CursorLogs(ctx, a.reader())
		if err != nil {
			return nil, err
		}
		a.seen = map[format.LogID]format.Head{}
		for _, log := range logs {
			a.seen[log] = format.Head{}
		}
	}
	logs, err := a.Catalog.Logs(ctx)
	updates := map[format.LogID]Update{}
	for _, log := range slices.AppendSeq(logs, maps.Keys(a.seen)) {
		updates[log] = Update{}
	}
	return updates, err
}

// readKeys learns of the register's handovers. Oversee reports a register that does not hold.
func (a *Auditor) readKeys(ctx context.Context) error {
	return a.checker.WithRegister(func(r *verify.Register) error { return r.Read(ctx) })
}

// place is the group's cursor in a log, together with that log's newest head.
type place struct {
	// stored is the cursor as NATS had it, whether or not it can be trusted.
	stored, cursor bus.Cursor
	newest         format.SignedHead
	anchor         *ledger.Anchor
	recheck        recheck
}

func (p place) unjudgedAnchor() bool { return p.anchor != nil && p.anchor.HeadSize > p.cursor.Anchored }

func (p place) behind() bool {
	return p.cursor.Next < p.newest.Size || p.cursor.Head != p.newest.Note || p.unjudgedAnchor() || p.recheck.pending()
}

// Step gives verdicts on a bounded number of entries. It returns bus.ErrHeld while another
// member works on the log. A log that contradicts a signed head gets no further verdicts.
func (a *Auditor) Step(ctx context.Context, log format.LogID, update Update) (more bool, err error) {
	// Check before taking the lease, so that an idle log costs no writes to NATS.
	at, err := a.locate(ctx, log, update.Anchor)
	if err != nil || !at.behind() {
		return false, err
	}
	key := bus.Key(a.reader(), log)
	lease, err := a.Bus.Acquire(ctx, key, a.member)
	if err != nil {
		return false, err
	}
	defer lease.Release()
	ctx = lease.Context()
	// Another member may have moved the cursor before this one got the lease.
	if now, err := a.Bus.LoadCursor(ctx, key); err != nil || !now.Equal(at.stored) {
		return true, err
	}
	verdicts, err := a.judge(ctx, &at)
	if err == nil {
		err = a.deliver(ctx, verdicts...)
	}
	if err == nil {
		err = a.Bus.SaveCursor(ctx, key, at.cursor)
	}
	if err != nil {
		// The findings about segments that the checker has handed out would be lost otherwise.
		if len(verdicts) > 0 {
			a.checker.Forget(log)
		}
		return true, err
	}
	*a.rechecks[log] = at.recheck
	a.showFailed(log, at.cursor)
	return at.behind(), nil
}

// locate checks that the log's newest head extends all earlier ones that are known. If it does not, or
// the log is absent, the result has nothing left to do.
func (a *Auditor) locate(ctx context.Context, log format.LogID, anchor *ledger.Anchor) (place, error) {
	cursor, err := a.Bus.LoadCursor(ctx, bus.Key(a.reader(), log))
	if err != nil {
		return place{}, err
	}
	a.showFailed(log, cursor)
	if err := a.recall(ctx, log, cursor); err != nil {
		return place{}, err
	}
	stored := cursor
	var earlier []format.Head
	if head, err := a.checker.Keys().UpToHandover().Open(cursor.Head); err == nil && head.Log == log && cursor.Next <= head.Size {
		earlier = append(earlier, head.Head)
	} else {
		cursor = bus.Cursor{}
	}
	if head := a.seen[log]; head.Size > 0 {
		earlier = append(earlier, head)
	}
	if anchor != nil {
		earlier = append(earlier, anchor.Head.Head)
	}
	newest, holds, err := a.newest(ctx, log, earlier...)
	if !holds {
		return place{}, err
	}
	if a.seen != nil {
		a.seen[log] = newest.Head
	}
	return place{stored, cursor, newest, anchor, *a.rechecks[log]}, nil
}

// failure identifies a finding about a whole log, so that it is reported only once.
type failure struct {
	log   format.LogID
	kind  finding.Kind
	index int64
}

// newest calls Checker.Newest. It delivers a verdict for each new finding, instead of returning an
// error.
func (a *Auditor) newest(ctx context.Context, log format.LogID, earlier ...format.Head) (_ format.SignedHead, holds bool, _ error) {
	newest, err := a.checker.Newest(ctx, log, earlier...)
	if errors.Is(err, verify.ErrNoEntry) {
		return newest, false, nil
	}
	f, found := errors.AsType[finding.Finding](err)
	if !found {
		return newest, err == nil, err
	}
	index := max(newest.Size-1, 0)
	for _, head := range earlier {
		index = max(index, head.Size-1)
	}
	if what := (failure{log, f.Kind, index}); !a.reported.Contains(what) {
		if err := a.deliver(ctx, withFinding(a.verdict(log, index), f)); err != nil {
			return newest, false, err
		}
		a.reported.Add(what, struct{}{})
	}
	return newest, false, nil
}
