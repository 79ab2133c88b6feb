package actors

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// warnEvery is how often an actor repeats the warning about a problem that lasts.
const warnEvery = time.Minute

// tasks runs the work that actors must not do in Receive, because it can block.
type tasks struct{ running sync.WaitGroup }

// failed is the message that a task sends in place of its result.
type failed struct{ err error }

// run does work on its own goroutine, and sends the result to the calling actor.
func (t *tasks) run(ctx actor.Context, work func() (any, error)) {
	root, self := ctx.ActorSystem().Root, ctx.Self()
	t.running.Go(func() {
		var result any
		err := guard(func() (err error) {
			result, err = work()
			return err
		})
		if err != nil {
			result = failed{err}
		}
		root.Send(self, result)
	})
}

// guard turns a panic into an error, so that a goroutine fails as an actor does.
func guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = withStack(cause)
		}
	}()
	return work()
}

// panicError is a bug of ours.
type panicError struct {
	cause any
	stack string
}

func (e *panicError) Error() string { return fmt.Sprint("panic: ", e.cause) }

// withStack must be called while panicking.
func withStack(cause any) *panicError {
	if e, ok := cause.(*panicError); ok {
		return e
	}
	return &panicError{cause, string(debug.Stack())}
}

// addStack is deferred in Receive, since Proto.Actor tells a supervisor only the panic's value.
func addStack() {
	if cause := recover(); cause != nil {
		panic(withStack(cause))
	}
}
