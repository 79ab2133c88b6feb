// Package kill kills the real binary at work, again and again, and checks that its archive
// ends up as if nothing had happened. It has only tests, which `make test-kill` runs.
package kill
