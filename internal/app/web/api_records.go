package web

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format/record"
)

// A page of records ends before its limit once it holds maxPageBytes.
const maxPageBytes = 2 << 20

type recordsAnswer struct {
	Records []string `json:"records"`
	Next    int64    `json:"next,omitzero"`
	// Stored is set if the payload is not as it was committed.
	Stored storage `json:"stored,omitzero"`
}

func (p *Page) records(ctx context.Context, args *params) (any, error) {
	offset, limit := args.paging()
	parts, err := p.choose(args)
	if err != nil {
		return nil, err
	}
	payload, stored, err := p.newPayloadReader().openAsStored(ctx, parts)
	if err != nil {
		return nil, err
	}
	defer payload.Close()
	answer := recordsAnswer{Stored: stored}
	lines := bufio.NewScanner(payload)
	lines.Buffer(make([]byte, 64<<10), record.MaxBytes+1)
	for n, size := int64(0), 0; ctx.Err() == nil && lines.Scan(); n++ {
		if n == offset+limit || size >= maxPageBytes {
			answer.Next = n
			break
		}
		if n >= offset {
			answer.Records, size = append(answer.Records, lines.Text()), size+len(lines.Bytes())
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fault.Evidencef("the payload has a line that is too long for a record; run `epochseal verify`")
	}
	return answer, errors.Join(lines.Err(), ctx.Err())
}

func (p *Page) payload(ctx context.Context, args *params) (any, error) {
	chosen, _, err := p.chooseOne(ctx, args)
	if err != nil {
		return nil, err
	}
	return streamed("application/x-ndjson", "payload.ndjson", func(ctx context.Context, out io.Writer) error {
		payloads := p.newPayloadReader()
		if _, err := payloads.locate(ctx, chosen.Log, &chosen.Entry); err != nil {
			return err
		}
		payload, err := payloads.Open(ctx, chosen.Payload)
		if err != nil {
			return err
		}
		defer payload.Close()
		_, err = io.Copy(out, payload)
		return err
	}), nil
}
