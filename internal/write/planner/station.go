package planner

// station holds one station's windows that wait for their boundary, as a heap ordered by start. It
// keeps no watermark, so one record with a wrong time does not make later records late.
type station struct {
	name    string
	waiting []*Window
	// routing keeps an empty station in the map while a batch refers to it.
	routing bool
}

func (p *Planner) station(name string) *station {
	s := p.stations[name]
	if s == nil {
		s = &station{name: name}
		p.stations[name] = s
	}
	return s
}

func (p *Planner) dropIfUnused(s *station) {
	if len(s.waiting) == 0 && !s.routing {
		delete(p.stations, s.name)
	}
}

func (s *station) Len() int           { return len(s.waiting) }
func (s *station) Less(i, j int) bool { return s.waiting[i].Start < s.waiting[j].Start }

func (s *station) Swap(i, j int) {
	s.waiting[i], s.waiting[j] = s.waiting[j], s.waiting[i]
	s.waiting[i].heapIndex, s.waiting[j].heapIndex = i, j
}

func (s *station) Push(x any) {
	w := x.(*Window)
	w.heapIndex = len(s.waiting)
	s.waiting = append(s.waiting, w)
}

func (s *station) Pop() any {
	last := len(s.waiting) - 1
	w := s.waiting[last]
	s.waiting[last], s.waiting = nil, s.waiting[:last]
	return w
}
