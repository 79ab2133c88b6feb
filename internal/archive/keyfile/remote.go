package keyfile

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	agentScheme = "ssh-agent:"
	vaultScheme = "vault:"

	// callTimeout is short enough for a node to stop in time while its signer hangs.
	callTimeout    = 5 * time.Second
	maxAnswerBytes = 1 << 20
)

// IsRemote reports whether spec names a key in an SSH agent or in Vault, rather than a file.
func IsRemote(spec string) bool {
	return strings.HasPrefix(spec, agentScheme) || strings.HasPrefix(spec, vaultScheme)
}

// keeper is a program that signs with a key, and does not hand it out. Its errors have a class only if the
// settings are wrong. They do not wrap those of the system, so that an absent socket is not taken for an
// absent key file.
type keeper interface {
	// pin chooses the key with which sign signs from then on.
	pin(ctx context.Context) (ed25519.PublicKey, error)
	sign(ctx context.Context, message []byte) ([]byte, error)
}

func openKeeper(spec string) (keeper, error) {
	if fingerprint, isAgent := strings.CutPrefix(spec, agentScheme); isAgent {
		return openAgent(fingerprint)
	}
	return openVault(strings.TrimPrefix(spec, vaultScheme))
}

func loadRemote(spec string, timeout time.Duration) (Signer, error) {
	keeper, err := openKeeper(spec)
	if err != nil {
		return Signer{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	key, err := keeper.pin(ctx)
	if err != nil {
		return Signer{}, err
	}
	return newSigner(key, func(message []byte) ([]byte, error) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		signature, err := keeper.sign(ctx, message)
		if err != nil {
			// The class is dropped, since even a refusal can be mended while the node waits.
			return nil, errors.New(err.Error())
		}
		// A head with a wrong signature would spoil its log for good.
		if !ed25519.Verify(key, message, signature) {
			return nil, fmt.Errorf("%s gave a signature that does not hold for the key that was loaded; put that key back", spec)
		}
		return signature, nil
	})
}
