package registry_test

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode/registry"
	"github.com/epochseal/epochseal/internal/test/registrytest"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

const secret = "s3cret"

var (
	one    = testenv.Must(registry.ParseID("1"))
	simple = registrytest.Schema{ID: 1, Text: `"int"`}
)

// expect checks that err is of that kind, or of neither if kind is nil, and what it says.
func expect(t *testing.T, err, kind error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), secret) ||
		strings.Contains(err.Error(), base64.StdEncoding.EncodeToString([]byte("ann:"+secret))) {
		t.Fatalf("got %v, want %q and no secret", err, words)
	}
	for _, sentinel := range []error{registry.ErrUnknown, registry.ErrUnusable} {
		if errors.Is(err, sentinel) != errors.Is(kind, sentinel) {
			t.Errorf("%v is not of the kind %v", err, kind)
		}
	}
}

func fetchOne(t *testing.T, options registry.Options) error {
	t.Helper()
	schema, err := connect(t, options).Fetch(t.Context(), one)
	if err == nil && schema.Text != simple.Text {
		t.Errorf("got %+v", schema)
	}
	return err
}

func TestCredentialsAndTLS(t *testing.T) {
	server := registrytest.Start(t, registrytest.Options{User: "ann", Password: "right", Token: "token", TLS: true}, simple)
	for _, o := range []registry.Options{{User: "ann", Password: "right"}, {Token: "token"}} {
		o.URL = server.URL + "/"
		expect(t, fetchOne(t, o), nil, "certificate of its authority")
		o.TLS = server.ClientTLS()
		if err := fetchOne(t, o); err != nil {
			t.Error(err)
		}
	}
	for _, o := range []registry.Options{{}, {User: "ann", Password: secret}, {Token: secret}} {
		o.URL, o.TLS = server.URL, server.ClientTLS()
		expect(t, fetchOne(t, o), nil, "check the user and password")
	}
}

func TestBadOptions(t *testing.T) {
	const address = "http://127.0.0.1:1"
	for words, o := range map[string]registry.Options{
		"not valid":   {URL: "127.0.0.1:1"},
		"one URL":     {URL: "http://ann:" + secret + "/@127.0.0.1"},
		"credentials": {URL: "http://ann:" + secret + "@127.0.0.1"},
		"query":       {URL: address + "?token=" + secret},
		"only one":    {URL: address, User: "ann", Token: secret},
		"no user":     {URL: address, Password: secret},
		"line break":  {URL: address, Token: secret + "\n"},
		"use https":   {URL: address, TLS: &tls.Config{}},
	} {
		_, err := registry.New(o)
		expect(t, err, nil, words)
	}
}

func TestOnlyTheRegistrySaysThatASchemaIsUnknown(t *testing.T) {
	server := registrytest.Start(t, registrytest.Options{})
	client := connect(t, registry.Options{URL: server.URL})
	for _, id := range []string{"1", "30313233-3435-3637-3839-616263646566"} {
		_, err := client.Fetch(t.Context(), testenv.Must(registry.ParseID(id)))
		expect(t, err, registry.ErrUnknown, id)
	}
	expect(t, fetchOne(t, registry.Options{URL: server.URL + "/wrong"}), nil, "its path")
	server.Add(simple)
	for outage, words := range map[registrytest.Outage]string{
		registrytest.Unavailable: "status 500", registrytest.Disconnecting: "cannot reach",
		registrytest.ProxyNotFound: "status 404", registrytest.LoginPage: "is no schema",
	} {
		server.SetOutage(outage)
		before := server.Requests()
		expect(t, fetchOne(t, registry.Options{URL: server.URL}), nil, words)
		if attempts := server.Requests() - before; attempts != 1 {
			t.Errorf("there were %d attempts", attempts)
		}
	}

	server.SetOutage(registrytest.Hanging)
	ctx, cancel := context.WithCancel(t.Context())
	before := server.Requests()
	go func() {
		for server.Requests() == before && ctx.Err() == nil {
			runtime.Gosched()
		}
		cancel()
	}()
	if _, err := client.Fetch(ctx, one); !errors.Is(err, context.Canceled) {
		t.Errorf("a hanging registry gives %v", err)
	}
	server.SetOutage(registrytest.Up)
	if _, err := client.Fetch(t.Context(), one); err != nil {
		t.Error(err)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) registry.Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return registry.Options{URL: server.URL, Token: secret}
}

