package archive

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/canon"
	"github.com/epochseal/epochseal/internal/format/profile"
)

// Secrets is a folder of random secrets, each of which is named by its hash.
type Secrets struct {
	Catalog Catalog
	Folder  string
	// IfLost continues the sentence that says that a secret is missing or altered.
	IfLost error
}

func (s Secrets) name(hash format.HexHash) string {
	return fmt.Sprintf("%s/%x.secret", s.Folder, hash[:])
}

// New stores a random secret, and returns its hash.
func (s Secrets) New(ctx context.Context) (format.HexHash, error) {
	secret := make([]byte, sha256.Size)
	if _, err := rand.Read(secret); err != nil {
		return format.HexHash{}, err
	}
	hash, line := sha256.Sum256(secret), hex.EncodeToString(secret)+"\n"
	return hash, s.Catalog.Archive.Create(ctx, s.name(hash), strings.NewReader(line), int64(len(line)))
}

// Read returns the secret with this hash. If the archive does not have it, the error wraps a Damage.
func (s Secrets) Read(ctx context.Context, hash format.HexHash) ([]byte, error) {
	line, err := s.Catalog.ReadSmall(ctx, s.name(hash))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	secret, _ := hex.DecodeString(strings.TrimSpace(string(line))) // The hash tells if it is malformed.
	if len(secret) != sha256.Size || sha256.Sum256(secret) != hash {
		return nil, fault.Evidencef("%w", Damage{s.name(hash), fault.Errorf("is missing or altered, %w", s.IfLost)})
	}
	return secret, nil
}

func (c Catalog) saltSecrets() Secrets {
	return Secrets{c, c.Pipeline + "/salt", fault.Errorf("and without it no record can be salted and no salt checked; restore it from a backup, or %s", StartAnew)}
}

// NewSaltSecret stores a secret for salting records, and returns its hash as a profile holds it.
func (c Catalog) NewSaltSecret(ctx context.Context) (string, error) {
	hash, err := c.saltSecrets().New(ctx)
	return hex.EncodeToString(hash[:]), err
}

// SaltSecret returns the secret that p names, or nil if it names none.
func (c Catalog) SaltSecret(ctx context.Context, p *profile.Profile) (*canon.Secret, error) {
	if !p.Salted() || p.Salt == profile.SaltPending {
		return nil, nil
	}
	var hash format.HexHash
	if err := hash.UnmarshalText([]byte(p.Salt)); err != nil {
		return nil, err
	}
	key, err := c.saltSecrets().Read(ctx, hash)
	if err != nil {
		return nil, err
	}
	return canon.NewSecret(key), nil
}
