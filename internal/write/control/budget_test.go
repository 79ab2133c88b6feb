package control

import "testing"

func TestPartsShrinkAsPartitionsJoinAndGrowAsTheyLeave(t *testing.T) {
	budget := NewBudget(1 << 20)
	share := budget.Join()
	var others []*Share
	for _, want := range []int64{16, 8, 5, 4, 3, 3, 3} {
		if got := share.Part(16, 3); got != want {
			t.Errorf("beside %d others, the part is %d, not %d", len(others), got, want)
		}
		others = append(others, budget.Join())
	}
	for _, other := range others {
		other.Leave()
	}
	if got := share.Part(16, 3); got != 16 {
		t.Errorf("alone again, the part is %d", got)
	}
}
