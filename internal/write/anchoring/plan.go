package anchoring

import (
	"slices"
	"time"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/ledger"
)

// Plan is the state of anchoring one pipeline on one ledger. It represents a log's backlog by a
// head and a cursor, so its size does not grow with the backlog.
type Plan struct {
	policy Policy
	jitter func() float64

	lastConfirmed LastConfirmed // zero until the ledger has been reached
	limits        ledger.Limits
	connected     bool // false after a failure, since the node may have changed or unsubscribed

	logs               []*logState
	headTurn, loadTurn int
	txs                []*transaction // the unconfirmed transactions, in order of creation
	headsWentLast      bool
	lastMined          time.Time // the latest sentAt of a transaction that is in a block
	// pollStarted is when the latest Poll started. What the last one to succeed found was true at polled or later.
	pollStarted, polled time.Time

	running    [kinds]int
	problems   [kinds]error
	refused    error // of the last Scan
	due        [kinds]time.Time
	pollAllDue time.Time
	wake       time.Time
	pacer      pacer
	// Separate backoffs keep failures of the ledger and of the archive from delaying each other.
	ledgerRetry, scanRetry, loadRetry backoff

	notified           map[format.LogID]bool
	requested, scanned int64 // tickets of Rescan
	counts             Counts
	anchored           []ledger.Anchor // what the current call of Finish has confirmed
}

type logState struct {
	Cursor
	Tip
	sent                format.Head // the newest head in any transaction, confirmed or not
	since               time.Time   // when the oldest unconfirmed head was first seen, or zero
	located             bool        // a Load has set maybePublishedBelow
	loaded              int64       // the entries below this index are in batches or confirmed
	maybePublishedBelow int64
	batches             []*transaction // the batches from Filed on, in order
	unsaved             bool
}

func (l *logState) isRegister() bool { return l.Riders != nil }

// items returns what anchors the log's newest head.
func (l *logState) items() (items []ledger.Item) {
	if !l.isRegister() {
		return []ledger.Item{ledger.HeadItem(l.Tip.Head)}
	}
	for _, rider := range l.Riders {
		if rider.Size > l.sent.Size {
			items = append(items, rider.Item)
		}
	}
	return items
}

func (l *logState) confirmed() format.Head {
	if l.Cursor.Head == nil {
		return format.Head{}
	}
	return l.Cursor.Head.Head.Head
}

type txState int

const (
	unsent  txState = iota
	sending         // a Publish or Lookup is running
	unknown         // Publish failed, perhaps after it took effect
	unmined         // accepted by the ledger, but not in a block
	mined           // in a block, with too few confirmations
	done
)

// transaction holds either heads, or one batch of one log's checkpoint items.
type transaction struct {
	Batch
	log    *logState
	heads  []format.SignedHead
	state  txState
	sentAt time.Time
}

// NewPlan returns an empty plan. jitter must return random numbers in [0, 1).
func NewPlan(policy Policy, jitter func() float64) *Plan {
	return &Plan{policy: policy.withDefaults(), jitter: jitter, notified: map[format.LogID]bool{}}
}

// Notify says that a log has a new segment.
func (p *Plan) Notify(log format.LogID) { p.notified[log] = true }

// Rescan asks for a scan of all logs. Status.Scanned reaches ticket once it is done.
func (p *Plan) Rescan(ticket int64) { p.requested = max(p.requested, ticket) }

func (p *Plan) log(id format.LogID) *logState {
	i, found := slices.BinarySearchFunc(p.logs, id, func(l *logState, id format.LogID) int { return l.Log.Compare(id) })
	if !found {
		p.logs = slices.Insert(p.logs, i, &logState{Cursor: Cursor{Log: id}})
	}
	return p.logs[i]
}

// Next returns the tasks to start now, and the time at which to call Next again. That time is zero
// if new work can only come from a task that finishes.
func (p *Plan) Next(now time.Time) (tasks []Task, wake time.Time) {
	p.wake = time.Time{}
	for _, propose := range []func(time.Time) Task{p.scan, p.connect, p.lookUp, p.poll, p.publish, p.load, p.save} {
		for task := propose(now); task != nil; task = propose(now) {
			p.running[task.kind()]++
			tasks = append(tasks, task)
		}
	}
	return tasks, p.wake
}

// reached reports whether now is at or past all of times. If not, it makes Next wake by then.
func (p *Plan) reached(now time.Time, times ...time.Time) bool {
	last := slices.MaxFunc(times, time.Time.Compare)
	if last.After(now) && (p.wake.IsZero() || last.Before(p.wake)) {
		p.wake = last
	}
	return !last.After(now)
}

// mayCall reports whether another call to the ledger may start. A Load counts as a call, because it
// may search the ledger.
func (p *Plan) mayCall(now time.Time) bool {
	calls := p.running[connecting] + p.running[publishing] + p.running[lookingUp] + p.running[polling] + p.running[loading]
	return calls < p.policy.InFlight && p.reached(now, p.ledgerRetry.until)
}

func (p *Plan) scan(now time.Time) Task {
	if p.running[scanning] > 0 || !p.reached(now, p.scanRetry.until) {
		return nil
	}
	all := p.requested > p.scanned || p.reached(now, p.due[scanning])
	if !all && len(p.notified) == 0 {
		return nil
	}
	task := &Scan{Known: map[format.LogID]int64{}, All: all, ticket: p.requested}
	for id := range p.notified {
		task.Known[id] = 0
	}
	for _, l := range p.logs {
		if all || p.notified[l.Log] {
			task.Known[l.Log] = l.Segments
		}
	}
	clear(p.notified)
	return task
}

