// Package lies holds the one table of lies that a signer can tell, and runs it against every
// checker. It has only tests.
package lies
