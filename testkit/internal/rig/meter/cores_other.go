//go:build !linux

package main

import "errors"

func keepCores(int) error { return errors.New("only Linux can confine a process to some cores") }
