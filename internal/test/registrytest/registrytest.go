// Package registrytest has a fake schema registry, and messages that Confluent's serializers wrote.
// The fake follows the reference of Confluent's API, and has never been compared with their server.
package registrytest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
)

// Schema is one version of a subject.
type Schema struct {
	ID         int         `json:"id"`
	GUID       string      `json:"guid,omitzero"`
	Subject    string      `json:"subject,omitzero"`
	Version    int         `json:"version,omitzero"`
	Type       string      `json:"schemaType,omitzero"` // AVRO, which is the default, PROTOBUF or JSON
	Text       string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
	// Serialized is the descriptor that a Protobuf serializer registered, in base64. The fake serves Text.
	Serialized string `json:"serialized,omitzero"`
	// Deleted marks a version that was deleted softly. Its subject serves it only with deleted=true.
	Deleted bool `json:"-"`
}

// Reference names a schema that another needs.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Options say what the fake requires of a client.
type Options struct {
	User, Password string
	Token          string
	TLS            bool
}

// Outage is a way in which the fake fails.
type Outage int

// The outages.
const (
	Up            Outage = iota
	Unavailable          // The registry answers that its store has failed.
	Disconnecting        // Connections close without an answer.
	Hanging              // No answer comes until the client gives up or the outage ends.
	ProxyNotFound        // A proxy answers with a 404 of its own.
	LoginPage            // A proxy answers with a page and status 200.
)

// Server is a fake registry on loopback.
type Server struct {
	URL string

	server  *httptest.Server
	options Options

	mu       sync.Mutex
	schemas  []Schema
	outage   Outage
	changed  chan struct{} // closed when outage changes
	requests int
}

// Start serves schemas until the test ends.
func Start(t testing.TB, options Options, schemas ...Schema) *Server {
	t.Helper()
	s := &Server{options: options, schemas: slices.Clone(schemas), changed: make(chan struct{})}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /schemas/ids/{id}", s.serveID)
	routes.HandleFunc("GET /schemas/guids/{guid}", s.serveGUID)
	routes.HandleFunc("GET /subjects/{subject}/versions/{version}", s.serveVersion)
	routes.HandleFunc("/", serveNoRoute)
	s.server = httptest.NewUnstartedServer(s.guard(routes))
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		s.server.StartTLS()
	} else {
		s.server.Start()
	}
	s.URL = s.server.URL
	t.Cleanup(func() {
		s.SetOutage(Up)
		s.server.Close()
	})
	return s
}

// Add registers more schemas.
func (s *Server) Add(schemas ...Schema) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schemas = append(s.schemas, schemas...)
}

// SetOutage begins an outage, or ends it with Up.
func (s *Server) SetOutage(outage Outage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.outage, s.changed = outage, make(chan struct{})
}

// Requests counts the requests so far, answered or not.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// ClientTLS returns settings that trust a fake with TLS.
func (s *Server) ClientTLS() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(s.server.Certificate())
	return &tls.Config{RootCAs: roots}
}

// CertificatePEM returns the certificate of a fake with TLS, which is its own authority.
func (s *Server) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw})
}

func (s *Server) guard(routes http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests++
		outage, changed := s.outage, s.changed
		s.mu.Unlock()
		switch {
		case outage == Unavailable:
			refuse(w, http.StatusInternalServerError, 50001, "The store has failed.")
		case outage == Disconnecting:
			panic(http.ErrAbortHandler)
		case outage == Hanging:
			select {
			case <-changed:
			case <-r.Context().Done():
			}
			panic(http.ErrAbortHandler)
		case outage == ProxyNotFound:
			http.NotFound(w, r)
		case outage == LoginPage:
			_, _ = io.WriteString(w, "<html>Sign in</html>")
		case !s.admits(r):
			// The credentials are echoed, so that a test sees it if a client repeats the answer.
			user, password, _ := r.BasicAuth()
			refuse(w, http.StatusUnauthorized, 401, "Refused: "+r.Header.Get("Authorization")+" "+user+" "+password)
		default:
			routes.ServeHTTP(w, r)
		}
	}
}

func (s *Server) admits(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	o := s.options
	return o.User == "" && o.Token == "" ||
		o.User != "" && user == o.User && password == o.Password ||
		o.Token != "" && r.Header.Get("Authorization") == "Bearer "+o.Token
}

func (s *Server) find(matches func(Schema) bool) (Schema, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.schemas, matches)
	if i < 0 {
		return Schema{}, false
	}
	found := s.schemas[i]
	if found.Serialized = ""; found.Type == "AVRO" {
		found.Type = ""
	}
	return found, true
}

func (s *Server) serveID(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 32)
	if err != nil {
		serveNoRoute(w, r)
		return
	}
	s.serveSchema(w, func(schema Schema) bool { return schema.ID == int(id) })
}

func (s *Server) serveGUID(w http.ResponseWriter, r *http.Request) {
	s.serveSchema(w, func(schema Schema) bool { return schema.GUID == r.PathValue("guid") })
}

func (s *Server) serveSchema(w http.ResponseWriter, matches func(Schema) bool) {
	if schema, ok := s.find(matches); ok {
		answer(w, http.StatusOK, schema)
	} else {
		refuse(w, http.StatusNotFound, 40403, "There is no such schema.")
	}
}

func (s *Server) serveVersion(w http.ResponseWriter, r *http.Request) {
	inSubject := func(schema Schema) bool {
		return schema.Subject == r.PathValue("subject") && (!schema.Deleted || r.FormValue("deleted") == "true")
	}
	if schema, ok := s.find(func(schema Schema) bool {
		return inSubject(schema) && strconv.Itoa(schema.Version) == r.PathValue("version")
	}); ok {
		answer(w, http.StatusOK, schema)
	} else if _, ok := s.find(inSubject); ok {
		refuse(w, http.StatusNotFound, 40402, "There is no such version.")
	} else {
		refuse(w, http.StatusNotFound, 40401, "There is no such subject.")
	}
}

func serveNoRoute(w http.ResponseWriter, _ *http.Request) {
	refuse(w, http.StatusNotFound, 404, "There is no such path.")
}

func refuse(w http.ResponseWriter, status, code int, message string) {
	answer(w, status, map[string]any{"error_code": code, "message": message})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // A client that has gone is no fault of the fake.
}
