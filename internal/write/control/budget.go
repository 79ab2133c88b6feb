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

// Use records how many bytes the partition holds, and returns how many it must free. A partition
// may exceed its fair part for as long as the total stays within the limit.
func (s *Share) Use(bytes int64) (excess int64) {
	b := s.budget
	total := b.used.Add(bytes - s.used)
	s.used = bytes
	fair := b.limit / b.holders.Load()
	if total <= b.limit || bytes <= fair {
		return 0
	}
	// Free enough to end a quarter below the fair part, so that cuts are rare.
	return bytes - fair + fair/4
}

// Part returns whole divided by the number of partitions, and at least floor.
func (s *Share) Part(whole, floor int64) int64 { return max(whole/s.budget.holders.Load(), floor) }

// Limit returns the whole budget.
func (s *Share) Limit() int64 { return s.budget.limit }

// Leave gives the share back.
func (s *Share) Leave() {
	s.budget.used.Add(-s.used)
	s.budget.holders.Add(-1)
}
