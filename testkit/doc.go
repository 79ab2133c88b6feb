// Package testkit has the edges on which to test a program that works with epochseal:
// Kafka and NATS in the test's own process, a MultiChain simulator that runs on a fake clock,
// a pipeline that seals and announces given records, and faults for its stores.
// All of it stays on loopback.
package testkit
