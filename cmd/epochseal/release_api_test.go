package main

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/epochseal/epochseal/internal/test/expect"
)

const modulePath = "github.com/epochseal/epochseal/"

func TestReleasedGoAPIRemains(t *testing.T) {
	t.Parallel()
	f := features{}
	for _, pkg := range publicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				f.addGoObject(strings.TrimPrefix(pkg.Path(), modulePath)+"."+name, object)
			}
		}
	}
	f.requireReleased(t, "go-api.txt")
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	command.Stderr = t.Output()
	output, err := command.Output()
	expect.NoError(t, err)
	return strings.Fields(string(output))
}

// publicPackages returns the types of the packages that another module can import.
func publicPackages(t *testing.T) (packages []*types.Package) {
	paths := goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "../../...")
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "/internal/") })
	args := []string{"-export", "-f", "{{.Export}}"}
	// With the settings of this test binary, the build cache already has the packages.
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	exports := goList(t, append(args, paths...)...)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[slices.Index(paths, path)])
	})
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		expect.NoError(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

func (f features) addGoObject(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		f.addf("const %s %s = %s", name, typeText(object.Type()), object.Val().ExactString())
	case *types.Var:
		f.addf("var %s %s", name, typeText(object.Type()))
	case *types.Func:
		f.addf("func %s%s", name, signatureText(object.Signature()))
	case *types.TypeName:
		f.addGoType(name, types.Unalias(object.Type()))
	}
}

func (f features) addGoType(name string, typ types.Type) {
	switch underlying := typ.Underlying().(type) {
	case *types.Interface:
		// All methods share one line, since a new method breaks other modules' implementations.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+signatureText(method.Signature()))
		}
		f.addf("type %s interface{%s}", name, strings.Join(methods, "; "))
		return
	case *types.Struct:
		f.addf("type %s struct", name)
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				f.addf("field %s.%s %s", name, field.Name(), strings.TrimSpace(typeText(field.Type())+" "+underlying.Tag(i)))
			}
		}
	default:
		f.addf("type %s %s", name, typeText(underlying))
	}
	for receiver, typ := range map[string]types.Type{name: typ, "*" + name: types.NewPointer(typ)} {
		for method := range types.NewMethodSet(typ).Methods() {
			if method.Obj().Exported() {
				f.addf("method (%s).%s%s", receiver, method.Obj().Name(), signatureText(method.Type().(*types.Signature)))
			}
		}
	}
}

var internalType = regexp.MustCompile(regexp.QuoteMeta(modulePath) + `internal/[\w/]+\.\w+`)

// typeText writes every type of an internal package as "internal", since no other module can name it.
func typeText(typ types.Type) string {
	if signature, ok := typ.(*types.Signature); ok {
		return "func" + signatureText(signature)
	}
	return strings.ReplaceAll(internalType.ReplaceAllString(types.TypeString(typ, nil), "internal"), modulePath, "")
}

// signatureText leaves out the names of parameters and results, which callers do not depend on.
func signatureText(signature *types.Signature) string {
	list := func(tuple *types.Tuple, variadic bool) string {
		var texts []string
		for variable := range tuple.Variables() {
			texts = append(texts, typeText(variable.Type()))
		}
		if variadic {
			last := len(texts) - 1
			texts[last] = "..." + strings.TrimPrefix(texts[last], "[]")
		}
		return "(" + strings.Join(texts, ", ") + ")"
	}
	text := list(signature.Params(), signature.Variadic())
	if signature.Results().Len() > 0 {
		text += " " + list(signature.Results(), false)
	}
	return text
}
