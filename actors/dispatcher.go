package actors

import (
	"runtime"
	"slices"
	"sync"
)

// dispatcher runs the mailboxes of one partition actor and its windows on a few goroutines.
// Proto.Actor's default dispatcher starts a goroutine each time a mailbox wakes, and growing that
// goroutine's stack costs more than sealing a small window.
//
// The queue holds each mailbox at most once. Actors must not block in Receive.
type dispatcher struct {
	mu      sync.Mutex
	queue   []func()
	next    int
	workers int
	held    bool
}

// Throughput implements actor.Dispatcher.
func (*dispatcher) Throughput() int { return 1 << 16 }

// Schedule implements actor.Dispatcher.
func (d *dispatcher) Schedule(mailbox func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = append(d.queue, mailbox)
	d.startWorkers()
}

// setHeld pauses or resumes the workers. The partition actor pauses them while it sends a round, so
// that each window wakes once per round, and no worker exits on a briefly empty queue.
func (d *dispatcher) setHeld(held bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held = held
	d.startWorkers()
}

func (d *dispatcher) startWorkers() {
	for !d.held && d.workers < min(len(d.queue)-d.next, processors) {
		d.workers++
		go d.work()
	}
}

var processors = runtime.GOMAXPROCS(0)

// maxRun is how many mailboxes a worker takes at once. Neighbors in the queue copy neighboring
// records of a batch, which one core's cache then serves.
const maxRun = 64

func (d *dispatcher) work() {
	var room [maxRun]func()
	for run := d.take(room[:]); len(run) > 0; run = d.take(room[:]) {
		for _, mailbox := range run {
			mailbox()
		}
	}
}

// take moves the next mailboxes into room, and returns them. It leaves most of a short queue to
// the other workers. If it returns none, the worker must end.
func (d *dispatcher) take(room []func()) []func() {
	d.mu.Lock()
	defer d.mu.Unlock()
	waiting := d.queue[d.next:]
	if d.held || len(waiting) == 0 {
		d.workers--
		return nil
	}
	taken := copy(room, waiting[:1+len(waiting)/(4*processors)])
	clear(waiting[:taken])
	if d.next += taken; d.next > len(d.queue)/2 {
		d.queue, d.next = slices.Delete(d.queue, 0, d.next), 0
	}
	return room[:taken]
}
