package persistence_test

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/s3test"
)

// inParts is a size that takes a multipart upload.
const inParts = 65 << 20

func TestSeaweedFS(t *testing.T) {
	if os.Getenv("EPOCHSEAL_TEST_S3") == "" {
		t.Skip("needs SeaweedFS; run `make test-s3`")
	}
	large, err := humanize.ParseBytes(cmp.Or(os.Getenv("EPOCHSEAL_TEST_S3_LARGE"), fmt.Sprint(inParts)))
	if err != nil {
		t.Fatal(err)
	}
	address := s3test.Start(t)
	s3test.Writer.Become(t)
	fresh := func(*testing.T) string { return s3test.Location(address, "archives/"+rand.Text()) }
	archiveContract(t, int64(large), fresh)

	t.Run("one of several simultaneous creates wins", func(t *testing.T) {
		expect.NoError(t, raceCreates(t, openArchive(t, fresh(t))))
	})
	t.Run("a listing of several pages", func(t *testing.T) {
		a := openArchive(t, fresh(t))
		var group errgroup.Group
		group.SetLimit(8)
		for n := range 1010 {
			group.Go(func() error { return createText(t, a, fmt.Sprintf("log/%04d", n), "") })
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		if names, err := a.List(t.Context(), "log", "0004"); err != nil || len(names) != 1005 || names[0] != "0005" {
			t.Errorf("%d names, %v", len(names), err)
		}
	})
	t.Run("a create whose answer is lost finds its own write", func(t *testing.T) {
		for _, size := range []int64{10, inParts} {
			proxy, lost := loseFirstAnswer(t, address)
			a := openArchive(t, s3test.Location(proxy, rand.Text()))
			if err := a.Create(t.Context(), "x", io.LimitReader(rand.Reader, size), size); err != nil || !lost.Load() {
				t.Errorf("%d bytes: %v; an answer was lost: %t", size, err, lost.Load())
			}
			if err := createText(t, a, "x", "another"); !errors.Is(err, fs.ErrExist) {
				t.Errorf("second create: %v", err)
			}
		}
	})
	t.Run("a reader needs no right to write", func(t *testing.T) {
		location := fresh(t)
		mustCreate(t, openArchive(t, location), "p/x", "text")
		s3test.Reader.Become(t)
		a := openArchive(t, location)
		if err := createText(t, a, "p/y", "text"); fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), "s3:PutObject") {
			t.Errorf("a reader's create: %v", err)
		}
		if names, err := a.List(t.Context(), "p", ""); err != nil || len(names) != 1 || readText(t, a, "p/x", 1, 2) != "ex" {
			t.Errorf("%q, %v", names, err)
		}
	})
	t.Run("wrong settings are named", func(t *testing.T) {
		_, err := openArchive(t, "s3://absent?endpoint=http://"+address).List(t.Context(), "", "")
		if fault.ClassOf(err) != fault.Usage || !strings.Contains(err.Error(), "no bucket absent") {
			t.Errorf("a missing bucket: %v", err)
		}
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
		_, err = openArchive(t, fresh(t)).List(t.Context(), "", "")
		if fault.ClassOf(err) != fault.Usage || strings.Contains(err.Error(), "wrong-secret") {
			t.Errorf("a wrong secret: %v", err)
		}
	})
}

// loseFirstAnswer is a proxy that passes on the first conditional write, and then reports a failure.
func loseFirstAnswer(t *testing.T, address string) (proxy string, lost *atomic.Bool) {
	lost = new(atomic.Bool)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", address },
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Header.Get("If-None-Match") != "" && lost.CompareAndSwap(false, true) {
				return io.ErrUnexpectedEOF
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), lost
}
