package archive

// NewSmallSorted returns a Sorted that fills a file after so many bytes, and merges so many files.
func NewSmallSorted(order Order, bytes, runs int) *Sorted {
	return &Sorted{order: order, room: bytes, maxBytes: bytes, maxRuns: runs}
}

// Files returns how many temporary files s has open.
func (s *Sorted) Files() int { return len(s.runs) }
