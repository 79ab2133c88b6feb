package export

import (
	"io"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// node is the IRI of a resource. It is encoded as a JSON-LD reference to that resource.
type node struct {
	ID string `json:"@id"`
}

// named returns the node for a path. It escapes the parts, so they may hold any text.
func named(path ...string) node {
	parts := make([]string, len(path))
	for i, part := range path {
		parts[i] = url.PathEscape(part)
		if strings.Trim(part, ".") == "" {
			parts[i] = strings.ReplaceAll(part, ".", "%2E") // An IRI parser may resolve "." and "..".
		}
	}
	return node{"urn:epochseal:" + strings.Join(parts, "/")}
}

// typed is a literal with an XML Schema type. Decimals need it, because a JSON number would be read
// as a double.
type typed struct {
	Value string `json:"@value"`
	Type  string `json:"@type"`
}

type properties map[string]any

// graph streams a JSON-LD document with one node per line. It keeps the first error in err.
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

// describe writes subject with its properties, and returns it. classes is separated by spaces.
func (g *graph) describe(subject node, classes string, p properties) node {
	p["@id"], p["@type"] = subject.ID, strings.Fields(classes)
	g.write(g.separator)
	if g.err == nil {
		g.separator, g.err = ",\n", json.MarshalWrite(g.out, p, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return subject
}

// once is like describe, but writes each subject only once. It is for nodes that windows share.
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
