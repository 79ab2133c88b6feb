package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/archive/keyfile"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/read/verify"
	"github.com/epochseal/epochseal/internal/workspace"
	"github.com/epochseal/epochseal/messages"
)

// trustFlags say whom a verifier trusts. Every command that checks has the same ones.
type trustFlags struct {
	keyFiles []string
	requirementFiles
	requireAnchored bool
}

// requirementFiles name the files that hold messages.Requirements.
type requirementFiles struct {
	policy                       string
	authorities, auditors, heads []string
}

func (t *trustFlags) addTrustFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&t.keyFiles, "key", nil, "public key `file` of the operator, any one of its chain; may repeat (default: the operator's word for it)")
	flags.StringVar(&t.policy, "policy", "", "require the quorum of witnesses in this C2SP tlog-policy `file`")
	flags.StringArrayVar(&t.authorities, "tsa-ca", nil, "require a timestamp under a certificate in this PEM `file`; may repeat")
	flags.StringArrayVar(&t.auditors, "auditor", nil, "require the cosignature of the auditor with this public key `file`; may repeat")
	flags.StringArrayVar(&t.heads, "head", nil, "require that history extends the head in this `file`, from verify --save-head; may repeat")
}

func (t *trustFlags) addRequireAnchoredFlag(command *cobra.Command) {
	command.Flags().BoolVar(&t.requireAnchored, "require-anchored", false, "fail on what the ledger, or a required witness, authority or auditor, does not cover")
}

// given reports whether any of the flags is.
func (t *trustFlags) given() bool {
	return len(t.keyFiles)+len(t.authorities)+len(t.auditors)+len(t.heads) > 0 || t.policy != "" || t.requireAnchored
}

// load reads the files. One that is empty is an error, so that it cannot pass for no requirement.
func (f requirementFiles) load() (_ attestation.Policy, err error) {
	read := func(flag string, paths ...string) (texts []string) {
		for _, path := range paths {
			text, unread := keyfile.ReadText(path)
			if unread != nil {
				err = fault.Usagef("--%s: %w", flag, unread)
			} else if text == "" {
				err = fault.Usagef("--%s: %s is empty", flag, path)
			}
			texts = append(texts, text)
		}
		return texts
	}
	r := messages.Requirements{TimestampAuthorities: read("tsa-ca", f.authorities...), Heads: read("head", f.heads...)}
	if f.policy != "" {
		r.Policy = read("policy", f.policy)[0]
	}
	if err != nil {
		return attestation.Policy{}, err
	}
	if r.Auditors, err = keyfile.LoadAuditorPublic(f.auditors...); err != nil {
		return attestation.Policy{}, err
	}
	return attestation.ParsePolicy(r)
}

// options returns what the flags alone say of a check. Without --key, the log lines of a policy are the pinned keys.
func (t *trustFlags) options(offline bool) (o verify.Options, err error) {
	o = verify.Options{RequireAnchored: t.requireAnchored, Offline: offline}
	if o.Require, err = t.load(); err != nil {
		return o, err
	}
	if offline && t.requireAnchored && !o.Require.NeedsAttesters() {
		return o, fault.Usagef("--require-anchored needs the ledger, which --offline does not read, or else --policy, --tsa-ca or --auditor")
	}
	if o.Keys = o.Require.Witnesses.Logs; len(t.keyFiles) > 0 {
		o.Keys, err = keyfile.LoadPublic(t.keyFiles...)
	}
	o.Pinned = len(o.Keys) > 0
	return o, err
}

// archiveOptions returns the options that check all of a workspace's pipeline: against the pinned keys, or
// the operator's if there are none, and against its ledger unless offline.
func (t *trustFlags) archiveOptions(ctx context.Context, w *workspace.Workspace, offline bool) (verify.Options, error) {
	o, err := t.options(offline)
	if o.Catalog = w.Catalog; err == nil && !o.Pinned {
		o.Keys, err = w.OperatorKeys(ctx)
	}
	if err != nil || offline {
		return o, err
	}
	o.Ledger, err = w.OpenExistingLedger(ctx)
	return o, verify.LedgerUnreadable(err)
}

const operatorKeyNotice = "the key came from the operator, so this proves nothing against the operator; pin one with --key"

// showTrust ends a verdict. It says on whom the verdict rests, and what it does not prove.
func (a *app) showTrust(s finding.Summary) {
	if !s.KeyPinned {
		a.out.Noticef("Note: %s.", operatorKeyNotice)
	}
	switch {
	case len(s.Vouchers) > 1:
	case s.Ledger == ledger.Local:
		a.out.Noticef("Note: %s.", ledger.LocalNotice)
	case s.Ledger == finding.NoLedger:
		a.out.Noticef("Note: no ledger was read, so anchoring was not checked, and a log that was cut short or signed twice goes unnoticed.")
	}
	a.out.Linef("%s", s.TrustSentence())
}
