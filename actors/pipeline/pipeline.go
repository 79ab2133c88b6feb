// Package pipeline seals records that a program hands it, with the same actors, archive and
// ledger as the epochseal command. All of the command's ways to read, prove and verify work on
// the result.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/app/node"
	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/internal/write/attesting"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/persistence"
)

// Every error of this package matches exactly one of these under errors.Is. They are the same
// values in all of epochseal's packages.
var (
	// ErrEvidence means that the archive is damaged, or is behind the ledger. Restore it before going on.
	ErrEvidence = fault.ErrEvidence
	// ErrUsage means that the configuration or a record is wrong. Trying again cannot help.
	ErrUsage = fault.ErrUsage
	// ErrUnfinished means that the archive, the ledger or the signer failed, or that the context ended. Try again.
	ErrUnfinished = fault.ErrUnfinished
)

// Config says where a pipeline keeps its data. Only Dir is required.
type Config struct {
	// Dir is the data folder, which one process at a time can use. It holds the working state,
	// and by default also the archive, the ledger and the key.
	Dir string
	// Pipeline is the pipeline's name. It defaults to "weather".
	Pipeline string
	// Archive defaults to the folder Dir/archive.
	Archive persistence.Archive
	// Ledger is a folder, or MultiChain's RPC URL with its credentials. It defaults to
	// Dir/ledger. A folder gives no independent trust, since the operator can rewrite it.
	Ledger string
	// SigningKey says where the Ed25519 key is kept: in a file that `epochseal keygen`, OpenSSL or OpenSSH
	// wrote, at "ssh-agent:[SHA256:FINGERPRINT]", or at "vault:MOUNT/KEY[@VERSION]". docs/keys.md has the
	// variables that the last two read. It defaults to Dir/keys/signer.key, which is made for a new pipeline.
	SigningKey string
	// Signer signs the heads with Ed25519, in place of SigningKey, and PublicKey is its verifier key;
	// note.GenerateKey makes both.
	Signer    note.Signer
	PublicKey string
	// EarlierKeys are the public keys that signed before this one. They are needed only if Dir has not
	// seen the last head that they signed.
	EarlierKeys []string
	Profile     Profile
	// Origin names the register to witnesses. It is fixed when the register is started, and by default
	// follows from the pipeline's name and first key.
	Origin string
	// Policy is the text of a C2SP tlog-policy, and TimestampAuthorities are URLs. Seal has each witness with
	// a URL and each authority attest the register, and waits for a quorum of the former and all of the latter.
	Policy               string
	TimestampAuthorities []string
	// Logger hears of outages and retries. It defaults to slog.Default.
	Logger *slog.Logger
}

// Profile says how records are read and put into windows. It is fixed when the pipeline is
// created, and nothing in it is detected from the records. For a pipeline that exists, a field
// that is not zero must agree with the stored profile. docs/format.md defines each setting.
type Profile struct {
	// Window is the length of a window. It defaults to two hours.
	Window time.Duration
	// StationField and TimeField are dotted paths. They default to "station" and "time".
	StationField, TimeField string
	// EpochUnit is the unit of times that are numbers: "s", which is the default, "ms", "us" or "ns".
	EpochUnit string
	// Timezone applies to times without an offset. It defaults to UTC.
	Timezone string
	// Aggregate lists the fields that get a minimum, maximum, sum and mean, which leave out the
	// values in Missing. Drop lists the fields that are removed from each record.
	Aggregate, Missing, Drop []string
	// Salt adds a keyed hash to each record, so that the hashes in a receipt give away no other
	// record. The secret is kept in the archive. docs/format.md has the details.
	Salt bool
}

// Pipeline is an open pipeline. It is safe for concurrent use, and seals one batch at a time.
type Pipeline struct {
	node   *node.Node
	turn   chan struct{} // holds a value while a call is under way
	closed bool
}

