package persistence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"golang.org/x/sys/unix"

	"github.com/epochseal/epochseal/internal/base/disk"
)

// badgerState is a State in one Badger folder.
type badgerState struct {
	dir string
	// exclusive is write-locked to drop keys or to close, because Badger refuses other calls then.
	exclusive sync.RWMutex
	db        *badger.DB
}

// OpenState opens the Badger folder dir, which no one else may be using. If the folder is damaged,
// OpenState empties it, because it is only a cache. After any other failure it changes nothing.
func OpenState(dir string, logger *slog.Logger) (State, error) {
	if err := disk.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	// Check the permission first, because Badger's own error for it would look like damage.
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w; allow that, or use another folder", dir, err)
	}
	if err := disk.Require(dir, disk.Reserve); err != nil {
		return nil, err
	}
	db, err := openBadger(dir)
	if err != nil && isDamage(err) {
		cause := firstLine.FindString(err.Error())
		if err = removeBadgerFiles(dir); err == nil {
			logger.Warn("the state folder is damaged and will be rebuilt from the archive, which costs only time", "folder", dir, "cause", cause)
			db, err = openBadger(dir)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	return &badgerState{dir: dir, db: db}, nil
}

var (
	firstLine  = regexp.MustCompile(`.{1,200}`)
	badgerFile = regexp.MustCompile(`^([0-9]+\.(sst|vlog|mem)|MANIFEST.*|.*KEYREGISTRY|DISCARD|LOCK|` + checkedFile + `)$`)
)

// systemFailures say something about the machine, and nothing about the folder's content.
var systemFailures = []unix.Errno{
	unix.EAGAIN, unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.EACCES, unix.EPERM, unix.EROFS, unix.ENOSPC, unix.EDQUOT,
	unix.EFBIG, unix.EIO, unix.EINTR, unix.ENODEV, unix.ENOLCK, unix.ESTALE, unix.ETIMEDOUT,
}

// isDamage goes by the error's text, because Badger does not wrap most causes.
func isDamage(err error) bool {
	return !slices.ContainsFunc(systemFailures, func(failure unix.Errno) bool { return strings.Contains(err.Error(), failure.Error()) })
}

func openBadger(dir string) (db *badger.DB, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	if err := checkTables(dir); err != nil {
		return nil, err
	}
	// Every value is below the value threshold, so it stays in the LSM tree. Compaction then
	// reclaims old snapshots automatically, which would not happen in the value log.
	return badger.Open(badger.DefaultOptions(dir).WithLogger(nil).WithMetricsEnabled(false).
		WithSyncWrites(true).WithDetectConflicts(false).WithCompression(options.Snappy).
		WithMemTableSize(16 << 20).WithNumMemtables(3).WithNumCompactors(2).
		WithValueThreshold(1 << 20).WithValueLogFileSize(16 << 20).
		WithBlockCacheSize(16 << 20).WithIndexCacheSize(32 << 20).
		WithChecksumVerificationMode(options.OnBlockRead))
}

// removeBadgerFiles removes Badger's files from dir, and keeps all others. It takes Badger's lock
// first, since a folder that is in use can look damaged.
func removeBadgerFiles(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another process is using it: %w", err)
	}
	files, err := folder.ReadDir(0)
	for _, file := range files {
		if badgerFile.MatchString(file.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// The kinds of key within a scope.
const (
	pairKey byte = iota
	manifestKey
	pieceKey
)

// scopePrefix returns the prefix of a scope's keys. It starts with the scope's length, so that it
// is never a prefix of another scope's keys.
func scopePrefix(scope string) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(scope))), scope...)
}

func storedKey(scope string, kind byte, key []byte) []byte {
	stored := make([]byte, 0, binary.MaxVarintLen16+len(scope)+1+len(key))
	stored = append(binary.AppendUvarint(stored, uint64(len(scope))), scope...)
	return append(append(stored, kind), key...)
}

func (s *badgerState) Get(scope string, keys ...[]byte) ([][]byte, error) {
	return s.get(scope, pairKey, keys...)
}

func (s *badgerState) get(scope string, kind byte, keys ...[]byte) ([][]byte, error) {
	s.exclusive.RLock()
	defer s.exclusive.RUnlock()
	values := make([][]byte, len(keys))
	return values, s.db.View(func(txn *badger.Txn) error {
		for i, key := range keys {
			item, err := txn.Get(storedKey(scope, kind, key))
			if err == nil {
				values[i], err = item.ValueCopy([]byte{})
			}
			if err != nil && !errors.Is(err, badger.ErrKeyNotFound) {
				return err
			}
		}
		return nil
	})
}

func (s *badgerState) Put(scope string, pairs ...Pair) error {
	return s.write(len(pairs), func(txn *badger.Txn, i int) error {
		return txn.Set(storedKey(scope, pairKey, pairs[i].Key), pairs[i].Value)
	})
}

// write makes count changes in order, in as few transactions as Badger allows.
func (s *badgerState) write(count int, change func(*badger.Txn, int) error) error {
	s.exclusive.RLock()
	defer s.exclusive.RUnlock()
	for done := 0; done < count; {
		// Badger writes through memory maps, so a full disk would kill the process.
		if err := disk.Require(s.dir, disk.Reserve); err != nil {
			return err
		}
		first := done
		err := s.db.Update(func(txn *badger.Txn) error {
			for ; done < count; done++ {
				if err := change(txn, done); errors.Is(err, badger.ErrTxnTooBig) && done > first {
					break
				} else if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("write to %s: %w", s.dir, err)
		}
	}
	return nil
}

func (s *badgerState) Forget(scope string) error {
	s.exclusive.Lock()
	defer s.exclusive.Unlock()
	prefix, used := scopePrefix(scope), false
	err := s.db.View(func(txn *badger.Txn) error {
		keys := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer keys.Close()
		keys.Rewind()
		used = keys.Valid()
		return nil
	})
	if err != nil || !used {
		return err
	}
	if err := disk.Require(s.dir, disk.Reserve); err != nil {
		return err
	}
	return s.db.DropPrefix(prefix)
}

func (s *badgerState) Close() error {
	s.exclusive.Lock()
	defer s.exclusive.Unlock()
	// Closing flushes the memtable. If there is no room, leave it for the next start to replay.
	if err := disk.Require(s.dir, disk.Reserve/2); err != nil {
		return err
	}
	return s.db.Close()
}
