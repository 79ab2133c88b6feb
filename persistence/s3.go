package persistence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	s3Attempts = 4
	// s3IdleTimeout is how long a connection may transfer nothing before it fails.
	s3IdleTimeout = time.Minute
)

// s3Archive keeps objects in a bucket of a store that honors If-None-Match on writes.
type s3Archive struct {
	s3Location
	client *minio.Core
	// worked is set by the first successful request. Before that, a refused request means wrong
	// settings. After that, it may be a temporary fault of the store, and is worth retrying.
	worked atomic.Bool
}

func openS3(location string) (*s3Archive, error) {
	l, err := parseS3Location(location, os.Getenv)
	if err != nil {
		return nil, err
	}
	creds, err := l.credentials()
	if err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(l.secure)
	if err != nil {
		return nil, err
	}
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return idleTimeoutConn{conn}, nil
	}
	client, err := minio.NewCore(l.host, &minio.Options{
		Creds: creds, Secure: l.secure, Region: l.region, BucketLookup: l.lookup, Transport: transport, MaxRetries: s3Attempts,
	})
	if err != nil {
		return nil, fault.Usagef("S3 endpoint: %w", err)
	}
	return &s3Archive{s3Location: l, client: client}, nil
}

// idleTimeoutConn fails after s3IdleTimeout without traffic. It does not limit a whole transfer,
// which may have many gigabytes.
type idleTimeoutConn struct{ net.Conn }

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(s3IdleTimeout)) // Fails only if Read will.
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(s3IdleTimeout)) // Fails only if Write will.
	return c.Conn.Write(p)
}

func (a *s3Archive) key(name string) (string, error) {
	if !validObjectName(name) {
		return "", fmt.Errorf("%q is not a name in an archive", name)
	}
	return a.prefix + name, nil
}

// explain adds the object's URL to err, and maps S3's error codes to the errors of Archive.
func (a *s3Archive) explain(key string, err error) error {
	if err == nil {
		a.worked.Store(true)
		return nil
	}
	refusal := fault.Usagef
	if a.worked.Load() {
		refusal = fmt.Errorf
	}
	where := "s3://" + a.bucket + "/" + key
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchKey:
		return fmt.Errorf("%s: %w", where, fs.ErrNotExist)
	case response.StatusCode == http.StatusPreconditionFailed:
		return fmt.Errorf("%s: %w", where, fs.ErrExist)
	case response.StatusCode == http.StatusConflict:
		return fmt.Errorf("%s: %w", where, errConflict)
	case response.Code == minio.NoSuchBucket:
		return refusal("%s has no bucket %s; create it, or check the archive's URL", a.host, a.bucket)
	case response.StatusCode == http.StatusForbidden:
		return refusal("%s: %s denies access (%s); %s. Readers need s3:GetObject and s3:ListBucket, writers also s3:PutObject, and expire and erase the rights that docs/lifecycle.md lists",
			where, a.host, response.Code, credentialAdvice)
	case response.StatusCode == http.StatusNotImplemented:
		return refusal("%s: %s does not implement this request; the archive needs a store with conditional writes", where, a.host)
	}
	return fmt.Errorf("%s: %w", where, err)
}

func (a *s3Archive) open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, version, error) {
	key, err := a.key(name)
	if err != nil {
		return nil, version{}, err
	}
	var options minio.GetObjectOptions
	switch {
	case length == 0: // HTTP has no empty range.
		return a.openNothing(ctx, key)
	case length > 0 && length < math.MaxInt64-offset:
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	case offset > 0:
		options.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	body, info, header, err := a.client.GetObject(ctx, a.bucket, key, options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return a.openNothing(ctx, key)
	}
	if err := a.explain(key, err); err != nil {
		return nil, version{}, err
	}
	if _, total, ranged := strings.Cut(header.Get("Content-Range"), "/"); ranged {
		info.Size, err = strconv.ParseInt(total, 10, 64)
	} else if offset > 0 && info.Size != 0 {
		err = errors.New("the store ignored the range that was asked for")
	}
	if err != nil {
		return nil, version{}, errors.Join(a.explain(key, err), body.Close())
	}
	return body, version{info.ETag, info.Size}, nil
}

func (a *s3Archive) openNothing(ctx context.Context, key string) (io.ReadCloser, version, error) {
	info, err := a.client.StatObject(ctx, a.bucket, key, minio.StatObjectOptions{})
	return http.NoBody, version{info.ETag, info.Size}, a.explain(key, err)
}

func (a *s3Archive) Delete(ctx context.Context, name string) error {
	key, err := a.key(name)
	if err != nil {
		return err
	}
	return a.explain(key, a.client.RemoveObject(ctx, a.bucket, key, minio.RemoveObjectOptions{}))
}

// DropUnfinished aborts the multipart uploads under folder.
func (a *s3Archive) DropUnfinished(ctx context.Context, folder string) error {
	prefix, err := a.key(folder)
	if err != nil {
		return err
	}
	for upload := range a.client.ListIncompleteUploads(ctx, a.bucket, prefix+"/", true) {
		if upload.Err == nil && strings.HasPrefix(upload.Key, prefix+"/") {
			upload.Err = a.client.AbortMultipartUpload(ctx, a.bucket, upload.Key, upload.UploadID)
		}
		err = cmp.Or(err, upload.Err)
	}
	return a.explain(prefix, cmp.Or(err, ctx.Err()))
}

func (a *s3Archive) List(ctx context.Context, folder, after string) ([]string, error) {
	options := minio.ListObjectsOptions{Prefix: a.prefix, FetchOwner: new(false)}
	if folder != "" {
		key, err := a.key(folder)
		if err != nil {
			return nil, err
		}
		options.Prefix = key + "/"
	}
	if after != "" {
		// The store sorts a folder as its name plus a slash, so StartAfter never skips a wanted
		// folder.
		options.StartAfter = options.Prefix + after
	}
	var names []string
	for object := range a.client.ListObjectsIter(ctx, a.bucket, options) {
		if object.Err != nil {
			return nil, a.explain(options.Prefix, object.Err)
		}
		name := strings.TrimSuffix(strings.TrimPrefix(object.Key, options.Prefix), "/")
		if name > after && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	// The client ends a canceled listing as if it were complete.
	if err := a.explain(options.Prefix, ctx.Err()); err != nil {
		return nil, err
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
