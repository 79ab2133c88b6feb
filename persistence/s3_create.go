package persistence

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// maxSingleBytes lets any segment fit in one request. Safety then depends only on the kind of
	// conditional write that a writer tests at startup. Larger objects are packs, which are named
	// by their content.
	maxSingleBytes = 64 << 20
	minPartBytes   = 16 << 20
	maxParts       = 10_000
	// writeTag names a metadata entry whose value is unique to one call of Create.
	writeTag     = "Epochseal-Write"
	abortTimeout = 10 * time.Second
)

// errConflict is the refusal of a conditional write while another write of that object is under way.
var errConflict = errors.New("another request is writing it")

func (a *s3Archive) Create(ctx context.Context, name string, content io.Reader, size int64) error {
	return a.put(ctx, name, content, size, ifAbsent)
}

func (a *s3Archive) replace(ctx context.Context, name, tag string, content io.Reader, size int64) error {
	err := a.put(ctx, name, content, size, func(options minio.PutObjectOptions) minio.PutObjectOptions {
		options.SetMatchETag(tag)
		return options
	})
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w", name, ErrChanged)
	}
	return err
}

// condition adds to a write the header under which the store may carry it out.
type condition func(minio.PutObjectOptions) minio.PutObjectOptions

// put writes an object. The error wraps fs.ErrExist if another request's object fails the condition.
func (a *s3Archive) put(ctx context.Context, name string, content io.Reader, size int64, only condition) error {
	key, err := a.key(name)
	if err != nil {
		return err
	}
	tag := rand.Text()
	upload := s3Upload{a, key, content, size, tag, only}
	if size <= maxSingleBytes {
		err = upload.whole(ctx)
	} else {
		err = upload.inParts(ctx)
	}
	if minio.ToErrorResponse(err).StatusCode == 0 {
		return a.explain(key, err)
	}
	// The client retries a request whose response was lost, and the retry fails if the first
	// attempt created the object. The tag shows whether this call created it.
	info, statErr := a.client.StatObject(ctx, a.bucket, key, minio.StatObjectOptions{})
	switch err = a.explain(key, err); {
	case statErr == nil && info.UserMetadata[writeTag] == tag:
		return nil
	case statErr == nil && (errors.Is(err, fs.ErrExist) || errors.Is(err, errConflict)):
		return a.explain(key, fs.ErrExist)
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("s3://%s/%s exists, but who wrote it is unknown: %s", a.bucket, key, statErr.Error())
	}
	return err
}

// s3Upload holds each request's body in memory, so that the request can be repeated.
type s3Upload struct {
	*s3Archive
	key     string
	content io.Reader
	left    int64
	tag     string
	only    condition
}

func (u *s3Upload) options() minio.PutObjectOptions {
	// Content-MD5 protects the body. Unlike streaming signatures, it works with every store.
	return minio.PutObjectOptions{UserMetadata: map[string]string{writeTag: u.tag}, DisableContentSha256: true}
}

func ifAbsent(options minio.PutObjectOptions) minio.PutObjectOptions {
	options.SetMatchETagExcept("*")
	return options
}

// next reads the next part into buffer. After the last part, it checks that content has ended.
func (u *s3Upload) next(buffer []byte) (part *bytes.Reader, checksum string, err error) {
	buffer = buffer[:min(int64(len(buffer)), u.left)]
	if _, err := io.ReadFull(u.content, buffer); err != nil {
		return nil, "", fmt.Errorf("read its content: %w", err)
	}
	if u.left -= int64(len(buffer)); u.left == 0 {
		if _, err := io.ReadFull(u.content, make([]byte, 1)); err == nil {
			return nil, "", errors.New("its content is longer than stated")
		} else if !errors.Is(err, io.EOF) {
			return nil, "", fmt.Errorf("read its content: %w", err)
		}
	}
	sum := md5.Sum(buffer)
	return bytes.NewReader(buffer), base64.StdEncoding.EncodeToString(sum[:]), nil
}

func (u *s3Upload) whole(ctx context.Context) error {
	body, checksum, err := u.next(make([]byte, u.left))
	if err == nil {
		_, err = u.client.PutObject(ctx, u.bucket, u.key, body, body.Size(), checksum, "", u.only(u.options()))
	}
	return err
}

// inParts runs a multipart upload. minio's own multipart upload would omit If-None-Match from the
// final request.
func (u *s3Upload) inParts(ctx context.Context) (err error) {
	id, err := u.client.NewMultipartUpload(ctx, u.bucket, u.key, u.options())
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
			_ = u.client.AbortMultipartUpload(ctx, u.bucket, u.key, id) // A failure only costs space.
		}
	}()
	buffer := make([]byte, max(minPartBytes, u.left/maxParts+1))
	var parts []minio.CompletePart
	for u.left > 0 {
		body, checksum, err := u.next(buffer)
		if err != nil {
			return err
		}
		part, err := u.client.PutObjectPart(ctx, u.bucket, u.key, id, len(parts)+1, body, body.Size(),
			minio.PutObjectPartOptions{Md5Base64: checksum, DisableContentSha256: true})
		if err != nil {
			return err
		}
		parts = append(parts, minio.CompletePart{PartNumber: len(parts) + 1, ETag: part.ETag})
	}
	_, err = u.client.CompleteMultipartUpload(ctx, u.bucket, u.key, id, parts, u.only(minio.PutObjectOptions{}))
	return err
}
