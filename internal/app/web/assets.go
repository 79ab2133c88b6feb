package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

//go:embed static
var static embed.FS

const checkerName = "receipt-checker.html"

// contentTypes replaces package mime, because the system's MIME table may give JavaScript modules a
// type that browsers refuse.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func assets() http.Handler {
	checker := receiptChecker()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		if name == "" {
			name = "index.html"
		}
		content, err := fs.ReadFile(static, "static/"+name)
		if err != nil {
			writeError(w, statusErrorf(http.StatusNotFound, "there is no such page"))
			return
		}
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
		if name == checkerName {
			content = checker
			attach(w, contentTypes[".html"], checkerName)
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", `"`+digest(string(content))+`"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

func source(name string) string {
	content, err := fs.ReadFile(static, "static/"+name)
	if err != nil {
		panic(err)
	}
	return string(content)
}

// receiptChecker builds the checker as a single HTML file, because a page at file:// cannot import
// modules. Its content security policy allows its own script and style, and no network access.
func receiptChecker() []byte {
	script, style := "\n"+inline("checker.js", new([]string)), "\n"+source("base.css")+"\n"+source("certificate.css")
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; " +
		"script-src 'sha256-" + digest(script) + "'; style-src 'sha256-" + digest(style) + "'"
	return []byte(strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script).Replace(source(checkerName)))
}

var (
	importLine = regexp.MustCompile(`(?m)^import \{[^}]*\} from "(.+)";\n`)
	exportWord = regexp.MustCompile(`(?m)^export `)
)

// inline returns the source of a module, preceded by its imports that are not yet listed in done.
// All modules end up in one scope, so their top-level names must be unique.
func inline(name string, done *[]string) string {
	if slices.Contains(*done, name) {
		return ""
	}
	*done = append(*done, name)
	var all strings.Builder
	module := source(name)
	for _, match := range importLine.FindAllStringSubmatch(module, -1) {
		all.WriteString(inline(path.Join(path.Dir(name), match[1]), done))
	}
	return all.String() + exportWord.ReplaceAllString(importLine.ReplaceAllString(module, ""), "") + "\n"
}
