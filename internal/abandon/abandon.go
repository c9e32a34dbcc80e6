// Package abandon lets a caller stop waiting for work that cannot be interrupted.
package abandon

import (
	"context"
	"fmt"
)

// OnCancel gives what work returns, or ctx's error if that comes first. The work then goes on unseen.
// A panic in it becomes its error.
func OnCancel[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if r := recover(); r != nil { // no caller could, on this goroutine
				err = fmt.Errorf("a fault in tfrepl: %v", r)
			}
			done <- err
		}()
		result, err = work()
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
