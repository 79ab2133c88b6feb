package main

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// keepCores confines the calling thread to the first n of its cores.
func keepCores(n int) error {
	var allowed, kept unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	if allowed.Count() < n {
		return fmt.Errorf("this needs %d cores, and has %d", n, allowed.Count())
	}
	for core := 0; kept.Count() < n; core++ {
		if allowed.IsSet(core) {
			kept.Set(core)
		}
	}
	return unix.SchedSetaffinity(0, &kept)
}
