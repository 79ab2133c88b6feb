package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format/profile"
	"github.com/epochseal/epochseal/internal/format/trust"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/internal/workspace"
)

type statementFlags struct {
	prove.StatementRequest
	periodFlags
	trustFlags
	zkFlags
	between, by, output string
	maxGap              time.Duration
}

func (a *app) statementCommand() *cobra.Command {
	var f statementFlags
	command := &cobra.Command{
		Use:   "statement --station NAME --field FIELD --from TIME --to TIME",
		Short: "Prove a claim about a whole period, in one small file",
		Long: `Write a statement: a file that proves the figures of one field of one station over a period, and that
the claims are true of them. Anyone can check it offline, with verify or in a browser. It needs the index.

If a claim is false, nothing is written, and the first times that break it are shown. The time before the
first value and after the last counts as a gap. A claim is false over a period without a value.

With --zk it hides the values: it shows only the claims, the counts, and with --reveal sum the total. A refusal
then shows no value or time either. It takes a field from index --zk, and a proving key from the recipient's zk-setup.

The statement is made from the newest summary that meets --policy, --tsa-ca, --auditor and --head. Give the
flags that its recipient will. It needs no signing key, and works beside a running pipeline.

Exit status: 0 it is written, 1 a claim is false or a requirement is not met.`,
		Example: `  epochseal statement --station fridge-7 --field temperature --from 2026-03-01 --to 2026-04-01 \
      --timezone Europe/Berlin --between 2,8 --max-gap 15m -o march.json
  epochseal statement --station meter-3 --field kWh --from 2026-01-01 --to 2027-01-01 --by month -o 2026.json
  epochseal statement --station meter-3 --field kWh --from 2026-02-01 --to 2026-03-01 \
      --zk --zk-key utility.proving --reveal sum -o february.json
  epochseal verify march.json --key signer.pub`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.state(command.Context(), &f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.Station, "station", "", "the station's `name`")
	flags.StringVar(&f.Field, "field", "", "an indexed `field`")
	f.addPeriodFlags(command)
	flags.StringVar(&f.between, "between", "", "claim that every value is in this `range`, such as 2,8, with its bounds")
	flags.DurationVar(&f.maxGap, "max-gap", 0, "claim that no time without a value is longer than this")
	flags.BoolVar(&f.Claims.AllowExcluded, "allow-excluded", false, "let the claims leave aside values that corrections exclude; the statement says so")
	flags.StringVar(&f.by, "by", "", "add a row for each `unit`: day or month")
	flags.BoolVar(&f.WithRecords, "with-records", false, "add the period's records, of which none can then be left out")
	flags.StringVarP(&f.output, "output", "o", "", "`file` to write (default: standard output)")
	f.addZKFlags(command)
	f.addTrustFlags(command)
	requireFlags(command, "station", "field", "from", "to")
	onlyTyped(command, "by", "output", "allow-excluded", "with-records")
	completeWith(command, "by", "day", "month")
	return command
}

func (f *statementFlags) readClaims(typed map[string]bool) (err error) {
	if typed["max-gap"] || f.maxGap != 0 {
		if f.maxGap <= 0 || f.maxGap%time.Millisecond != 0 {
			return fault.Usagef("--max-gap %s: give a positive duration in whole milliseconds, such as 15m", f.maxGap)
		}
		f.Claims.MaxGapMillis = f.maxGap.Milliseconds()
	}
	if !typed["between"] && f.between == "" {
		return nil
	}
	f.Claims.Between, err = prove.ParseBetween(f.between)
	return err
}

func (f *statementFlags) readPeriod() (err error) {
	p := &f.Period
	if p.From, p.To, err = f.bounds(); err != nil || f.by == "" {
		return err
	}
	zone, _ := profile.LoadZone(f.timezone) // bounds has checked it.
	p.Cuts, err = prove.Cuts(*p, f.by, zone)
	return err
}

func (a *app) state(ctx context.Context, f *statementFlags) error {
	if err := cmp.Or(f.readClaims(a.typed), f.readPeriod(), spareKey("--output", f.output)); err != nil {
		return err
	}
	w, err := workspace.OpenExisting(ctx, a.workspace)
	if err != nil {
		return err
	}
	o, err := f.archiveOptions(ctx, w, true)
	if err != nil {
		return err
	}
	if f.Keys, err = trust.New(o.Keys...); err != nil {
		return err
	}
	f.Require = o.Require
	if f.Prover, f.RevealSum, err = a.prover(f.zkFlags); err != nil {
		return err
	}
	stated, err := prove.Statement(ctx, w.Catalog, f.StatementRequest)
	if refusal, refused := errors.AsType[*prove.FalseClaim](err); refused {
		a.showFalseClaim(refusal, f.Period.From.Location())
		if f.zk {
			a.out.Noticef("Without --zk, the refusal shows the values and times that break the claim.")
		}
		return fault.Evidencef("the claim is false, so no statement was written")
	} else if err != nil {
		return err
	}
	return a.writeStatement(stated, f.output)
}

func (a *app) writeStatement(stated prove.Stated, path string) error {
	if stated.Later > 0 {
		a.out.Noticef("The register has %s after the statement's summary, and the statement knows nothing of what came since.", text.Count(stated.Later, "entry"))
	}
	if len(stated.Register.Attestations) == 0 {
		a.out.Noticef("No witness, authority or auditor has attested this summary, so the statement is the operator's word.")
	}
	if stated.ZK != nil && stated.ZK.Sum != nil && stated.ZK.Count == 1 {
		a.out.Noticef("The period has one value, so its sum shows that reading.")
	}
	if n := stated.ListedOutside(); n > 0 {
		a.out.Noticef("The statement's corrections also list %s outside the period, by time and hash. Unless the pipeline is salted, their values can be guessed.", text.Count(n, "record"))
	}
	data := stated.Encode()
	if path == "" || path == "-" {
		_, err := a.out.Write(data)
		return err
	}
	if err := writeResult("--output", path, data); err != nil {
		return err
	}
	a.out.Linef("%s\nWrote %s, %s.", stated.Sentence(stated.Certificate), text.Safe(path), humanize.Bytes(uint64(len(data))))
	a.out.Object(map[string]any{"kind": "written", "file": path, "bytes": len(data)})
	return nil
}

// showFalseClaim uses stderr, since stdout may be the file that was to hold the statement.
func (a *app) showFalseClaim(refusal *prove.FalseClaim, zone *time.Location) {
	a.out.Object(struct {
		Kind string `json:"kind"`
		*prove.FalseClaim
	}{"refusal", refusal})
	a.out.Noticef("%s\nThat is by the newest summary that meets the requirements, of %s.", refusal.Describe(zone), refusal.SummaryTime.In(zone).Format(time.RFC3339))
	if slices.ContainsFunc(refusal.Breaches, func(b prove.Breach) bool { return b.Kind == prove.Excluded }) {
		a.out.Noticef("With --allow-excluded, a claim leaves excluded values aside and says so; `epochseal correct --list` shows the reasons.")
	}
}
