package main

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	minMemory = 1 << 20
	// heapOverhead is the heap that does not grow with open windows: Badger, batches and commits.
	heapOverhead = 256 << 20
)

// collectSooner makes the garbage collector run more often, which keeps a service's resident size
// down. That costs little CPU, since the heap is mostly records, which the collector need not scan.
func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// addNodeFlags adds the flags of the commands that seal. The result checks them once they are parsed,
// and sets the process's memory limit from --memory.
func (a *app) addNodeFlags(command *cobra.Command) func() (node.Options, error) {
	var o node.Options
	memory := sizeFlag(node.DefaultMemory)
	command.Flags().Var(&memory, "memory", "memory for open windows; beyond it the oldest are sealed early")
	command.Flags().BoolVar(&o.ReplaceKey, "replace-key", false, "sign with this key from now on, though the pipeline has another")
	earlierKeys, anchor := addEarlierKeysFlag(command), addAnchorFlags(command)
	return func() (_ node.Options, err error) {
		if memory < minMemory {
			return o, fault.Usagef("--memory %s: give at least 1MiB, with its unit", &memory)
		}
		o.Memory, o.Logger = int64(memory), a.logger
		debug.SetMemoryLimit(o.Memory + heapOverhead)
		if o.EarlierKeys, err = earlierKeys(); err != nil {
			return o, err
		}
		o.Anchor, err = anchor()
		return o, err
	}
}

// addEarlierKeysFlag adds --key to a command that writes. The result loads the keys once flags are parsed.
func addEarlierKeysFlag(command *cobra.Command) func() ([]string, error) {
	files := command.Flags().StringArray("key", nil, "public key `file` of an earlier key, on whose heads to build; repeat it for several")
	return func() ([]string, error) { return keyfile.LoadPublic(*files...) }
}
