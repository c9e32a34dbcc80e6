// Package abandon lets a caller stop waiting for work that cannot be interrupted.
package abandon

import "context"

// OnCancel gives what work returns, or ctx's error if that comes first. The work then goes on unseen.
func OnCancel[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
