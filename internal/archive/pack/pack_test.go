package pack_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/test/memstore"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

func TestSmallPayloadsShareRequests(t *testing.T) {
	store, data, requests := new(memstore.Archive), bytes.Repeat([]byte("0123456789a"), 100_000), 0
	if err := store.Create(t.Context(), "pack", bytes.NewReader(data), int64(len(data))); err != nil {
		t.Fatal(err)
	}
	payloads := pack.NewReader(testkit.FaultyArchive(store, func(_ string, perform func() error) error {
		requests++
		return perform()
	}))
	for offset := 0; offset < len(data); offset += 7001 {
		got := testenv.Must(io.ReadAll(testenv.Must(payloads.Open(t.Context(), format.Payload{Path: "pack", Offset: int64(offset), Bytes: 7001}))))
		if !bytes.Equal(got, data[offset:min(len(data), offset+7001)]) {
			t.Fatalf("wrong bytes at %d", offset)
		}
	}
	if requests != 3 {
		t.Errorf("%d requests, want one per block", requests)
	}
}
