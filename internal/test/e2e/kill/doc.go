// Package kill repeatedly kills the real binary while it works, and checks that the archive gets
// the same roots as without kills. It has only tests, which `make test-kill` runs.
package kill
