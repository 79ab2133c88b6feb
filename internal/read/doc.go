// Package read groups all that needs no private key: verifying, auditing, proving, querying and
// exporting. It never imports package write, so a verifier holds no writer's code.
package read
