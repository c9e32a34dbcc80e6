//go:build !linux || !amd64

package jit

import "errors"

// executable cannot be made on this system, so [Available] is false.
type executable struct{}

func newExecutable([]byte) (*executable, error) { return nil, errors.ErrUnsupported }

func (*executable) call(int, *frame) {}

func pause() {}
