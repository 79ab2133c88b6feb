package proof_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/epochseal/epochseal/messages/proof"
)

// The operator's signer.pub. Get it once, by a way that you trust.
const publicKey = "epochseal+f987e1d4+AYqI4910CfGV/VLbLTy6XXLKZwm/HZQSG/N0iAG0D29c"

func ExampleReceipt() {
	data, err := os.ReadFile("testdata/receipt.json")
	if err != nil {
		log.Panic(err)
	}
	trust := proof.Trust{PublicKeys: []string{publicKey}}
	proven, err := proof.Receipt(data, trust)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s\n", proven.Record)

	forged := bytes.Replace(data, []byte("temperature"), []byte("temperatura"), 1)
	_, err = proof.Receipt(forged, trust)
	fmt.Println(errors.Is(err, proof.ErrEvidence), err)
	// Output:
	// {"station":"münster","temperature":-3,"time":"2024-01-01T00:30:00Z"}
	// true altered: the record is not under the checkpoint's root
}

func ExampleBundle() {
	data, err := os.ReadFile("testdata/windows.bundle")
	if err != nil {
		log.Panic(err)
	}
	report, err := proof.Bundle(bytes.NewReader(data), int64(len(data)), proof.Trust{PublicKeys: []string{publicKey}})
	if err != nil {
		log.Panic(err, report.Findings)
	}
	fmt.Printf("%s, with %d records\n", report.Outcome, report.Records)
	// Output: passed, with 2 records
}

func ExampleStatement() {
	data, err := os.ReadFile("testdata/statement.json")
	if err != nil {
		log.Panic(err)
	}
	c, err := proof.Statement(data, proof.Trust{PublicKeys: []string{publicKey}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(c.Field, "of", c.Station, "stayed within", c.Claims.Between, "from", c.From, "up to", c.To)
	fmt.Println("maximum:", c.Figures.Max, "excluded:", c.Figures.Excluded, "trust:", c.Assurances)
	// Output:
	// temperature of fridge-7 stayed within [2 8] from 2024-01-01 03:45:00 +0000 UTC up to 2024-01-01 04:30:00 +0000 UTC
	// maximum: 7 excluded: 1 trust: [signed]
}
