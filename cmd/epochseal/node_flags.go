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
	var replaceKey bool
	memory := sizeFlag(node.DefaultMemory)
	command.Flags().Var(&memory, "memory", "memory for open windows; beyond it the oldest are sealed early")
	command.Flags().BoolVar(&replaceKey, "replace-key", false, "sign with this key from now on, in place of one that is lost; otherwise use rotate-key")
	command.Flags().BoolVar(&a.workspace.Compress, "compress", false, "store new packs and segments as seekable zstd")
	writer, continues := a.addWriterFlags(command), addContinuesFlags(command)
	return func() (o node.Options, err error) {
		if memory < minMemory {
			return o, fault.Usagef("--memory %s: give at least 1MiB, with its unit", &memory)
		}
		if o, err = writer(); err != nil {
			return o, err
		}
		o.Memory, o.ReplaceKey = int64(memory), replaceKey
		debug.SetMemoryLimit(o.Memory + heapOverhead)
		o.Register.Continues, err = continues()
		return o, err
	}
}

// addWriterFlags adds the flags of the commands that anchor and write the register.
func (a *app) addWriterFlags(command *cobra.Command) func() (node.Options, error) {
	earlierKeys, anchor, register := addEarlierKeysFlag(command), addAnchorFlags(command), addRegisterFlags(command)
	return func() (o node.Options, err error) {
		o.Logger = a.logger
		if o.EarlierKeys, err = earlierKeys(); err != nil {
			return o, err
		}
		if o.Anchor, err = anchor(); err != nil {
			return o, err
		}
		o.Register, err = register()
		return o, err
	}
}

// addDecidingFlags is addWriterFlags for a command that seals nothing. It anchors only heads unless it is told otherwise,
// since checkpoint items would publish for good what a pipeline with --anchor heads has kept back.
func (a *app) addDecidingFlags(command *cobra.Command) func() (node.Options, error) {
	options := a.addWriterFlags(command)
	anchor := command.Flags().Lookup("anchor")
	anchor.DefValue = "heads"
	_ = anchor.Value.Set(anchor.DefValue) // A string flag takes any value.
	return options
}

// addEarlierKeysFlag adds --key to a command that writes. The result loads the keys once flags are parsed.
func addEarlierKeysFlag(command *cobra.Command) func() ([]string, error) {
	files := command.Flags().StringArray("key", nil, "public key `file` of an earlier key, on whose heads to build; repeat it for several")
	return func() ([]string, error) { return keyfile.LoadPublic(*files...) }
}
