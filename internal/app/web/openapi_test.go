package web

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const apiPrefix = "/api/v1"

// description is docs/openapi.yaml, made strict: an object may have only the members that it lists.
var description = sync.OnceValue(func() *openapi3.T {
	spec := testenv.Must(openapi3.NewLoader().LoadFromFile("../../../docs/openapi.yaml"))
	for _, path := range spec.Paths.Map() {
		for _, response := range path.Get.Responses.Map() {
			for _, content := range response.Value.Content {
				forbidOtherMembers(content.Schema)
			}
		}
	}
	return spec
})

func forbidOtherMembers(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	s := ref.Value
	for _, member := range s.Properties {
		s.AdditionalProperties.Has = new(false)
		forbidOtherMembers(member)
	}
	forbidOtherMembers(s.Items)
	forbidOtherMembers(s.AdditionalProperties.Schema)
}

// holdToDescription checks an answer of the API against the description, and the request too if it succeeded.
// Every request of this package's tests goes through it.
func holdToDescription(t *testing.T, r *http.Request, answer *httptest.ResponseRecorder) {
	t.Helper()
	name := strings.TrimPrefix(r.URL.Path, apiPrefix)
	path := description().Paths.Value(name)
	if path == nil || r.Method != http.MethodGet || name == r.URL.Path {
		return
	}
	asked := &openapi3filter.RequestValidationInput{
		Request: r, Route: &routers.Route{Spec: description(), Path: name, PathItem: path, Method: r.Method, Operation: path.Get},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	if answer.Code == http.StatusOK {
		for parameter := range r.URL.Query() {
			if path.Get.Parameters.GetByInAndName("query", parameter) == nil {
				t.Errorf("%s: the description lacks the parameter %s", r.URL, parameter)
			}
		}
		if err := openapi3filter.ValidateRequest(t.Context(), asked); err != nil {
			t.Errorf("%s: the description forbids the request: %v", r.URL, err)
		}
	}
	err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: answer.Code, Header: answer.Header(), Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())),
	})
	if err != nil {
		t.Errorf("%s: the description forbids the answer: %.1500v", r.URL, err)
	}
}

func TestTheDescriptionIsValidAndHasEveryRouteAndParameter(t *testing.T) {
	if err := description().Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	var paths []string
	parameters := map[string]bool{}
	for name, path := range description().Paths.Map() {
		paths = append(paths, apiPrefix+name)
		for _, parameter := range path.Get.Parameters {
			parameters[parameter.Value.Name] = true
		}
	}
	slices.Sort(paths)
	expect.Equal(t, "the routes", paths, slices.Sorted(maps.Keys(new(Page).routes())))

	read, reading := map[string]bool{}, regexp.MustCompile(`(?:\b(?:p|args)\.(?:Get|required|number|time|flag)\(|oneOf\(\w+, |p\.Values\[)"(\w+)"`)
	for _, name := range testenv.Must(filepath.Glob("*.go")) {
		for _, match := range reading.FindAllSubmatch(testenv.Must(os.ReadFile(name)), -1) {
			read[string(match[1])] = true
		}
	}
	expect.Equal(t, "the parameters that the server reads", slices.Sorted(maps.Keys(read)), slices.Sorted(maps.Keys(parameters)))
}
