// Package demo shows a statement that holds, one that is refused and one that is forged. It then
// runs a whole pipeline on embedded servers. It sends readings through Kafka, seals,
// anchors and audits them, has the auditor cosign, and then shows that a forged reading and a rewritten
// history are detected.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"

	"github.com/epochseal/epochseal/actors"
	"github.com/epochseal/epochseal/internal/app/produce"
	"github.com/epochseal/epochseal/internal/app/run"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/bus"
	"github.com/epochseal/epochseal/internal/bus/embedded"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/ledger/local"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/control"
	"github.com/epochseal/epochseal/messages"
)

// maxListed limits the lines in each printed list, since files can have many thousand windows.
const maxListed = 14

// Options configure Run.
type Options struct {
	// Dir is an empty folder, which becomes the demo's data folder.
	Dir string
	// Files are the readings. Without any they are generated.
	Files    []*file.File
	Settings profile.Settings
	// Say is called with each line of output, and the name of the step that it belongs to.
	Say    func(step, line string)
	Logger *slog.Logger
}

type demo struct {
	Options
	workspace workspace.Options
	step      string
	sent      delivery
	nats      *embedded.Server
	readings  []reading
	auditor   keyfile.Auditor
}

type step struct {
	name string
	run  func(context.Context) error
}

// Run runs the demo. It fails if a step does not have the expected outcome.
func Run(ctx context.Context, o Options) (err error) {
	d := &demo{Options: o, workspace: workspace.Options{Dir: o.Dir}}
	if d.nats, err = embedded.Serve(d.workspace.Path("nats"), bus.AnyPort, o.Logger); err != nil {
		return err
	}
	defer d.nats.Close()
	steps := []step{
		{"Produce", d.produce}, {"Seal", d.seal}, {"Anchor", d.showAnchors}, {"Audit", d.audit},
		{"Cosign", d.storeCosignature}, {"Verify", d.verify}, {"Tamper", d.tamper}, {"Rewrite", d.rewrite},
	}
	if f := (&fridge{demo: d}); len(o.Files) == 0 {
		steps = append([]step{{"State", f.state}, {"Refuse", f.refuse}, {"Forge", f.forge}}, steps...)
	}
	for _, step := range steps {
		d.step = step.name
		if err := errors.Join(step.run(ctx), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) sayf(format string, args ...any) { d.Say(d.step, fmt.Sprintf(format, args...)) }

func (d *demo) produce(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, 2))
	lines, whole, err := readFiles(ctx, d.Files)
	if err != nil {
		return err
	}
	if len(d.Files) == 0 {
		lines = generate(random)
		d.sayf("Now for what lies beneath. Generated readings for Berlin-Tempelhof and Berlin-Brandenburg. They are made up, not measured.")
	} else if !whole {
		d.sayf("The demo takes only the start of large files; `epochseal seal` takes all.")
	}
	readings, settings, err := assignWindows(lines, d.Settings)
	if err != nil {
		return err
	}
	if rejected := len(lines) - len(readings); rejected > 0 {
		d.sayf("Left out %s, which `epochseal seal` would keep.", text.Count(rejected, "reject"))
	}
	d.Settings, d.readings, d.sent = settings, readings, disorder(readings, random)
	if err = d.send(ctx, d.workspace, d.sent); err == nil {
		d.sayf("Sent %s to the embedded Kafka broker: shuffled, with %s, and one of them late.",
			text.Count(len(readings), "reading"), text.Count(d.sent.duplicates, "duplicate"))
	}
	return err
}

func (d *demo) send(ctx context.Context, to workspace.Options, readings delivery) error {
	_, err := produce.Files(ctx, produce.Options{
		Workspace: to, Logger: d.Logger, Arguments: file.Arguments{Paths: []string{"-"}, Stdin: readings.ndjson()},
		Reading: file.Options{Given: profile.Settings{StationField: d.Settings.StationField, TimeField: d.Settings.TimeField}},
	})
	return err
}

func (d *demo) seal(ctx context.Context) error {
	var mu sync.Mutex
	var count int64
	o := d.runOptions()
	o.OnCommit = func(commit control.Commit) {
		mu.Lock()
		defer mu.Unlock()
		for _, entry := range commit.Entries {
			if w := entry.Window; w != nil {
				if count++; count <= maxListed || w.Key == d.sent.late && w.Revision > 0 {
					d.sayf("%s", describe(w))
				}
			}
		}
	}
	if _, err := run.Run(ctx, o); err != nil {
		return err
	}
	d.sayf("Committed %s in all.", text.Count(count, "checkpoint"))
	return nil
}

