// Package cosigner decides whether an auditor may cosign a register's head, and remembers in a durable
// file what it has cosigned and seen. It checks the archive itself, and relies on no cursor that others
// can write.
package cosigner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/jonboulle/clockwork"
	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/format/register"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/verify"
)

// DefaultMaxLag is how long a head may stay out of the summaries before an auditor stops cosigning them.
const DefaultMaxLag = 30 * time.Minute

// maxClockAhead is how far the operator's clock may be ahead of the auditor's.
const maxClockAhead = 5 * time.Minute

// ErrNotYet means that the register's newest head is not one to cosign, and that a later one may be.
var ErrNotYet = errors.New("nothing was cosigned")

// Config says whose key cosigns what.
type Config struct {
	Catalog archive.Catalog
	// Pinned are the operator's keys, as the auditor has them from elsewhere than the archive.
	Pinned  trust.Keys
	KeyPath string
	// Guessed is set if the auditor has not named the pipeline, and it is merely the one that the archive has.
	Guessed bool
	MaxLag  time.Duration
	// AcceptRemovals are the places in the register of removals whose data the auditor need not have checked.
	AcceptRemovals []int64
	// Clock may be nil.
	Clock clockwork.Clock
}

// Cosigner is one auditor's key for one pipeline. Fail can be called beside Cosign.
type Cosigner struct {
	Config
	key     keyfile.Auditor
	path    string
	lock    *flock.Flock
	checker *verify.Checker
	index   verify.IndexCheck

	mu     sync.Mutex
	memory memory
}

// Open loads the key, and takes its durable file for this process.
func Open(config Config) (_ *Cosigner, err error) {
	if config.MaxLag = cmp.Or(config.MaxLag, DefaultMaxLag); config.MaxLag < 0 {
		return nil, fault.Usagef("%s %s: give a positive duration, such as 30m", fault.Flag("max-lag"), config.MaxLag)
	}
	if config.Clock == nil {
		config.Clock = clockwork.NewRealClock()
	}
	c := &Cosigner{Config: config, path: memoryPath(config.KeyPath, config.Catalog.Pipeline), checker: verify.NewChecker(config.Catalog, config.Pinned)}
	if c.key, err = keyfile.LoadAuditor(config.KeyPath); err != nil {
		return nil, err
	}
	c.lock = flock.New(c.path + ".lock")
	if locked, err := c.lock.TryLock(); err != nil {
		return nil, fault.Usagef("the auditor keeps a file beside its key: %w; keep the key in a folder that you may write to", err)
	} else if !locked {
		return nil, fault.Usagef("another process cosigns pipeline %s with %s; stop it first", config.Catalog.Pipeline, config.KeyPath)
	}
	if c.memory, err = readMemory(c.path, config.Catalog.Pipeline); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if others := c.otherPipelines(); config.Guessed && c.memory.Last == nil && len(others) > 0 {
		return nil, errors.Join(c.Close(), fault.Usagef("this key has cosigned pipeline %s, and the archive's is named %s, which may be that history sealed again; if it is another, name it with %s",
			others[0].Pipeline, config.Catalog.Pipeline, fault.Flag("pipeline")))
	}
	return c, nil
}

// otherPipelines returns the durable files beside the key, of those other pipelines that it has cosigned.
func (c *Cosigner) otherPipelines() (others []memory) {
	files, _ := os.ReadDir(filepath.Dir(c.path)) // The lock shows that the folder can be used.
	for _, file := range files {
		pipeline := strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(file.Name(), ".json")), ".")
		if path := memoryPath(c.KeyPath, pipeline); pipeline != c.Catalog.Pipeline && filepath.Base(path) == file.Name() {
			if m, err := readMemory(path, pipeline); err == nil && m.Last != nil {
				others = append(others, m)
			}
		}
	}
	return others
}

// Close releases the durable file.
func (c *Cosigner) Close() error { return c.lock.Close() }

