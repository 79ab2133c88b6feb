package seal

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/source/file"
)

const (
	linesPerReason = 10
	previewRecords = 3
)

// RejectGroup counts the records of a file that were rejected for one reason.
type RejectGroup struct {
	Reason record.Reason `json:"reason"`
	Count  int64         `json:"count"`
	Lines  []int64       `json:"lines"` // the line numbers of the first few
}

// rejectTally groups rejects in the order in which their reasons first appear.
type rejectTally struct {
	groups []RejectGroup
	next   int64 // Offsets below next are already counted. A recovery may read them again.
}

func (t *rejectTally) add(batch *record.Batch) {
	for _, reject := range batch.Rejects {
		if reject.Offset < t.next {
			continue
		}
		i := slices.IndexFunc(t.groups, func(g RejectGroup) bool { return g.Reason == reject.Reason })
		if i < 0 {
			i, t.groups = len(t.groups), append(t.groups, RejectGroup{Reason: reject.Reason})
		}
		t.groups[i].Count++
		if len(t.groups[i].Lines) < linesPerReason {
			t.groups[i].Lines = append(t.groups[i].Lines, reject.Line)
		}
	}
	t.next = max(t.next, batch.Next)
}

// checkFile decodes a file as sealing would, but only counts and previews its records.
func (j *job) checkFile(ctx context.Context, f *file.File, progress func(done, total int64)) (SealedFile, error) {
	report := SealedFile{File: f}
	var rejects rejectTally
	err := j.decodeFile(ctx, f, progress, func(batch *record.Batch) error {
		rejects.add(batch)
		report.Totals.Read += int64(len(batch.Records) + len(batch.Rejects))
		report.Totals.Rejected += int64(len(batch.Rejects))
		for _, r := range batch.Records[:min(len(batch.Records), previewRecords-len(report.Preview))] {
			report.Preview = append(report.Preview, bytes.Clone(canon.WithoutSalt(&j.plan.Profile, batch.Data[r.Start:r.End-1])))
		}
		return nil
	})
	report.Rejects = rejects.groups
	return report, err
}

// decodeFile calls visit with each batch that sealing would make of a file.
func (j *job) decodeFile(ctx context.Context, f *file.File, progress func(done, total int64), visit func(*record.Batch) error) error {
	secret, err := j.workspace.Catalog.SaltSecret(ctx, &j.plan.Profile)
	if err != nil {
		return err
	}
	decoder, err := canon.NewDecoder(j.plan.Profile, secret)
	if err != nil {
		return err
	}
	var batch record.Batch
	return f.EachChunk(ctx, func(chunk *record.Chunk) error {
		for part := range decoder.Batches(j.converter, chunk, 0, &batch) {
			if err := visit(part); err != nil {
				return err
			}
		}
		progress(f.Progress())
		return nil
	})
}

// refuseJunk returns an error if the rejects of densely packed files would take more room than the files
// themselves. No flag lifts that, since a few kilobytes could otherwise fill the archive for good.
func (j *job) refuseJunk(ctx context.Context, dense []*file.File) error {
	const freeBytes, bytesAroundAReject = 1 << 20, 48
	room, counted := int64(freeBytes), map[string]bool{}
	for _, f := range dense {
		if hash := f.Import().SHA256; !counted[hash] {
			room, counted[hash] = room+f.StoredBytes(), true
		}
		var rejects rejectTally
		progress, end := j.observer.Working("Checking " + f.Name)
		err := j.decodeFile(ctx, f, progress, func(batch *record.Batch) error {
			rejects.add(batch)
			for _, reject := range batch.Rejects {
				room -= int64(len(reject.Data) + bytesAroundAReject)
			}
			if room >= 0 {
				return nil
			}
			most := slices.MaxFunc(rejects.groups, func(a, b RejectGroup) int { return cmp.Compare(a.Count, b.Count) })
			return fault.Usagef("%s: nothing was written, because it unpacks to junk whose rejects would take over 1 MiB more than the file itself. Most are %s, from line %d on: %s. "+
				"Unpack the file, take those lines out, and seal the rest; or seal the unpacked file as it is, to keep them as rejects",
				text.Safe(f.Name), most.Reason, most.Lines[0], most.Reason.Explain())
		})
		end()
		if err != nil {
			return err
		}
	}
	return nil
}
