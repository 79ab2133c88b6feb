// Package local is the ledger in a file. It needs no chain, and gives no independent trust,
// since the operator can rewrite it.
package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/epochseal/epochseal/internal/base/disk"
	"github.com/epochseal/epochseal/internal/ledger"
)

// FileName is the name of the local ledger's one file in its folder.
const FileName = "epochseal.ledger"

const lockRetry = 2 * time.Millisecond

// Large transactions share one fsync among thousands of items.
var limits = ledger.Limits{Items: 8192, Bytes: 8 << 20}

type fileLedger struct {
	path string

	mu     sync.Mutex
	buffer []byte
	// written is where the file with this id ended after this process's last write. If the file still
	// ends there, its last frame needs no check.
	id      string
	written tail
}

// Open returns the ledger in a folder: one append-only file that processes can share.
// Until something is written, nothing is created and the ledger is empty.
func Open(dir string) ledger.Ledger { return &fileLedger{path: filepath.Join(dir, FileName)} }

func (l *fileLedger) Limits() ledger.Limits { return limits }

func (l *fileLedger) Identity(context.Context) (ledger.Identity, error) {
	identity := ledger.Identity{Kind: ledger.Local, Name: filepath.Dir(l.path)}
	err := l.view(func(f *file) error {
		identity.ID = f.id
		return nil
	})
	return identity, err
}

func (l *fileLedger) Tip(context.Context) (tip ledger.Tip, err error) {
	tip.Time = time.Unix(0, 0).UTC()
	err = l.view(func(f *file) error {
		whole, err := f.findTail()
		if err != nil || whole.count == 0 {
			return err
		}
		h, err := f.headerBefore(whole.end)
		tip.Height, tip.Time = h.Number, time.Unix(h.Time, 0).UTC()
		return f.explain(whole.end, err)
	})
	return tip, err
}

// view calls read with the file, if there is one.
func (l *fileLedger) view(read func(*file) error) error {
	f, err := openFile(l.path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	return read(f)
}

func (l *fileLedger) Items(ctx context.Context, key string) iter.Seq2[ledger.Filed, error] {
	return l.walk(ctx, key, false)
}

func (l *fileLedger) Newest(ctx context.Context, key string) iter.Seq2[ledger.Filed, error] {
	return l.walk(ctx, key, true)
}

func (*fileLedger) Spaced(context.Context, string) ([][]ledger.Filed, error) { return nil, nil }

func (l *fileLedger) walk(ctx context.Context, key string, backward bool) iter.Seq2[ledger.Filed, error] {
	return func(yield func(ledger.Filed, error) bool) {
		err := l.view(func(f *file) error {
			whole, err := f.findTail()
			for low, high := preambleBytes, whole.end; low < high && err == nil; err = ctx.Err() {
				var h header
				var items []ledger.Filed
				at := low
				if backward {
					h, err = f.headerBefore(high)
					at, high = high, h.Offset
				} else {
					h, err = f.headerAt(low)
					low = h.end()
				}
				if err == nil {
					items, err = f.itemsOf(&h, key)
				}
				if err != nil {
					return f.explain(at, err)
				}
				if backward {
					slices.Reverse(items)
				}
				for _, item := range items {
					if !yield(item, nil) {
						return nil
					}
				}
			}
			return err
		})
		if err != nil {
			yield(ledger.Filed{}, err)
		}
	}
}

func (l *fileLedger) Transaction(_ context.Context, txID string) (items []ledger.Filed, err error) {
	offset, ok := offsetOf(txID)
	if !ok {
		return nil, nil
	}
	err = l.view(func(f *file) error {
		h, err := f.headerAt(offset)
		if errors.Is(err, errFrame) || err == nil && h.txID() != txID {
			return nil
		}
		if err != nil {
			return err
		}
		if f.checkFrame(&h) != nil { // A last frame is then torn, and any other is damaged.
			if whole, err := f.findTail(); err != nil || h.end() > whole.end {
				return err
			}
		}
		items, err = f.itemsOf(&h, "")
		return f.explain(offset, err)
	})
	return items, err
}

func (l *fileLedger) Prepare(context.Context) error {
	if _, err := os.Stat(l.path); err == nil {
		return nil
	}
	var id [idBytes]byte
	rand.Read(id[:])
	preamble := strings.NewReader(fmt.Sprintf("%s%x\n", localMagic, id))
	if err := disk.Create(l.path, filepath.Dir(l.path), preamble, preambleBytes, 0o644); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("create the local ledger: %w", err)
	}
	return nil
}

func (l *fileLedger) Publish(ctx context.Context, items []ledger.Item) (string, error) {
	if err := checkItems(items); err != nil {
		return "", err
	}
	if err := l.Prepare(ctx); err != nil {
		return "", err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	lock := flock.New(l.path, flock.SetFlag(os.O_RDWR))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", fmt.Errorf("lock the local ledger: %w", err)
	}
	defer lock.Close()
	txID, err := l.append(items)
	if err != nil {
		return "", fmt.Errorf("write to the local ledger: %w", err)
	}
	return txID, nil
}

func (l *fileLedger) append(items []ledger.Item) (string, error) {
	f, err := openFile(l.path, os.O_RDWR)
	if err != nil {
		return "", err
	}
	defer f.Close()
	whole := l.written
	if f.id != l.id || f.size != whole.end {
		if whole, err = f.findTail(); err != nil {
			return "", err
		}
		// A writer may have died here. Cut off its torn frame, and sync its whole ones before
		// appending.
		if err := errors.Join(f.Truncate(whole.end), f.Sync()); err != nil {
			return "", err
		}
	}
	var h header
	l.buffer, h = encodeFrame(l.buffer, items, whole.end, whole.count+1, time.Now().Unix())
	if _, err := f.WriteAt(l.buffer, whole.end); err != nil {
		return "", err
	}
	if err := f.Sync(); err != nil {
		return "", err
	}
	l.id, l.written = f.id, tail{h.end(), h.Number}
	return h.txID(), nil
}

// maxKeys keeps a transaction's index, and so its frame, within maxFrameBytes.
const maxKeys = 100

// checkItems holds items to the limits, and keys to MultiChain's rules, so that what works on
// the local ledger also works on a chain.
func checkItems(items []ledger.Item) error {
	size := 0
	for _, item := range items {
		size += item.Size()
		if len(item.Keys) == 0 || len(item.Keys) > maxKeys || slices.ContainsFunc(item.Keys, func(key string) bool { return len(key) > ledger.MaxKeyBytes }) {
			return fmt.Errorf("an item needs 1 to %d keys of up to %d bytes", maxKeys, ledger.MaxKeyBytes)
		}
	}
	if len(items) == 0 || len(items) > limits.Items || size > limits.Bytes {
		return fmt.Errorf("a transaction holds 1 to %d items of up to %d bytes in all, not %d of %d bytes", limits.Items, limits.Bytes, len(items), size)
	}
	return nil
}
