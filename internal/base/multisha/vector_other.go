//go:build !amd64 || purego

package multisha

import "golang.org/x/mod/sumdb/tlog"

// vector hashes nothing on platforms without a kernel, so Hasher falls back to crypto/sha256.
type vector struct{}

func (*vector) trySum([]tlog.Hash, []byte, [][]byte) bool { return false }

func (*vector) sumPairs([]tlog.Hash, byte, []tlog.Hash) int { return 0 }
