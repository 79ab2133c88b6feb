package control

import "sync/atomic"

// Budget is the memory that a node's partitions share for open windows and pending rejects.
type Budget struct {
	limit   int64
	used    atomic.Int64
	holders atomic.Int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Share is one partition's use of a Budget.
type Share struct {
	budget *Budget
	used   int64
}

// Join returns a share that uses nothing yet.
func (b *Budget) Join() *Share {
	b.holders.Add(1)
	return &Share{budget: b}
}

// Use records how much the partition holds, and returns how much of that it must let go.
// A partition may exceed its fair part for as long as the others leave room.
func (s *Share) Use(bytes int64) (excess int64) {
	b := s.budget
	total := b.used.Add(bytes - s.used)
	s.used = bytes
	fair := b.limit / b.holders.Load()
	if total <= b.limit || bytes <= fair {
		return 0
	}
	// Going a quarter below keeps cuts rare.
	return bytes - fair + fair/4
}

// Part returns the partition's even part of something that the whole node has, but no less than least.
func (s *Share) Part(whole, least int64) int64 { return max(whole/s.budget.holders.Load(), least) }

// Limit returns the whole budget.
func (s *Share) Limit() int64 { return s.budget.limit }

// Leave gives the share back.
func (s *Share) Leave() {
	s.budget.used.Add(-s.used)
	s.budget.holders.Add(-1)
}
