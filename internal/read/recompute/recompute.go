// Package recompute recomputes checkpoints from the source and compares them with a log. That
// shows what no signature can: that nothing was left out or invented before sealing. What it
// recomputes can also take the place of a lost pack.
//
// It holds about 300 bytes for each revision of the log at hand, and the records of the
// windows that were open together.
package recompute

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/source/decode"
	"github.com/epochseal/epochseal/internal/source/file"
	"github.com/epochseal/epochseal/internal/source/kafka"
)

// Options say where the archive and the sources are.
type Options struct {
	Catalog archive.Catalog
	Kafka   kafka.Connection
	// Files are the originals of imports. Topics are expected to be sealed, as are the topics
	// of all logs.
	Files  []*file.File
	Topics []string
	// From is the first offset to compare. Reading goes back to the first record of any
	// window that reaches it.
	From int64
	// Log, if set, is the one topic/partition to compare.
	Log string
	// Restore puts lost packs back into the archive. They are put together in SpoolDir.
	Restore  bool
	SpoolDir string
	// Progress, if set, is told how many offsets of the log at hand are done.
	Progress func(done, total int64)
	Logger   *slog.Logger
}

// Result counts what was compared.
type Result struct {
	// Records counts source records, duplicates and rejects included.
	Records int64 `json:"records"`
	// Revisions counts those that were recomputed and found equal.
	Revisions int64    `json:"revisions"`
	Restored  []string `json:"restoredPacks"`
	// Uncompared counts the sealed records that the source can no longer give.
	Uncompared int64    `json:"uncompared,omitzero"`
	Imports    []Import `json:"imports,omitempty"`
}

// Import says how a file was read, which was the signer's choice.
type Import struct {
	File    string         `json:"file"`
	SHA256  string         `json:"sha256"`
	Reading jsontext.Value `json:"reading"`
	// Description has the reading in words that are safe to print.
	Description []string `json:"-"`
}

type run struct {
	Options
	report   *finding.Report
	removals *register.Removals
	result   Result
	client   *kafka.Client
	imported []*format.Import
	began    time.Time // Open windows are judged overdue by this time.
}

// Verified compares the logs in report with their sources, up to the heads that were verified. It adds
// its findings to report.
func Verified(ctx context.Context, o Options, report *finding.Report) (Result, error) {
	var logs []format.LogID
	heads := map[format.LogID]*format.Head{}
	for _, log := range report.Logs {
		logs, heads[log.ID] = append(logs, log.ID), new(log.Head.Head)
	}
	r := &run{Options: o, report: report}
	if head, none := register.ParseHead(report.RegisterHead); none == nil {
		var err error
		if r.removals, err = o.Catalog.Register().RemovalsUnder(ctx, head.Head); err != nil {
			return Result{}, err
		}
	}
	return r.compareAll(ctx, logs, heads)
}

// Archived compares the archive's logs with their sources, and adds its findings to report. It checks
// no signatures.
func Archived(ctx context.Context, o Options, report *finding.Report) (Result, error) {
	logs, err := o.Catalog.Logs(ctx)
	if err != nil {
		return Result{}, err
	}
	if o.Log != "" {
		at := slices.IndexFunc(logs, func(log format.LogID) bool { return log.String() == o.Log })
		if at < 0 {
			return Result{}, fault.Usagef("--log %q: the pipeline's logs are %v", o.Log, logs)
		}
		logs = logs[at : at+1]
	}
	removals, err := o.Catalog.Register().Removals(ctx)
	if err != nil {
		return Result{}, err
	}
	return (&run{Options: o, report: report, removals: removals}).compareAll(ctx, logs, nil)
}

func (r *run) compareAll(ctx context.Context, logs []format.LogID, heads map[format.LogID]*format.Head) (Result, error) {
	r.began = time.Now()
	defer func() {
		if r.client != nil {
			r.client.Close()
		}
	}()
	for _, log := range logs {
		err := r.compareLog(ctx, log, heads[log])
		if fault.ClassOf(err) == fault.Evidence {
			r.report.Add(finding.Newf(finding.Altered, log, "it cannot be compared with the source: %v", err))
		} else if err != nil {
			return r.result, err
		}
	}
	if r.Log != "" {
		return r.result, nil
	}
	r.checkUnusedFiles(ctx, format.LogID{Pipeline: r.Catalog.Pipeline, Topic: format.FilesTopic})
	return r.result, r.checkPartitions(ctx, logs)
}

func (r *run) compareLog(ctx context.Context, log format.LogID, head *format.Head) error {
	claims, err := readClaims(ctx, r.Catalog.Log(log), head, r.removals)
	if err != nil {
		return err
	}
	c := &comparison{claims: claims, run: r, holding: map[*history]bool{}, open: map[string][]*history{}}
	if c.secret, err = r.Catalog.SaltSecret(ctx, &c.Profile); err != nil {
		return err
	}
	if c.rules, err = window.NewRulesWithSecret(c.Profile, c.secret); err != nil {
		return err
	}
	if c.plan, err = decode.NewPlan(log.Topic, claims.decodings...); err != nil {
		return err
	}
	c.packs = &packs{ctx: ctx, archive: r.Catalog.Archive, payloads: pack.NewReader(r.Catalog.Archive)}
	defer c.packs.close()
	if r.Restore {
		c.packs.restore = func(name string) { r.result.Restored = append(r.result.Restored, name) }
	}
	if err := c.packs.findLost(claims.packs, r.SpoolDir); err != nil {
		return err
	}
	c.selectWork()
	if c.from >= c.end && c.from > c.FirstOffset {
		r.report.Add(finding.Newf(finding.Unsealed, log, "it ends at offset %d, before the %d that was asked for", c.end-1, c.from))
	}
	if log.Topic == format.FilesTopic {
		ranges, err := c.fileRanges(ctx)
		if err != nil {
			return err
		}
		return c.compare(ctx, ranges)
	}
	ranges, reachable, err := c.kafkaRanges(ctx)
	if !reachable {
		return err
	}
	return c.compare(ctx, ranges)
}
