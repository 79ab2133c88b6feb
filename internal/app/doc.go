// Package app groups the code that puts one process together from actors and adapters: a
// package for each command that does more than call a library, and the parts that they share.
package app