func (p *Plan) connect(now time.Time) Task {
	// Do not connect before a log exists, so that an empty pipeline writes nothing to the ledger.
	if len(p.logs) == 0 || p.running[connecting] > 0 || p.connected && !p.reached(now, p.due[connecting]) || !p.mayCall(now) {
		return nil
	}
	return &Connect{LastConfirmed: p.lastConfirmed}
}

func (p *Plan) first(state txState) *transaction {
	if i := slices.IndexFunc(p.txs, func(tx *transaction) bool { return tx.state == state }); i >= 0 {
		return p.txs[i]
	}
	return nil
}

func (p *Plan) count(state txState) (n int) {
	for _, tx := range p.txs {
		if tx.state == state {
			n++
		}
	}
	return n
}

func (p *Plan) lookUp(now time.Time) Task {
	tx := p.first(unknown)
	if tx == nil || !p.connected || !p.mayCall(now) {
		return nil
	}
	tx.state = sending
	return &Lookup{Items: tx.Items, tx: tx}
}

func (p *Plan) poll(now time.Time) Task {
	if !p.connected || p.running[polling] > 0 || p.count(unmined)+p.count(mined) == 0 || !p.reached(now, p.due[polling]) || !p.mayCall(now) {
		return nil
	}
	p.pollStarted = now
	task := &Poll{Depth: p.policy.Depth(p.limits), LastConfirmed: p.lastConfirmed, All: !now.Before(p.pollAllDue)}
	task.txs = slices.DeleteFunc(slices.Clone(p.txs), func(tx *transaction) bool { return tx.state != unmined && tx.state != mined })
	slices.SortStableFunc(task.txs, func(a, b *transaction) int { return a.sentAt.Compare(b.sentAt) })
	for _, tx := range task.txs {
		task.TxIDs = append(task.TxIDs, tx.TxID)
	}
	return task
}

// stalledFor returns the longest wait for a block if that exceeds stallAfter, and otherwise 0.
func (p *Plan) stalledFor(now time.Time) (longest time.Duration) {
	for _, tx := range p.txs {
		if waited := now.Sub(tx.sentAt); tx.state == unmined && waited > stallAfter(p.limits) {
			longest = max(longest, waited)
		}
	}
	return longest
}

func (p *Plan) paused(now time.Time) bool {
	waiting := p.count(unmined) + p.count(sending)
	return waiting >= maxUnmined || waiting+p.count(mined) >= maxOpen || p.stalledFor(now) > 0
}

// publish alternates between heads and checkpoint items while both wait, heads first.
func (p *Plan) publish(now time.Time) Task {
	tx, headsWait := p.first(unsent), slices.ContainsFunc(p.logs, (*logState).headWaits)
	outcomeUnknown := p.first(unknown) != nil || p.running[lookingUp] > 0
	oneAtATime := p.limits.BlockTime == 0 && p.running[publishing] > 0
	if !p.connected || tx == nil && !headsWait || outcomeUnknown || oneAtATime || p.paused(now) || !p.reached(now, p.pacer.next) || !p.mayCall(now) {
		return nil
	}
	p.headsWentLast = headsWait && (tx == nil || !p.headsWentLast)
	if p.headsWentLast {
		tx = p.takeHeads()
	}
	tx.state, tx.sentAt = sending, now
	p.pacer.recordSend(now, p.jitter())
	return &Publish{Items: tx.Items, tx: tx}
}

func (l *logState) headWaits() bool { return l.Tip.Head.Compare(l.sent) > 0 }

// takeHeads makes a transaction of the newest unsent heads. It visits the logs round-robin.
func (p *Plan) takeHeads() *transaction {
	tx := &transaction{}
	for i := 0; i < len(p.logs) && len(tx.Items) < p.limits.Items; i++ {
		l := p.logs[p.headTurn%len(p.logs)]
		p.headTurn++
		if items := l.items(); l.headWaits() && (len(tx.Items) == 0 || len(tx.Items)+len(items) <= p.limits.Items) {
			l.sent = l.Tip.Head.Head
			tx.heads, tx.Items = append(tx.heads, l.Tip.Head), append(tx.Items, items...)
		}
	}
	p.txs = append(p.txs, tx)
	return tx
}

// load reads more entries only when at most one transaction is unsent. Entries then pile up in the
// archive, and later transactions are full.
func (p *Plan) load(now time.Time) Task {
	if p.policy.HeadsOnly || !p.connected || p.running[loading] > 0 || p.count(unsent) > 1 || len(p.txs) >= maxOpen {
		return nil
	}
	for i := range p.logs {
		l := p.logs[(p.loadTurn+i)%len(p.logs)]
		to := min(l.Tip.Head.Size, l.loaded+loadEntries(p.limits))
		if l.isRegister() || l.loaded >= to || to > l.Filed+MaxUnconfirmed(p.limits) {
			continue
		}
		if !p.reached(now, p.loadRetry.until) || !p.mayCall(now) {
			return nil
		}
		p.loadTurn += i + 1
		return &Load{Tip: l.Tip, Limits: p.limits, Locate: !l.located, From: l.loaded, To: to, MaybePublishedBelow: l.maybePublishedBelow}
	}
	return nil
}

func (p *Plan) save(now time.Time) Task {
	if p.running[saving] > 0 || !slices.ContainsFunc(p.logs, func(l *logState) bool { return l.unsaved }) || !p.reached(now, p.due[saving]) {
		return nil
	}
	for _, l := range p.logs {
		l.unsaved = false
	}
	return p.Cursors()
}

// Cursors returns the task that would store all cursors now.
func (p *Plan) Cursors() *Save {
	task := &Save{}
	for _, l := range p.logs {
		if l.Cursor.Head != nil && !l.isRegister() {
			task.Ledger, task.Cursors = p.lastConfirmed.Ledger, append(task.Cursors, l.Cursor)
		}
	}
	return task
}