// Open opens the pipeline, and creates it if the archive does not have it yet.
func Open(ctx context.Context, c Config) (_ *Pipeline, err error) {
	defer func() { err = fault.Public(err) }()
	if c.Dir == "" {
		return nil, fault.Usagef("a Config needs Dir")
	}
	options := node.Options{Logger: cmp.Or(c.Logger, slog.Default()), EarlierKeys: strings.Fields(strings.Join(c.EarlierKeys, " "))}
	required, err := attestation.ParsePolicy(messages.Requirements{Policy: c.Policy})
	if err != nil {
		return nil, err
	}
	options.Register = node.RegisterOptions{Origin: c.Origin, Attesters: attesting.Options{Witnesses: required.Witnesses, Authorities: c.TimestampAuthorities}}
	if options.Signer, err = c.signer(); err != nil {
		return nil, err
	}
	w, err := workspace.Open(ctx, workspace.Options{Dir: c.Dir, Store: c.Archive, Ledger: c.Ledger, SigningKey: c.SigningKey, Pipeline: c.Pipeline})
	if err != nil {
		return nil, err
	}
	p, err := c.Profile.resolve(ctx, w)
	if err != nil {
		return nil, err
	}
	n, err := node.Open(ctx, w, options)
	if err != nil {
		return nil, err
	}
	if err := n.Establish(ctx, p); err != nil {
		return nil, errors.Join(err, n.Close(ctx))
	}
	n.StartAnchor()
	return &Pipeline{node: n, turn: make(chan struct{}, 1)}, nil
}

// signer returns nil if c has none. It tries the key out, since a head that the recorded public
// key does not open would spoil the log for good.
func (c Config) signer() (*keyfile.Signer, error) {
	if c.Signer == nil && c.PublicKey == "" {
		return nil, nil
	}
	if c.SigningKey != "" {
		return nil, fault.Usagef("a Config takes SigningKey, or Signer with PublicKey, but not both")
	}
	public := strings.TrimSpace(c.PublicKey)
	verifier, err := note.NewVerifier(public)
	if err != nil || c.Signer == nil {
		return nil, fault.Usagef("a Config needs both Signer and PublicKey, as note.GenerateKey makes them, or neither")
	}
	signed, err := note.Sign(&note.Note{Text: "epochseal key check\n"}, c.Signer)
	if err != nil {
		return nil, fmt.Errorf("the Signer does not sign: %w", err)
	}
	if _, err := note.Open(signed, note.VerifierList(verifier)); err != nil {
		return nil, fault.Usagef("the PublicKey is not that of the Signer")
	}
	return &keyfile.Signer{Signer: c.Signer, Public: public}, nil
}

// resolve returns the stored profile if it agrees with p, or the profile of a new pipeline.
func (p Profile) resolve(ctx context.Context, w *workspace.Workspace) (profile.Profile, error) {
	given := profile.Settings{
		StationField: p.StationField, TimeField: p.TimeField, EpochUnit: p.EpochUnit, Timezone: p.Timezone,
		Aggregate: p.Aggregate, Missing: p.Missing, Drop: p.Drop,
	}
	if p.Window != 0 {
		given.Window = &p.Window
	}
	if p.Salt {
		given.Salt = &p.Salt
	}
	stored, exists, err := w.StoredProfile(ctx)
	if err != nil {
		return stored, err
	}
	if exists {
		return stored, given.Confirm(stored)
	}
	return given.Apply(profile.Default())
}

// PublicKey returns the key that auditors pin, as the text of a signer.pub.
func (p *Pipeline) PublicKey() string { return p.node.Signer.Public }

// RegisterKey returns the key of the register, as a witness's operator and a policy's log line need it.
// Its name is the register's origin. It is empty if the pipeline has no register.
func (p *Pipeline) RegisterKey() string { return p.node.RegisterKey() }

// Close waits for a Seal that is under way, and releases the data folder. It may be called again.
func (p *Pipeline) Close() error {
	if p.node == nil {
		return nil
	}
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	if p.closed {
		return nil
	}
	p.closed = true
	return fault.Public(p.node.Close(context.Background()))
}
