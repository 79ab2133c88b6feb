package web

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/attestation"
	"github.com/epochseal/epochseal/internal/format/statement"
	"github.com/epochseal/epochseal/internal/read/prove"
	"github.com/epochseal/epochseal/messages"
)

// state makes a statement under the keys that the operator states. Whoever gets it pins a key of their own.
func (p *Page) state(ctx context.Context, request prove.StatementRequest) (_ prove.Stated, err error) {
	if request.Keys, err = p.Workspace.StatedKeys(ctx); err != nil {
		return prove.Stated{}, err
	}
	return prove.Statement(ctx, p.Workspace.Catalog, request)
}

func (p *params) claims() (c statement.Claims) {
	var err error
	if p.Get("between") != "" {
		if c.Between, err = prove.ParseBetween(p.Get("between")); err != nil {
			p.failf("%s", fault.LibraryText(err))
		}
	}
	if p.Get("maxGap") != "" {
		gap, err := time.ParseDuration(p.Get("maxGap"))
		c.MaxGapMillis = gap.Milliseconds()
		if err != nil || gap <= 0 || gap%time.Millisecond != 0 {
			p.failf("maxGap: give a positive duration in whole milliseconds, such as 15m")
		}
	}
	c.AllowExcluded = p.flag("allowExcluded")
	return c
}

func (p *params) statementRequest() (r prove.StatementRequest, err error) {
	p.required("from")
	p.required("to")
	f, zone, by := p.filter(), p.zone(), oneOf(p, "by", "day", "month")
	r = prove.StatementRequest{Station: f.Station, Field: p.required("field"), Claims: p.claims(), WithRecords: p.flag("withRecords")}
	if p.err != nil {
		return r, p.err
	}
	r.Period = (statement.Period{From: *f.From, To: *f.To})
	if by != "" {
		if r.Period.Cuts, err = prove.Cuts(r.Period, by, zone); err != nil {
			return r, err
		}
	}
	r.Require, err = attestation.ParsePolicy(messages.Requirements{Policy: p.Get("policy"), Auditors: strings.Fields(p.Get("auditors")), Heads: p.Values["head"]})
	return r, err
}

// refusal is the answer to a claim that is false.
type refusal struct {
	Error string `json:"error"`
	*prove.FalseClaim
}

func (p *Page) statement(ctx context.Context, args *params) (any, error) {
	request, err := args.statementRequest()
	var stated prove.Stated
	if err == nil {
		stated, err = p.state(ctx, request)
	}
	if claim, refused := errors.AsType[*prove.FalseClaim](err); refused {
		return download(func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, http.StatusUnprocessableEntity, refusal{claim.Error(), claim})
		}), nil
	}
	if err != nil {
		// The parameters are not the command's flags.
		return nil, statusErrorf(statusOf(err), "%s", fault.LibraryText(err))
	}
	return file("statement.json", stated.Encode()), nil
}
