package web

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/epochseal/epochseal/internal/archive"
	"github.com/epochseal/epochseal/internal/archive/pack"
	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/record"
	"github.com/epochseal/epochseal/internal/format/window"
	"github.com/epochseal/epochseal/internal/read/listing"
)

const (
	// A page of records ends before its limit once it holds maxPageBytes.
	maxPageBytes   = 2 << 20
	payloadTimeout = 10 * time.Minute
)

func (p *Page) openPayload(ctx context.Context, payload format.Payload) (io.ReadCloser, error) {
	r, err := pack.Exact{Store: p.Workspace.Catalog.Archive}.Open(ctx, payload)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Evidencef("the pack %s is missing; run `epochseal verify`", payload.Path)
	}
	return r, err
}

func (p *Page) openRevision(ctx context.Context, r listing.Revision) (io.ReadCloser, error) {
	w, err := p.segments.entry(ctx, r)
	if err != nil {
		return nil, err
	}
	return p.openPayload(ctx, w.Payload)
}

// merge writes to out the union of a window's parts.
func (p *Page) merge(ctx context.Context, parts []listing.Revision, out io.Writer) (format.Content, error) {
	rules, err := window.NewRules(*p.index.Summary().Profile)
	if err != nil {
		return format.Content{}, err
	}
	var payloads []io.Reader
	entries := make([]archive.Window, len(parts))
	for i, part := range parts {
		if entries[i], err = p.segments.entry(ctx, part); err != nil {
			return format.Content{}, err
		}
		payload, err := p.openPayload(ctx, entries[i].Payload)
		if err != nil {
			return format.Content{}, err
		}
		defer payload.Close()
		payloads = append(payloads, payload)
	}
	summary, err := window.Union(rules.With(archive.Fields(entries)), payloads, out)
	return summary.Content, err
}

// openRecords opens the records of a window. A single part is returned as stored, without checks.
// Several parts are merged into their union.
func (p *Page) openRecords(ctx context.Context, parts []listing.Revision) (io.ReadCloser, error) {
	if len(parts) == 1 {
		return p.openRevision(ctx, parts[0])
	}
	r, w := io.Pipe()
	go func() {
		_, err := p.merge(ctx, parts, w)
		w.CloseWithError(err)
	}()
	return r, nil
}

type recordsAnswer struct {
	Records []string `json:"records"`
	Next    int64    `json:"next,omitzero"`
}

func (p *Page) records(ctx context.Context, args *params) (any, error) {
	offset, limit := args.number("offset", 0, 0, maxCount), args.number("limit", defaultLimit, 1, maxLimit)
	parts, err := p.choose(args)
	if err != nil {
		return nil, err
	}
	payload, err := p.openRecords(ctx, parts)
	if err != nil {
		return nil, err
	}
	defer payload.Close()
	var answer recordsAnswer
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
	return download(func(w http.ResponseWriter) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), payloadTimeout)
		defer cancel()
		payload, err := p.openPayload(ctx, chosen.Payload)
		if err != nil {
			writeError(w, err)
			return
		}
		defer payload.Close()
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(payloadTimeout)) // If this fails, requestTimeout still applies.
		attach(w, "application/x-ndjson", "payload.ndjson")
		if _, err := io.Copy(w, payload); err != nil {
			// Abort the connection, so that the client cannot mistake a failed read for a short
			// payload.
			panic(http.ErrAbortHandler)
		}
	}), nil
}
