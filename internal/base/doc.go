// Package base groups the helpers that know nothing of epochseal: errors, text, files, retries
// and hashing. They import nothing else of this module.
package base
