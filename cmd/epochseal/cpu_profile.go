package main

import (
	"errors"
	"os"
	"runtime/pprof"

	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// cpuProfile is the hidden --cpu-profile flag, for benchmarks.
type cpuProfile struct {
	path string
	file *os.File
}

func (p *cpuProfile) addFlag(flags *pflag.FlagSet) {
	flags.StringVar(&p.path, "cpu-profile", "", "new `file` for a CPU profile, which go tool pprof reads")
	flags.Lookup("cpu-profile").Hidden = true
}

func (p *cpuProfile) start() (err error) {
	if p.path == "" {
		return nil
	}
	if p.file, err = os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err != nil {
		return fault.Usagef("--cpu-profile: %w; name a new file", err)
	}
	return pprof.StartCPUProfile(p.file)
}

// stop adds its own failure, if any, to the command's.
func (p *cpuProfile) stop(err error) error {
	if p.file == nil {
		return err
	}
	pprof.StopCPUProfile()
	return errors.Join(err, p.file.Close())
}
