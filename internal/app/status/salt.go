package status

import (
	"context"

	"github.com/epochseal/epochseal/internal/archive"
)

// Salt describes the secret under which a pipeline salts its records.
type Salt struct {
	SecretSHA256 string `json:"secretSha256"`
	// Problem says why the secret cannot be read from the archive. A running process may still hold it.
	Problem string `json:"problem,omitzero"`
}

// readSalt returns nil unless the archive has a profile, and that is salted.
func readSalt(ctx context.Context, c archive.Catalog) *Salt {
	p, _ := c.Profile(ctx) // The rest of the status does without a profile, so its loss is left to writers.
	if !p.Salted() {
		return nil
	}
	salt := &Salt{SecretSHA256: p.Salt}
	if _, err := c.SaltSecret(ctx, &p); err != nil {
		salt.Problem = err.Error()
	}
	return salt
}
