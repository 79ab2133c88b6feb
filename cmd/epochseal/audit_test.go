package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/testkit"
)

func TestAuditPrintsVerdictsAndResumes(t *testing.T) {
	c := newCLI(t)
	pipeline, err := testkit.StartPipeline(t.Context(), c.dir)
	if err != nil {
		t.Fatal(err)
	}
	defer pipeline.Close()
	seal := func(records ...string) {
		if err := pipeline.Seal(t.Context(), records...); err != nil {
			t.Fatal(err)
		}
	}
	c.exit(2, "audit", "--until-end").says("nothing of pipeline")
	seal(`{"station":"a\u001b","time":"2024-01-01T00:10:00Z"}`, "junk")
	c.ok("audit", "--until-end").says(`passed  "a\x1b" 2024-01-01T00:00:00Z revision 0, 1 record, anchored`, "1 reject", "comes from the operator")

	seal(`{"station":"a\u001b","time":"2024-01-01T00:20:00Z"}`)
	key := c.file("signer.pub", pipeline.PublicKey)
	verdicts := objects[messages.Verdict](c.ok("audit", "--until-end", "--json", "--offline", "--key", key, "--nats", pipeline.NATS))
	if len(verdicts) != 1 || verdicts[0].Checkpoint.Revision != 1 || verdicts[0].Anchor != nil {
		t.Errorf("after an amendment: %+v", verdicts)
	}

	if err := os.RemoveAll(filepath.Join(pipeline.Archive, "weather", "packs")); err != nil {
		t.Fatal(err)
	}
	c.exit(1, "audit", "--until-end", "--audit-group", "second").says("FAILED", "missing")
}
