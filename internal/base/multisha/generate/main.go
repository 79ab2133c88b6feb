// Command generate writes the assembly kernels of package multisha. It is a separate module, so
// that epochseal does not depend on avo.
package main

import (
	"math/big"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

const (
	blockBytes = 64
	laneBytes  = 512 // must match the array sizes in the kernels' signatures, or multisha will not compile
)

func main() {
	asm.ConstraintExpr("!purego")
	constants, byteSwap := roundConstants(), byteSwapMask()
	compress16(constants, byteSwap)
	compress2(constants, byteSwap)
	asm.Generate()
}

func pointer(name string) operand.Mem {
	return operand.Mem{Base: asm.Load(asm.Param(name), asm.GP64())}
}

// roundConstants are the first 32 fraction bits of the cube roots of the first 64 primes.
func roundConstants() operand.Mem {
	table := asm.GLOBL("roundConstants", asm.RODATA|asm.NOPTR)
	for t, n := 0, int64(2); t < 64; n++ {
		if prime := big.NewInt(n); prime.ProbablyPrime(0) {
			asm.DATA(4*t, operand.U32(cubeRoot(prime.Lsh(prime, 3*32))))
			t++
		}
	}
	return table
}

func cubeRoot(n *big.Int) (root int64) {
	for bit := int64(1) << 40; bit > 0; bit /= 2 {
		if cube := new(big.Int).Exp(big.NewInt(root|bit), big.NewInt(3), nil); cube.Cmp(n) <= 0 {
			root |= bit
		}
	}
	return root
}

func byteSwapMask() operand.Mem {
	mask := asm.GLOBL("byteSwap", asm.RODATA|asm.NOPTR)
	for i := range lanes {
		asm.DATA(4*i, operand.U32(0x00010203+0x04040404*(i%4)))
	}
	return mask
}
