package timestamp

import (
	"encoding/asn1"
	"errors"
	"fmt"
	"strings"

	tsp "github.com/digitorus/timestamp"
)

const maxDepth = 32

// timeStampResp is from RFC 3161, section 2.4.2.
type timeStampResp struct {
	Status struct {
		Code    int
		Text    []string       `asn1:"optional"`
		Failure asn1.BitString `asn1:"optional"`
	}
	Token asn1.RawValue `asn1:"optional"`
}

// grantedToken returns the signed part of a response that grants the request.
func grantedToken(response []byte) ([]byte, error) {
	if len(response) > MaxBytes {
		return nil, fmt.Errorf("the timestamp has more than %d bytes", MaxBytes)
	}
	var parsed timeStampResp
	if rest, err := asn1.Unmarshal(response, &parsed); err != nil || len(rest) > 0 || !wellNested(response, maxDepth) {
		return nil, errors.New("the timestamp is not one whole RFC 3161 response in DER")
	}
	if status := tsp.Status(parsed.Status.Code); status != tsp.Granted && status != tsp.GrantedWithMods {
		reasons := append([]string{status.String()}, parsed.Status.Text...)
		for failure := range tsp.SystemFailure + 1 {
			if parsed.Status.Failure.At(int(failure)) == 1 {
				reasons = append(reasons, failure.String())
			}
		}
		return nil, fmt.Errorf("the authority gave no timestamp: %s", shown(strings.Join(reasons, "; ")))
	}
	if len(parsed.Token.FullBytes) == 0 {
		return nil, errors.New("the authority granted the request, but its response holds no timestamp")
	}
	return parsed.Token.FullBytes, nil
}

// wellNested reports whether every DER value lies within its parent, at most depth levels down. The
// library's BER reader checks neither, and overlapping values take it exponential time.
func wellNested(der []byte, depth int) bool {
	for len(der) > 0 {
		var value asn1.RawValue
		rest, err := asn1.Unmarshal(der, &value)
		if err != nil || depth == 0 || value.IsCompound && !wellNested(value.Bytes, depth-1) {
			return false
		}
		der = rest
	}
	return true
}
