// Package persistence holds epochseal's two stores: the archive, which is the only commit
// point, and the Badger state, which only makes restarts fast.
package persistence

import (
	"context"
	"io"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Archive is a store of immutable objects with slash-separated names. It is safe for
// concurrent use, also between processes.
type Archive interface {
	// Create stores size bytes of content under name. The object appears whole or not at
	// all, and is durable when Create returns. If the name is taken, the error wraps
	// fs.ErrExist and the object is unchanged. After any other error it may exist or not.
	Create(ctx context.Context, name string, content io.Reader, size int64) error
	// Open reads up to length bytes from offset, fewer if the object ends first. A negative
	// length reads to the end. The error wraps fs.ErrNotExist if there is no such object. What can be
	// read is durable.
	Open(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error)
	// Size returns an object's length, or an error that wraps fs.ErrNotExist.
	Size(ctx context.Context, name string) (int64, error)
	// List returns the sorted base names of the objects and folders directly in folder, which
	// is "" at the top. It leaves out names up to and including after. A folder that does
	// not exist is empty. What is listed is durable.
	List(ctx context.Context, folder, after string) ([]string, error)
}

// OpenArchive opens the archive in a folder, or at s3://BUCKET/PREFIX. It writes nothing.
//
// The URL's query may set endpoint, region and path-style; the first two default to the usual
// AWS variables. Credentials come from those variables or the shared credentials file, or with
// credentials=role from the machine's role. Without any, access is anonymous.
func OpenArchive(_ context.Context, location string) (Archive, error) {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL:
		return &folderArchive{root: location}, nil
	case strings.EqualFold(scheme, "s3"):
		store, err := openS3(location)
		return store, fault.Public(err)
	}
	return nil, fault.Public(fault.Usagef("an archive is a folder or s3://BUCKET/PREFIX; name a store other than Amazon's with ?endpoint=https://HOST"))
}
