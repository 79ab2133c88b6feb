// Package write groups what the sealing actors decide and do: when a window seals, how a log is
// committed, and how its heads are anchored and announced. It never imports package read.
package write