// Name returns the auditor's name.
func (c *Cosigner) Name() string { return c.key.Name() }

// Fail records that the evidence did not hold. The auditor signs nothing from then on. That a third party has
// not vouched, or that the auditor has not pinned some key, is no fault in what the operator signed. It is not recorded.
func (c *Cosigner) Fail(kind finding.Kind, detail string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.memory.Failure != "" || kind == finding.NotAnchored || kind == finding.NotAttested || kind == finding.WrongKey {
		return nil
	}
	c.memory.Failure = c.Clock.Now().UTC().Format(time.RFC3339) + ": " + detail
	return c.memory.write(c.path)
}

func (c *Cosigner) errFailed() error {
	if c.memory.Failure == "" {
		return nil
	}
	return fault.Evidencef("nothing was cosigned, since this auditor found a failure (%s); once that is explained and mended, remove \"failure\" from %s", c.memory.Failure, c.path)
}

// Verified is what the caller of Cosign has just checked, so that it need not be read again.
type Verified struct {
	// Heads are those of logs, whose payloads have passed.
	Heads []format.Head
	// Index is the register's head, if the index of the summary that ends it was recomputed.
	Index register.Head
}

// Cosign checks the register's newest head, and returns the cosignature that is durably recorded for it.
//
// An error of class fault.Evidence is for good. One that wraps ErrNotYet, and any without a class, may pass.
func (c *Cosigner) Cosign(ctx context.Context, verified Verified) (attestation.Cosignature, error) {
	c.mu.Lock()
	failed := c.errFailed()
	c.mu.Unlock()
	if failed != nil {
		return attestation.Cosignature{}, failed
	}
	v, err := c.readRegister(ctx)
	var entries map[string]format.HexHash
	if err == nil {
		entries, err = c.check(ctx, v, verified)
		if _, found := finding.FromError(format.LogID{}, err); found && c.removedMeanwhile(ctx, v.removals) {
			return attestation.Cosignature{}, fault.Haltf("%w: something was removed during the check; try again", ErrNotYet)
		}
	}
	if f, found := finding.FromError(format.LogID{}, err); found && f.Severity == finding.Failure {
		// An archive that is merely not mounted has not failed.
		if away := c.Catalog.RequireMounted(ctx); away != nil {
			c.checker, c.index = verify.NewChecker(c.Catalog, c.Pinned), verify.IndexCheck{}
			return attestation.Cosignature{}, away
		}
		err = errors.Join(f.Classified(), c.Fail(f.Kind, f.Error()))
	}
	if err != nil {
		return attestation.Cosignature{}, err
	}
	return c.sign(v.newest, entries)
}

func (c *Cosigner) sign(s *register.Segment, entries map[string]format.HexHash) (attestation.Cosignature, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.errFailed(); err != nil {
		return attestation.Cosignature{}, err
	}
	if c.memory.lastHead().Head == s.Head.Head && c.memory.Last.Key == c.key.Public {
		return *c.memory.Last, nil
	}
	for _, other := range c.otherPipelines() {
		if other.lastHead().Origin == s.Head.Origin {
			return attestation.Cosignature{}, finding.Newf(finding.Forked, format.LogID{}, "this auditor has cosigned the register %s as that of pipeline %s, so this is a second history", s.Head.Origin, other.Pipeline).Classified()
		}
	}
	signed, err := note.Sign(&note.Note{Text: s.Head.Text()}, c.key)
	if err != nil {
		return attestation.Cosignature{}, err
	}
	// The cosignature leaves the process only once the file has it.
	next := c.memory
	next.Entries = entries
	next.Last = new(attestation.NewCosignature(c.key.Public, s.Head.Note+string(signed[len(s.Head.Text())+1:])))
	if err := next.write(c.path); err != nil {
		return attestation.Cosignature{}, fmt.Errorf("record the cosignature: %w", err)
	}
	c.memory = next
	return *next.Last, nil
}
