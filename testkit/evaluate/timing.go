package main

import (
	"math"
	"runtime"
	"syscall"
	"time"
)

// cpuSeconds returns the CPU time of one call of work. It takes the fastest of three rounds, and
// repeats work within a round until the clock can measure it.
func cpuSeconds(work func()) float64 {
	runtime.GC()
	best := math.Inf(1)
	for calls, rounds := 1, 0; rounds < 3; {
		before := processCPU()
		for range calls {
			work()
		}
		if spent := processCPU() - before; spent < 10*time.Millisecond {
			calls *= 2
		} else {
			best, rounds = min(best, spent.Seconds()/float64(calls)), rounds+1
		}
	}
	return best
}

func processCPU() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // It fails only on wrong arguments.
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// fit returns the line y = ax + b with the least squared relative error, and its greatest
// relative error. With plain least squares the largest window alone would decide both numbers.
func fit(points []point) (a, b, worst float64) {
	var sum, x, y, xx, xy float64
	for _, p := range points {
		w := 1 / (p.y * p.y)
		sum, x, y, xx, xy = sum+w, x+w*p.x, y+w*p.y, xx+w*p.x*p.x, xy+w*p.x*p.y
	}
	a = (sum*xy - x*y) / (sum*xx - x*x)
	b = (y - a*x) / sum
	for _, p := range points {
		worst = max(worst, math.Abs(a*p.x+b-p.y)/p.y)
	}
	return a, b, worst
}
