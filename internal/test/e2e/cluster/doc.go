// Package cluster tests several processes of the real binary, with real Kafka, NATS and S3,
// through kills, pauses and outages. `make test-cluster` runs it.
package cluster
