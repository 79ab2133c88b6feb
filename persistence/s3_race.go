package persistence

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// races is how many pairs of requests race at once. There are only two in each race, because a
// store may make each further request for an object wait a second.
const races = 8

// RaceCreates lets pairs of requests create a new object in folder at the same moment, and fails if
// both succeed. Some stores check If-None-Match before they write, but not atomically with the write.
// It removes its objects if it may. List hides any that are left.
func (a *s3Archive) RaceCreates(ctx context.Context, folder string) error {
	var all errgroup.Group
	for range races {
		all.Go(func() error { return a.race(ctx, folder+"/.race-"+rand.Text()) })
	}
	return all.Wait()
}

func (a *s3Archive) race(ctx context.Context, name string) error {
	key, err := a.key(name)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	var results [2]error
	for i := range results {
		running.Go(func() {
			upload := s3Upload{a, key, strings.NewReader("x"), 1, rand.Text(), ifAbsent}
			results[i] = a.explain(key, upload.whole(ctx))
		})
	}
	running.Wait()
	_ = a.client.RemoveObject(ctx, a.bucket, key, minio.RemoveObjectOptions{}) // Writers need no right to delete.
	if results == [2]error{} {
		return fault.Usagef("%s let two simultaneous requests create the same object, so writers could overwrite each other; use a store whose If-None-Match is atomic, such as SeaweedFS 4.18", a.host)
	}
	for _, err := range results {
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, errConflict) {
			return err
		}
	}
	return nil
}
