package keyfile

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// vaultName matches MOUNT/KEY[@VERSION]. A mount may have several parts, none of which starts with a dot.
var vaultName = regexp.MustCompile(`^((?:\w[\w.-]*/)+)(\w[\w.-]*)(?:@([1-9]\d{0,8}))?$`)

// vaultKey is a key in Vault's transit engine.
type vaultKey struct {
	client *vaultClient
	mount  string // ends in a slash
	name   string
	// version is 0 until pin has taken the newest, unless the spec names one.
	version int
}

func openVault(name string) (*vaultKey, error) {
	parts := vaultName.FindStringSubmatch(name)
	if parts == nil {
		return nil, fault.Usagef("a key in Vault is named %sMOUNT/KEY or %[1]sMOUNT/KEY@VERSION, such as %[1]stransit/epochseal@1; the address goes in VAULT_ADDR", vaultScheme)
	}
	version, _ := strconv.Atoi(parts[3]) // The pattern allows a small number, or nothing.
	client, err := newVaultClient()
	return &vaultKey{client, parts[1], parts[2], version}, err
}

func (v *vaultKey) pin(ctx context.Context) (ed25519.PublicKey, error) {
	var key struct {
		Type    string `json:"type"`
		Derived bool   `json:"derived"`
		Latest  int    `json:"latest_version"`
		Oldest  int    `json:"min_encryption_version"`
		// Versions holds objects for Ed25519 keys, and numbers for some other types.
		Versions map[string]any `json:"keys"`
	}
	if err := v.client.call(ctx, v.mount+"keys/"+v.name, nil, &key); err != nil {
		return nil, err
	}
	if key.Type != "ed25519" || key.Derived {
		return nil, fault.Usagef("%s%s in Vault is not an Ed25519 key without derivation; make one with `vault write %[1]skeys/NAME type=ed25519`", v.mount, v.name)
	}
	if v.version == 0 {
		v.version = key.Latest
	}
	version, exists := key.Versions[strconv.Itoa(v.version)].(map[string]any)
	if !exists || v.version < key.Oldest {
		return nil, fault.Usagef("Vault does not sign with version %d of %s%s, whose newest is %d; name a version that exists and that the key's min_encryption_version allows",
			v.version, v.mount, v.name, key.Latest)
	}
	encoded, _ := version["public_key"].(string)
	public, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(public) != ed25519.PublicKeySize {
		return nil, fmt.Errorf("the public key that Vault gave for %s%s is malformed; check that VAULT_ADDR names Vault", v.mount, v.name)
	}
	return public, nil
}

func (v *vaultKey) sign(ctx context.Context, message []byte) ([]byte, error) {
	var answer struct {
		Signature string `json:"signature"`
	}
	request := map[string]any{"input": base64.StdEncoding.EncodeToString(message), "key_version": v.version}
	if err := v.client.call(ctx, v.mount+"sign/"+v.name, request, &answer); err != nil {
		return nil, err
	}
	encoded, pinned := strings.CutPrefix(answer.Signature, fmt.Sprintf("vault:v%d:", v.version))
	signature, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !pinned {
		return nil, fmt.Errorf("the answer of Vault is not a signature by version %d of %s%s; check that VAULT_ADDR names Vault", v.version, v.mount, v.name)
	}
	return signature, nil
}
