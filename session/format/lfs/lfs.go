// Package lfs recognises the stand-ins that Git LFS leaves for files it has not fetched.
package lfs

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// Magic is how a pointer begins.
const Magic = "version https://git-lfs"

// ErrPointer is wrapped by the error of [Check].
var ErrPointer = errors.New("is a Git LFS pointer, not the file itself\nfetch it with: git lfs pull")

// Check fails if path is a pointer. Any other trouble with it is left for its reader to meet.
func Check(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if head, _ := io.ReadAll(io.LimitReader(file, int64(len(Magic)))); string(head) == Magic {
		return fmt.Errorf("%s %w", path, ErrPointer)
	}
	return nil
}
