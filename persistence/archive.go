// Package persistence holds epochseal's two stores: the archive, which is the only commit
// point, and the Badger state, which only makes restarts fast.
package persistence

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// Archive is a store of objects that are created once, with slash-separated names. It is safe for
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

// Rewriter is an Archive whose objects can also be replaced and deleted, as compaction and removal need.
type Rewriter interface {
	Archive
	// Stat describes an object as it is stored, or returns an error that wraps fs.ErrNotExist.
	Stat(ctx context.Context, name string) (Object, error)
	// Replace atomically and durably gives an object other content, which has the size that as says, and is
	// compressed if that says so. Unless the object still has the version in as, the error wraps ErrChanged.
	Replace(ctx context.Context, name string, content io.Reader, as Object) error
	// Delete removes an object. It is no error if there is none.
	Delete(ctx context.Context, name string) error
}

// Object describes an object of a Rewriter.
type Object struct {
	// Size is the length of its content, and Stored the bytes that it takes in the store.
	Size, Stored int64
	Compressed   bool
	// Version changes whenever the object is replaced.
	Version string
}

// ErrChanged means that an object was replaced while it was in use.
var ErrChanged = errors.New("the object was replaced meanwhile")

// Compressing returns the same archive, but stores the packs and segments that it creates as seekable zstd.
// The archive must come from OpenArchive.
func Compressing(a Archive) (Archive, error) {
	opened, ok := a.(*archive)
	if !ok {
		return nil, fault.Public(fault.Usagef("only an archive from OpenArchive can compress"))
	}
	return &archive{opened.store, opened.layouts, true}, nil
}

// OpenArchive opens the archive in a folder, or at s3://BUCKET/PREFIX. It writes nothing. The result is
// a Rewriter. It reads compressed packs and segments as if they were not, so offsets and sizes stay the same.
//
// The URL's query may set endpoint, region and path-style; the first two default to the usual
// AWS variables. Credentials come from those variables or the shared credentials file, or with
// credentials=role from the machine's role. Without any, access is anonymous.
func OpenArchive(_ context.Context, location string) (Archive, error) {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL:
		return newArchive(&folderArchive{root: location}), nil
	case strings.EqualFold(scheme, "s3"):
		store, err := openS3(location)
		if err != nil {
			return nil, fault.Public(err)
		}
		return newArchive(store), nil
	}
	return nil, fault.Public(fault.Usagef("an archive is a folder or s3://BUCKET/PREFIX; name a store other than Amazon's with ?endpoint=https://HOST"))
}