func TestRedirects(t *testing.T) {
	other := registrytest.Start(t, registrytest.Options{}, simple)
	for _, target := range []string{other.URL, ""} {
		expect(t, fetchOne(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, target+r.URL.Path, http.StatusTemporaryRedirect)
		})), nil, "redirect")
	}
	if other.Requests() > 0 {
		t.Error("the redirect to another server was followed")
	}
	if err := fetchOne(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			return
		}
		_, _ = io.WriteString(w, `{"schema":"\"int\""}`)
	})); err != nil {
		t.Error(err)
	}
}

func TestAnswersThatAreNoSchema(t *testing.T) {
	expect(t, fetchOne(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })), nil, "is no schema")
	spaces := strings.Repeat(" ", 1<<20)
	for contentType, kind := range map[string]error{"application/json": registry.ErrUnusable, "text/html": nil} {
		expect(t, fetchOne(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, spaces)
			}
		})), kind, "schema")
	}
}

// subject returns version 1 of a subject whose text is its name. The subject "root" has id 1.
func subject(name string, needs ...string) registrytest.Schema {
	s := registrytest.Schema{Subject: name, Version: 1, Type: "PROTOBUF", Text: name}
	if name == "root" {
		s.ID = 1
	}
	for _, need := range needs {
		s.References = append(s.References, registrytest.Reference{Name: need, Subject: need, Version: 1})
	}
	return s
}

func TestReferencesComeOnceAndAfterTheirOwn(t *testing.T) {
	shared := subject("a/b c?")
	shared.Deleted = true
	server := registrytest.Start(t, registrytest.Options{},
		subject("root", "left", "right"), subject("left", shared.Subject), subject("right", shared.Subject), shared)
	got, err := connect(t, registry.Options{URL: server.URL}).Fetch(t.Context(), one)
	want := format.Schema{Type: format.SchemaProtobuf, Text: "root", References: []format.SchemaReference{
		{Name: shared.Subject, Text: shared.Subject}, {Name: "left", Text: "left"}, {Name: "right", Text: "right"},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" || server.Requests() != 4 {
		t.Errorf("%d requests give %v\n%s", server.Requests(), err, diff)
	}
}

func TestUnusableSchemas(t *testing.T) {
	deep := []registrytest.Schema{subject("root", "0")}
	var many []string
	for i := range 257 {
		deep = append(deep, subject(fmt.Sprint(i), fmt.Sprint(i+1)))
		many = append(many, fmt.Sprint(i))
	}
	half := func(s registrytest.Schema) registrytest.Schema {
		s.Text = strings.Repeat("a", format.MaxSchemaBytes/2)
		return s
	}
	torn := subject("root", "a", "b")
	torn.References[1].Name = "a"
	for words, schemas := range map[string][]registrytest.Schema{
		"leads back":     {subject("root", "a"), subject("a", "root"), subject("root", "a")},
		"over 32 deep":   deep,
		"over 256":       {subject("root", many...)},
		"over 1 MiB":     {half(subject("root", "a")), half(subject("a"))},
		"two different":  {torn, subject("a"), subject("b")},
		"no valid name":  {subject("root", "..")},
		`type is "YAML"`: {{ID: 1, Type: "YAML"}},
	} {
		expect(t, fetchOne(t, registry.Options{URL: registrytest.Start(t, registrytest.Options{}, schemas...).URL}), registry.ErrUnusable, words)
	}
	server := registrytest.Start(t, registrytest.Options{}, subject("root", "gone"))
	expect(t, fetchOne(t, registry.Options{URL: server.URL}), registry.ErrUnknown, `subject "gone"`)
}
