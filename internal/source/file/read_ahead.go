package file

import "io"

// readAhead passes each result of read to use, until either fails or read returns io.EOF. After the first, it reads on a second
// core while use works. The turn of read alternates between 0 and 1, so two buffers are enough.
func readAhead[T any](read func(turn int) (T, error), use func(T) error) error {
	part, err := read(0)
	if err == nil {
		err = use(part)
	}
	if err != nil {
		return exceptEOF(err)
	}
	parts, stop := make(chan T), make(chan struct{})
	var readErr error
	go func() {
		defer close(parts)
		for turn := 0; ; turn = 1 - turn {
			var part T
			if part, readErr = read(turn); readErr != nil {
				return
			}
			select {
			case parts <- part:
			case <-stop:
				return
			}
		}
	}()
	for part := range parts {
		if err = use(part); err != nil {
			close(stop)
			for range parts { //nolint:revive // This waits for the last read to end.
			}
			return err
		}
	}
	return exceptEOF(readErr)
}

func exceptEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the input is truncated.
		return nil
	}
	return err
}
