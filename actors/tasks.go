package actors

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// warnEvery is how often an actor repeats the warning about a problem that lasts.
const warnEvery = time.Minute

// tasks runs blocking work, which an actor must not do in Receive.
type tasks struct{ running sync.WaitGroup }

// failed is the message that a task sends in place of its result.
type failed struct{ err error }

// run does work on its own goroutine, and sends the result to the calling actor.
func (t *tasks) run(ctx actor.Context, work func() (any, error)) {
	root, self := ctx.ActorSystem().Root, ctx.Self()
	t.running.Go(func() {
		result, err := guard(work)
		if err != nil {
			result = failed{err}
		}
		root.Send(self, result)
	})
}

// guard calls work and returns a panic as an error, so that a goroutine cannot crash the process.
func guard[T any](work func() (T, error)) (_ T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = withStack(cause)
		}
	}()
	return work()
}

// panicError is a recovered panic, which always indicates a bug in epochseal.
type panicError struct {
	cause any
	stack string
}

func (e *panicError) Error() string { return fmt.Sprint("panic: ", e.cause) }

// withStack adds the current stack to a panic's value. Call it before the stack has unwound.
func withStack(cause any) *panicError {
	if e, ok := cause.(*panicError); ok {
		return e
	}
	return &panicError{cause, string(debug.Stack())}
}

// logPanic logs a panic with its stack, and passes it on. An actor whose supervisor is Proto.Actor's
// own defers it, because that one reports a restart only below the level Warn.
func logPanic(logger *slog.Logger, actor string) {
	if cause := recover(); cause != nil {
		logBug(logger, actor, withStack(cause))
		panic(cause)
	}
}

// logBug logs err with its stack if it is a recovered panic.
func logBug(logger *slog.Logger, actor string, err error) {
	if bug, ok := errors.AsType[*panicError](err); ok {
		logger.Error("an actor panicked", "actor", actor, "cause", bug.cause, "stack", bug.stack)
	}
}

// addStack panics again with the stack attached. Receive defers it, because Proto.Actor passes only
// the panic's value to the supervisor.
func addStack() {
	if cause := recover(); cause != nil {
		panic(withStack(cause))
	}
}