func (d *demo) runOptions() run.Options {
	o := run.Options{Workspace: d.workspace, Settings: d.Settings, UntilEnd: true}
	o.Node.Logger, o.Cluster.NATS = d.Logger, d.nats.Options()
	return o
}

func describe(w *format.Window) string {
	line := fmt.Sprintf("%-18s  %s  %-10s  root %x…", text.Safe(w.Station), w.Start, text.Count(w.Records, "record"), w.Root[:6])
	if w.Revision > 0 {
		line += fmt.Sprintf("  revision %d, with the late reading", w.Revision)
	}
	return line
}

func (d *demo) showAnchors(ctx context.Context) error {
	w, err := workspace.Open(ctx, d.workspace)
	if err != nil {
		return err
	}
	heads, err := w.ReadHeads(ctx)
	if err != nil {
		return err
	}
	for _, log := range heads.Logs() {
		anchor := heads.Newest(log)
		d.sayf("Log %s: the signed head over %s is in transaction %.12s…", log, text.Count(anchor.HeadSize, "entry"), anchor.TxID)
	}
	d.sayf("This ledger is a file that the operator can rewrite, so it gives no independent trust. The auditor will.")
	return nil
}

func (d *demo) audit(ctx context.Context) error {
	public, err := keyfile.LoadPublic(d.publicKeyFile())
	if err != nil {
		return err
	}
	if d.auditor, err = keyfile.GenerateAuditor(d.auditorKeyFile(), "demo-auditor"); err != nil {
		return err
	}
	d.sayf("An auditor follows the events on NATS, and checks each window against the archive itself:")
	var count int64
	for verdict, err := range actors.Audit(ctx, actors.AuditConfig{
		NATS: d.nats.URL(), Archive: d.workspace.ArchiveLocation(), Ledger: d.workspace.Path("ledger"),
		PublicKeys: public, CosignKey: d.auditorKeyFile(), UntilEnd: true, Logger: d.Logger,
	}) {
		if err != nil {
			return err
		}
		if verdict.Outcome != messages.Passed {
			return fault.Evidencef("the auditor's verdict on entry %d of %s is %s: %v", verdict.Index, verdict.Origin, verdict.Outcome, verdict.Findings)
		}
		if c := verdict.Checkpoint; c != nil {
			if count++; count <= maxListed {
				d.sayf("%s  %-18s  %s  revision %d", verdict.Outcome, text.Safe(c.Station), record.MillisOf(c.WindowStart), c.Revision)
			}
		}
	}
	if count > maxListed {
		d.sayf("… and %s", text.Count(count-maxListed, "more verdict"))
	}
	return nil
}

func (d *demo) publicKeyFile() string { return keyfile.PublicPath(d.workspace.SigningKeyPath()) }

func (d *demo) auditorKeyFile() string { return d.workspace.Path("auditor", "auditor.key") }

// storeCosignature runs the pipeline once more. One that kept running would store the cosignature at once.
func (d *demo) storeCosignature(ctx context.Context) error {
	if _, err := run.Run(ctx, d.runOptions()); err != nil {
		return err
	}
	d.sayf("All passed, so the auditor cosigned the register's head, which sums up every log. The pipeline has taken that from NATS and stored it.")
	return nil
}

// check verifies the pipeline in a workspace, and requires the auditor's cosignature if audited is set.
func (d *demo) check(ctx context.Context, in workspace.Options, audited bool) (*finding.Report, error) {
	var required messages.Requirements
	if audited {
		required.Auditors = []string{d.auditor.Public}
	}
	policy, err := attestation.ParsePolicy(required)
	if err != nil {
		return nil, err
	}
	w, err := workspace.Open(ctx, in)
	if err != nil {
		return nil, err
	}
	public, err := keyfile.LoadPublic(d.publicKeyFile())
	if err != nil {
		return nil, err
	}
	report, err := verify.Run(ctx, verify.Options{Catalog: w.Catalog, Ledger: local.Open(w.Options.Path("ledger")), Keys: public, Pinned: true, Require: policy, RequireAnchored: true})
	if err != nil {
		return nil, err
	}
	for _, finding := range report.Findings() {
		d.sayf("%s", finding)
	}
	d.sayf("%s", report.Summary())
	d.sayf("%s", report.Summary().TrustSentence())
	return report, nil
}

func (d *demo) verify(ctx context.Context) error {
	report, err := d.check(ctx, d.workspace, true)
	if err != nil {
		return err
	}
	return report.Err()
}
