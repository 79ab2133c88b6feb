package main

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/read/prove"
)

func (j *exportJob) writeBundle(ctx context.Context, out io.Writer) (windows int, err error) {
	c, s := j.source.Catalog, prove.Selection{Stations: j.flags.stations.values, Filter: j.source.Filter}
	if checked := j.source.Checked; checked != nil {
		s.Found, s.Checked = checked.Windows, &prove.Checked{Heads: checked.Heads, Keys: checked.Keys}
	} else {
		if s.Found, err = s.Find(ctx, c); err != nil {
			return 0, err
		}
		defer s.Found.Close()
	}
	if j.flags.attested {
		leftOut, err := s.Attest(ctx, c.Register(), j.checks.Require.Heads)
		if err != nil {
			return 0, err
		}
		j.noteUnattested(*s.Attested)
		if leftOut > 0 {
			j.out.Noticef("The bundle leaves out %s that no attested summary covers yet.", text.Count(leftOut, "checkpoint"))
		}
	}
	if j.written.Removed, err = j.source.Removed(ctx, s.Found, s.Stations...); err != nil {
		return 0, err
	}
	j.noteCorrectedBundle(ctx, s)
	return prove.Bundle(ctx, out, c, s, j.source.Heads)
}

// noteCorrectedBundle says if corrections touch the windows of a bundle, which has no place for them.
func (j *exportJob) noteCorrectedBundle(ctx context.Context, s prove.Selection) {
	view, err := j.source.Corrections(ctx)
	if err != nil {
		j.noteUnreadCorrections(err)
		return
	}
	touches := func(station string) bool {
		return view.Touches(archive.Filter{Station: station, From: s.Filter.From, To: s.Filter.To})
	}
	if touches(s.Filter.Station) || slices.ContainsFunc(s.Stations, touches) {
		j.out.Noticef("Corrections exclude some of these records. A bundle shows only what was sealed; `epochseal statement --with-records` also shows what is excluded.")
	}
}

// repeatedFlag keeps every value given to a flag that would keep only the last.
type repeatedFlag struct {
	pflag.Value
	values []string
}

func (f *repeatedFlag) watch(flag *pflag.Flag) { f.Value, flag.Value = flag.Value, f }

func (f *repeatedFlag) Set(value string) error {
	f.values = append(f.values, value)
	return f.Value.Set(value)
}
