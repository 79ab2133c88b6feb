// Package test groups the helpers that tests share, and the end-to-end suites. Only tests and
// package testkit import it.
package test
