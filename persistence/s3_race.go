package persistence

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	raceRounds = 4
	racers     = 8
)

// RaceCreates lets several requests create one new object in folder at once, and fails if more than
// one succeeds. Some stores check If-None-Match before they write, but not atomically with the write.
// It removes its objects if it may, and otherwise leaves them under names that List hides.
func (a *s3Archive) RaceCreates(ctx context.Context, folder string) error {
	for range raceRounds {
		key, err := a.key(folder + "/.race-" + rand.Text())
		if err != nil {
			return err
		}
		var running sync.WaitGroup
		var results [racers]error
		for i := range results {
			running.Go(func() {
				upload := s3Upload{a, key, strings.NewReader("x"), 1, rand.Text()}
				results[i] = a.explain(key, upload.whole(ctx))
			})
		}
		running.Wait()
		_ = a.client.RemoveObject(ctx, a.bucket, key, minio.RemoveObjectOptions{}) // Writers need no right to delete.
		winners := 0
		for _, err := range results {
			if err == nil {
				winners++
			} else if !errors.Is(err, fs.ErrExist) && !errors.Is(err, errConflict) {
				return err
			}
		}
		if winners > 1 {
			return fault.Usagef("%s let %d of %d simultaneous requests create the same object, so writers could overwrite each other; use a store whose If-None-Match is atomic, such as SeaweedFS 4.18 or later",
				a.host, winners, racers)
		}
	}
	return nil
}
