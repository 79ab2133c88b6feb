// Package localserver lets the processes that use one folder share a server that is embedded in
// one of them.
//
// The process that runs the server locks the file "lock". If other processes may connect, it also
// writes its address to a second file and locks that. An address counts only while its file is
// locked, so an address that a killed process left behind is never dialed.
package localserver

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/epochseal/epochseal/internal/base/retry"
)

const pollInterval = 50 * time.Millisecond

// Loopback reports whether host can be reached only from this machine.
func Loopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Lock is the pair of lock files in a server's folder.
type Lock struct{ server, address *flock.Flock }

// NewLock returns the lock of folder, with the address in addressFile. It touches no file.
func NewLock(folder, addressFile string) *Lock {
	return &Lock{flock.New(filepath.Join(folder, "lock")), flock.New(filepath.Join(folder, addressFile))}
}

// Claim says which outcomes of Await the caller accepts.
type Claim struct {
	// Run lets Await take the lock. The caller must then start the server.
	Run bool
	// Join lets Await return the address that another process offers.
	Join bool
	// OnWait, if set, is called once if Await has to wait.
	OnWait func()
}

// Await waits until it has taken the lock or has found an address on offer, as claim allows.
// The address is empty if it has taken the lock. If ctx ends first, it returns ctx's error.
func (l *Lock) Await(ctx context.Context, claim Claim) (address string, err error) {
	for first := true; ; first = false {
		if claim.Join {
			if address := l.offered(); address != "" {
				return address, nil
			}
		}
		if claim.Run {
			if locked, err := l.server.TryLock(); locked || err != nil {
				return "", err
			}
		}
		if first && claim.OnWait != nil {
			claim.OnWait()
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return "", err
		}
	}
}

// offered returns the address that a live process offers, or "".
func (l *Lock) offered() string {
	probe := flock.New(l.address.Path(), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	if free, err := probe.TryRLock(); free || err != nil {
		return ""
	}
	address, _ := os.ReadFile(probe.Path()) // An unreadable file offers nothing.
	return string(address)
}

// Offer tells other processes the address of the server. The caller must hold the lock.
func (l *Lock) Offer(address string) error {
	if err := os.WriteFile(l.address.Path(), []byte(address), 0o644); err != nil {
		return err
	}
	return l.address.Lock()
}

// Release withdraws the offer, calls stopServer if it is set, and then gives up the lock. In this
// order nobody dials a server that is stopping, and two servers never use the folder at once.
func (l *Lock) Release(stopServer func()) {
	l.address.Close()
	if stopServer != nil {
		stopServer()
	}
	l.server.Close()
}
