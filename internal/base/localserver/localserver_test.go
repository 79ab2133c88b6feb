package localserver

import (
	"context"
	"errors"
	"testing"
)

// try returns what Await finds without waiting: "lock", an address, or "wait".
func try(t *testing.T, l *Lock, claim Claim) string {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	claim.OnWait = cancel
	address, err := l.Await(ctx, claim)
	switch {
	case errors.Is(err, context.Canceled):
		return "wait"
	case err != nil:
		t.Fatal(err)
	case address == "":
		return "lock"
	}
	return address
}

func TestOneProcessRunsTheServerAndOthersJoinWhileItIsOffered(t *testing.T) {
	folder := t.TempDir()
	host, guest := NewLock(folder, "address"), NewLock(folder, "address")
	run, join, either := Claim{Run: true}, Claim{Join: true}, Claim{Run: true, Join: true}
	expect := func(when string, l *Lock, claim Claim, want string) {
		t.Helper()
		if got := try(t, l, claim); got != want {
			t.Fatalf("%s, %+v gives %q, want %q", when, claim, got, want)
		}
	}
	expect("in a new folder", guest, join, "wait")
	expect("in a new folder", host, either, "lock")
	expect("before the offer", guest, either, "wait")
	if err := host.Offer("127.0.0.1:1"); err != nil {
		t.Fatal(err)
	}
	expect("during the offer", guest, either, "127.0.0.1:1")
	expect("during the offer", guest, run, "wait")
	host.Release(func() { expect("while the server stops", guest, either, "wait") })
	expect("with an address left behind", guest, join, "wait")
	expect("after the release", guest, either, "lock")
	guest.Release(nil)
}

func TestLoopback(t *testing.T) {
	for host, want := range map[string]bool{"localhost": true, "127.0.0.2": true, "::1": true, "": false, "0.0.0.0": false, "localhost.example": false} {
		if Loopback(host) != want {
			t.Errorf("Loopback(%q) is not %t", host, want)
		}
	}
}
