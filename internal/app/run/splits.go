package run

import (
	"hash/maphash"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
)

const (
	splitSlots = 1 << 18
	// maxSplits limits the stations that are named. On a topic without keys, every station is split.
	maxSplits = 10
	// A slot holds the high bits of a station's hash, and below them the number of a log.
	logBits = 20
	logMask = 1<<logBits - 1
)

// splitDetector notices stations that arrive on more than one partition. Its memory is fixed:
// a station displaces any other that shares its slot, which at worst delays a warning.
type splitDetector struct {
	logger *slog.Logger
	seed   maphash.Seed
	slots  []atomic.Uint64
	full   atomic.Bool

	mu    sync.Mutex
	logs  []format.LogID
	split []string
}

func newSplitDetector(logger *slog.Logger) *splitDetector {
	return &splitDetector{logger: logger, seed: maphash.MakeSeed(), slots: make([]atomic.Uint64, splitSlots)}
}

// observer returns the function that must be called with each batch of log.
func (w *splitDetector) observer(log format.LogID) func(*record.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.logs, log) {
		w.logs = append(w.logs, log)
	}
	number := uint64(slices.Index(w.logs, log)) & logMask
	return func(batch *record.Batch) {
		for i := 0; i < len(batch.Windows) && !w.full.Load(); i++ {
			w.see(batch.Windows[i].Station, number)
		}
	}
}

func (w *splitDetector) see(station string, log uint64) {
	hash := maphash.String(w.seed, station)
	slot, mark := &w.slots[hash%splitSlots], hash&^logMask|log
	if slot.Load() == mark {
		return
	}
	if before := slot.Swap(mark); before != mark && before&^logMask == hash&^logMask {
		w.warn(station, before&logMask, log)
	}
}

func (w *splitDetector) warn(station string, first, second uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.split) == maxSplits || slices.Contains(w.split, station) {
		return
	}
	w.split = append(w.split, station)
	w.logger.Warn("a station arrives on two partitions, so its windows are sealed in parts; key each message by its station, and keep a station to one topic",
		"station", station, "first", w.logs[first].String(), "second", w.logs[second].String())
	if len(w.split) == maxSplits {
		w.full.Store(true)
		w.logger.Warn("further stations on two partitions are not named")
	}
}

func (w *splitDetector) stations() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.split)
}
