package export

import (
	"io"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// node is the IRI of a thing. In JSON it is a reference to that thing.
type node struct {
	ID string `json:"@id"`
}

// named returns the node at a path, each part of which may be any text.
func named(path ...string) node {
	parts := make([]string, len(path))
	for i, part := range path {
		if parts[i] = url.PathEscape(part); strings.Trim(part, ".") == "" {
			parts[i] = strings.ReplaceAll(part, ".", "%2E") // or a parser may resolve it
		}
	}
	return node{"urn:epochseal:" + strings.Join(parts, "/")}
}

// typed is a literal of an XML Schema type. As a JSON number, a decimal would become a double.
type typed struct {
	Value string `json:"@value"`
	Type  string `json:"@type"`
}

type properties map[string]any

// graph streams a JSON-LD document, a node to a line, and keeps its first error.
type graph struct {
	out       io.Writer
	separator string
	described map[node]bool
	err       error
}

func newGraph(out io.Writer, context string) *graph {
	g := &graph{out: out, separator: "\n", described: map[node]bool{}}
	g.write(`{"@context":` + context + `,"@graph":[`)
	return g
}

func (g *graph) write(s string) {
	if g.err == nil {
		_, g.err = io.WriteString(g.out, s)
	}
}

// describe writes a node, whose classes are separated by spaces, and returns it.
func (g *graph) describe(subject node, classes string, p properties) node {
	p["@id"], p["@type"] = subject.ID, strings.Fields(classes)
	if g.write(g.separator); g.err == nil {
		g.separator, g.err = ",\n", json.MarshalWrite(g.out, p, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return subject
}

// once is describe for what many windows share.
func (g *graph) once(subject node, classes string, p properties) node {
	if !g.described[subject] {
		g.described[g.describe(subject, classes, p)] = true
	}
	return subject
}

func (g *graph) close() error {
	g.write("\n]}\n")
	return g.err
}
