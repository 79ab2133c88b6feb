package registry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode/schematext"
)

const (
	numberPath = "/schemas/ids/"
	guidPath   = "/schemas/guids/"
	// maxReferenceDepth bounds a chain of references.
	maxReferenceDepth = 32
)

var schemaTypes = map[string]string{"AVRO": format.SchemaAvro, "PROTOBUF": format.SchemaProtobuf, "JSON": format.SchemaJSON}

// Fetch returns a schema with all that it refers to. It makes one attempt.
func (c *Client) Fetch(ctx context.Context, id ID) (format.Schema, error) {
	f := fetch{client: c, texts: map[string]string{}, resolved: map[sr.SchemaReference]bool{}}
	if err := f.run(ctx, id); err != nil {
		return format.Schema{}, fmt.Errorf("schema %s: %w", id, err)
	}
	return f.schema, nil
}

// fetch gathers one schema.
type fetch struct {
	client   *Client
	schema   format.Schema
	texts    map[string]string           // of the references, by name
	resolved map[sr.SchemaReference]bool // false while a reference's own references are being fetched
}

func (f *fetch) run(ctx context.Context, id ID) error {
	path := numberPath
	if id.isGUID {
		path = guidPath
	}
	root, err := f.client.get(ctx, path+id.String(), sr.ErrSchemaNotFound)
	if err != nil {
		return err
	}
	f.schema = format.Schema{Type: schemaTypes[strings.ToUpper(cmp.Or(root.Type, "AVRO"))], Text: *root.Text}
	if f.schema.Type == "" {
		return fmt.Errorf("%w: its type is %.40q, not Avro, Protobuf or JSON", ErrUnusable, root.Type)
	}
	// A subject that was deleted softly still serves the schemas that refer to it.
	return f.follow(sr.WithParams(ctx, sr.ShowDeleted), root, 1)
}

// follow adds the references of a, each after its own.
func (f *fetch) follow(ctx context.Context, a answer, depth int) error {
	if err := f.checkSize(); err != nil {
		return err
	}
	for _, reference := range a.References {
		switch resolved, met := f.resolved[reference]; {
		case resolved:
			continue
		case met:
			return fmt.Errorf("%w: its reference %.100q leads back to itself", ErrUnusable, reference.Name)
		case depth > maxReferenceDepth:
			return fmt.Errorf("%w: its references are over %d deep", ErrUnusable, maxReferenceDepth)
		case max(len(f.resolved)+1, len(a.References)) > schematext.MaxReferences:
			return fmt.Errorf("%w: it has over %d references", ErrUnusable, schematext.MaxReferences)
		}
		f.resolved[reference] = false
		if err := f.add(ctx, reference, depth); err != nil {
			return err
		}
		f.resolved[reference] = true
	}
	return nil
}

func (f *fetch) add(ctx context.Context, r sr.SchemaReference, depth int) error {
	const latest = -1
	if strings.Trim(r.Subject, ".") == "" || max(len(r.Subject), len(r.Name)) > schematext.MaxNameBytes || r.Version < 1 && r.Version != latest {
		return fmt.Errorf("%w: its reference %.100q has no valid name, subject or version", ErrUnusable, r.Name)
	}
	path := fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(r.Subject), r.Version)
	a, err := f.client.get(ctx, path, sr.ErrSubjectNotFound, sr.ErrVersionNotFound, sr.ErrSchemaNotFound)
	if err != nil {
		return fmt.Errorf("version %d of subject %.100q: %w", r.Version, r.Subject, err)
	}
	if len(*a.Text) > format.MaxSchemaBytes {
		return fmt.Errorf("%w: %w", ErrUnusable, schematext.ErrTooLarge)
	}
	if err := f.follow(ctx, a, depth+1); err != nil {
		return err
	}
	if earlier, met := f.texts[r.Name]; !met {
		f.texts[r.Name] = *a.Text
		f.schema.References = append(f.schema.References, format.SchemaReference{Name: r.Name, Text: *a.Text})
	} else if earlier != *a.Text {
		return fmt.Errorf("%w: it refers to two different schemas as %.100q; register it with one version of each reference", ErrUnusable, r.Name)
	}
	return f.checkSize()
}

func (f *fetch) checkSize() error {
	if err := schematext.CheckSize(f.schema); err != nil {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return nil
}
