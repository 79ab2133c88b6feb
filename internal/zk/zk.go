// Package zk makes and checks the proofs of zero-knowledge statements, with gnark's Groth16 on BN254. It holds the
// circuit and its keys, and nothing else belongs here. Only the command links it; docs/zero-knowledge.md explains it.
package zk

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/consensys/gnark-crypto/ecc/bn254/fr"
	groth16 "github.com/consensys/gnark/backend/groth16/bn254"
	bn254cs "github.com/consensys/gnark/constraint/bn254"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/statement"
)

// gnark would log to standard output, and its log of a failed proof holds hidden figures.
func init() { logger.Disable() }

func compile(nodes int) (*bn254cs.R1CS, error) {
	shape := &circuit{Public: public{Commitments: make([]variable, nodes)}, Nodes: make([]opening, nodes)}
	system, err := frontend.Compile(fr.Modulus(), r1cs.NewBuilder, shape)
	if err != nil {
		return nil, fmt.Errorf("compile the circuit: %w", err)
	}
	return system.(*bn254cs.R1CS), nil
}

// VerifyingKey checks proofs. It implements statement.Verifier.
type VerifyingKey struct {
	id    format.HexHash
	nodes int
	key   groth16.VerifyingKey
}

// ProvingKey makes proofs, and checks them too. It implements statement.Prover.
type ProvingKey struct {
	VerifyingKey
	system  *bn254cs.R1CS
	proving groth16.ProvingKey
}

// Setup returns the files of a new pair of keys. Whoever could read this process's memory can forge proofs for them.
func Setup() (proving, verifying []byte, _ error) { return setup(statement.MaxHiddenNodes) }

func setup(nodes int) (proving, verifying []byte, err error) {
	var k ProvingKey
	if k.system, err = compile(nodes); err == nil {
		err = groth16.Setup(k.system, &k.proving, &k.key)
	}
	if err != nil {
		return nil, nil, err
	}
	return k.encode(), k.VerifyingKey.encode(), nil
}

// ID returns the hash of the verifying key's file.
func (k *VerifyingKey) ID() format.HexHash { return k.id }

func proofPoints(p *groth16.Proof) []any { return []any{&p.Ar, &p.Bs, &p.Krs} }

// Verify reports whether proof holds for an instance.
func (k *VerifyingKey) Verify(in statement.Instance, proof []byte) bool {
	inputs, ok := publicInputs(in, k.nodes)
	var parsed groth16.Proof
	if !ok || !decode(bytes.NewReader(proof), proofPoints(&parsed)) || !bytes.Equal(encode(proofPoints(&parsed)), proof) {
		return false
	}
	witness, err := frontend.NewWitness(&circuit{Public: inputs}, fr.Modulus(), frontend.PublicOnly())
	return err == nil && groth16.Verify(&parsed, &k.key, witness.Vector().(fr.Vector)) == nil
}

// Prove returns a proof for an instance, given what the commitments of its nodes hide. No error shows any of that.
func (k *ProvingKey) Prove(in statement.Instance, secrets []statement.Secret) ([]byte, error) {
	openings, err := secretInputs(secrets, k.nodes)
	if err != nil {
		return nil, err
	}
	inputs, ok := publicInputs(in, k.nodes)
	witness, err := frontend.NewWitness(&circuit{inputs, openings}, fr.Modulus())
	var made *groth16.Proof
	if ok && err == nil {
		made, err = groth16.Prove(k.system, &k.proving, witness)
	}
	if !ok || err != nil {
		return nil, errors.New("the figures do not satisfy the circuit")
	}
	// The key comes from someone who should not learn the figures. A proof that holds is two random points and one that
	// follows from them, whatever the key. One that does not hold could show anything, so it must not get out.
	proof := encode(proofPoints(made))
	if !k.Verify(in, proof) {
		return nil, fault.Usagef("the proving key gives a proof that does not hold, so it was made in bad faith or for another circuit; ask for a new one from `epochseal zk-setup`")
	}
	return proof, nil
}
