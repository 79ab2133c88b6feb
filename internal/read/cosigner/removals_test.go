package cosigner

import (
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/index"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/test/archives"
)

// erase removes station b, whose checkpoint is entry 2, with a list that change may falsify.
func (s *scene) erase(change func(*register.Removed)) *scene {
	removed := archives.Erasure("b", archives.Every, s.log)
	change(&removed)
	s.register.Remove(register.Removal{}, removed)
	s.log.Stub(2)
	return s.summarize()
}

func TestAnErasureMustNameWhatTheAuditorHasSeen(t *testing.T) {
	for name, change := range map[string]func(*register.Removed){
		"another station": func(r *register.Removed) { r.Station = index.IDOf("z") },
		"another window":  func(r *register.Removed) { r.Logs[0].Windows[0].Start = archives.Start.AddDate(0, 0, 1) },
		"another offset":  func(r *register.Removed) { r.Logs[0].Windows[0].OffsetEnd++ },
		"an import": func(r *register.Removed) {
			r.Logs[0].Windows, r.Logs[0].Imports = nil, []register.ErasedImport{{Index: 2}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t).seal("b", "11.5").summarize()
			s.cosigns()
			s.erase(change)
			s.config.AcceptRemovals = []int64{s.register.Last().Index() - 1}
			s.refuses(fault.Evidence, "something else than this auditor has seen")
		})
	}
	s := newScene(t).seal("b", "11.5").summarize()
	s.cosigns()
	s.erase(func(*register.Removed) {}).cosigns()
}

func TestARemovalOfWhatWasNotCosignedMustBeAccepted(t *testing.T) {
	s := newScene(t)
	s.cosigns()
	s.seal("b", "11.5").summarize().erase(func(*register.Removed) {})
	s.refuses(fault.Unfinished, "entry 3 of the register removes")
	s.config.AcceptRemovals = []int64{2}
	s.refuses(fault.Unfinished, "entry 3 of the register removes")
	s.config.AcceptRemovals = []int64{3}
	s.cosigns()
	s.config.AcceptRemovals = nil
	s.seal("c", "5").summarize().cosigns()
}
