package ledgertest

import (
	"testing"

	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/testkit"
)

// Client returns a client that calls a simulated node without a network.
func Client(t testing.TB, chain *testkit.MultiChain) *multichain.Client {
	t.Helper()
	client, err := multichain.New(multichain.Config{URL: "http://127.0.0.1", Transport: chain})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Prepared is Client with the stream created and subscribed to.
func Prepared(t testing.TB, chain *testkit.MultiChain) *multichain.Client {
	t.Helper()
	client := Client(t, chain)
	if err := client.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return client
}
