//go:build !amd64 || purego

package multisha

import "golang.org/x/mod/sumdb/tlog"

// vector declines all work where there is no kernel.
type vector struct{}

func (*vector) trySum([]tlog.Hash, []byte, [][]byte) bool { return false }

func (*vector) sumPairs([]tlog.Hash, byte, []tlog.Hash) int { return 0 }
