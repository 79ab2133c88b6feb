package register

import (
	"errors"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// Step is a segment in an excerpt of a register.
type Step struct {
	Segment Stored `json:"segment"`
	// Path proves that the segment's head extends that of the step before. It is empty in the first step.
	Path format.Path `json:"path"`
}

// Follow checks an excerpt, which must have the start and every handover up to its last step. It returns
// the segments of the steps. Either all or none of them must have their lists of logs, as withLogs says.
func (h *History) Follow(steps []Step, withLogs bool) (segments []*Segment, _ error) {
	for i, step := range steps {
		s, err := step.Segment.open(withLogs)
		if err == nil && i == 0 && len(step.Path) > 0 {
			err = errors.New("the first step has a path")
		}
		if err != nil {
			kind := finding.Altered
			if errors.Is(err, format.ErrVersion) {
				kind = finding.NotChecked
			}
			return nil, finding.Newf(kind, format.LogID{}, "step %d of the register: %v", i, err)
		}
		if err := h.Skip(s, step.Path); err != nil {
			return nil, err
		}
		segments = append(segments, s)
	}
	return segments, nil
}
