package attestation

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
)

// Links tie a proof's head to an Excerpt. For each step, they have the consistency proof between that
// head and the step's head of the same log, which is empty if the step lacks the log.
//
// A link to the summary alone would not do. Nothing in a register shows that a log's larger head extends
// its smaller one, so a later summary could name a log that was sealed again.
type Links []format.Path

// UnmarshalJSONFrom implements json.UnmarshalerFrom. It refuses null, also in place of a path.
func (l *Links) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if start, err := in.ReadToken(); err != nil || start.Kind() != '[' {
		return errors.New("the links are not a list")
	}
	for *l = (Links{}); in.PeekKind() == '['; {
		if len(*l) == maxSteps {
			return fmt.Errorf("there are more links than the format allows, which is %d", maxSteps)
		}
		var path format.Path
		if err := json.UnmarshalDecode(in, &path); err != nil {
			return err
		}
		*l = append(*l, path)
	}
	if end, err := in.ReadToken(); err != nil || end.Kind() != ']' {
		return errors.New("one of the links is not a path")
	}
	return nil
}

// Covered returns how many entries under head the summary covers. All of the links must hold.
func (s *Shown) Covered(head format.Head, links Links) (int64, error) {
	if len(links) != len(s.Steps) {
		return 0, finding.Newf(finding.Altered, head.Log, "it does not have one link for each step of the register")
	}
	for i, step := range s.Steps {
		switch named := step.Logs.Of(head.Log); {
		case named.Size == 0 && len(links[i]) > 0:
			return 0, finding.Newf(finding.Altered, head.Log, "it has a link to entry %d of the register, which lacks its log", step.Index())
		case named.Size > 0 && !links[i].Links(head, named.Head()):
			return 0, finding.Newf(finding.Altered, head.Log, "its head is not consistent with the one in entry %d of the register", step.Index())
		}
	}
	summed := s.Summary.Logs.Of(head.Log).Size
	if summed == 0 {
		return 0, finding.Newf(finding.Altered, head.Log, "the register's summary lacks its log")
	}
	return min(head.Size, summed), nil
}
