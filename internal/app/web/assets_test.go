package web

import (
	"bytes"
	"os"
	"testing"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestCommittedReceiptCheckerIsInStep(t *testing.T) {
	const path = "../../../docs/" + checkerName
	if committed, _ := os.ReadFile(path); !bytes.Equal(committed, receiptChecker()) {
		t.Log("run `make receipt-checker` after a change in static")
	}
	testenv.Golden(t, path, receiptChecker())
}
