// Package testkit helps to test a program that works with epochseal. It has Kafka and NATS
// servers in the test's own process, a MultiChain simulator that can run on a fake clock, a
// pipeline that seals and announces given records, and wrappers that make stores fail.
// The servers listen only on loopback.
package testkit
