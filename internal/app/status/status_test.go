package status

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
)

func exampleStatus() Status {
	now, totals := time.Date(2024, 1, 1, 6, 0, 0, 0, time.UTC), control.Totals{Read: 40, Accepted: 24, Duplicates: 2, Rejected: 1, Windows: 2}
	return Status{
		Version: Version, Pipeline: "weather", Time: now,
		Node: &Node{Instance: "one", PID: 4242, Started: now.Add(-time.Hour), Brokers: []string{"kafka1:9092"}, Group: "epochseal-weather",
			Topics: []string{"weather"}, Phase: Sealing, Totals: totals, SplitStations: []string{"433"}},
		Partitions: []Partition{
			{Topic: "weather", Owner: "one", Entries: 4, Settled: 27, ReadTo: 40, Unanchored: new(int64(1)), Problem: "the archive is away",
				Live: &Live{Phase: control.Recovering, Lag: 3, Open: control.OpenWindows{Filling: 1, Ripe: 1, Amendments: 1, Bytes: 2048},
					PendingRejects: 1, Recoveries: 1, Totals: totals}},
			{Topic: "weather", Partition: 1, Entries: 3, Settled: 9, ReadTo: 9, Logged: &Logged{Revisions: 1, Gaps: 1}},
		},
		Anchoring: AnchoringStatus{Unanchored: new(int64(1)), Since: now.Add(-time.Minute), Unfiled: 1, Problem: "the chain is stalled"},
		Register: Register{Origin: "example.org/weather", Key: "example.org/weather+00000000+AQ==", Entries: 3, Time: now, Attesters: []Attester{{
			Kind: attestation.Witness, ID: "0a1b", Name: "north", Attested: 2, Time: now.Add(-time.Hour), Behind: 1, Since: now, Asked: true, Problem: "it is away",
		}}},
	}
}

func TestStatusFileIsLiveOnlyWhileItsProcessIs(t *testing.T) {
	o, want := workspace.Options{Dir: t.TempDir()}, exampleStatus()
	expect := func(want Status) {
		t.Helper()
		got, err := readStatusFile(o)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
	}
	expect(Status{})
	file := NewFile(o)
	if err := file.Publish(want); err != nil {
		t.Fatal(err)
	}
	expect(want)
	content, err := os.ReadFile(o.Path(statusFileName))
	if err != nil {
		t.Fatal(err)
	}
	testenv.Golden(t, "testdata/status-v1.json", content)

	if err := file.Publish(Status{Version: Version + 1}); err != nil {
		t.Fatal(err)
	}
	if _, err := readStatusFile(o); !fault.Permanent(err) {
		t.Errorf("a newer version gives %v", err)
	}

	if err := errors.Join(file.Publish(want), file.Close()); err != nil {
		t.Fatal(err)
	}
	want.Node = nil
	expect(want)
	if err := os.WriteFile(o.Path(statusFileName), content[:20], 0o644); err != nil {
		t.Fatal(err)
	}
	expect(Status{}) // as after a power cut
}
