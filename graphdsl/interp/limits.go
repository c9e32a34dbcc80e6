package interp

import (
	"math"
	"slices"
	"unsafe"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// The limits of the language.
const (
	MaxCallDepth  = 10_000      // calls within calls
	MaxItems      = 100_000_000 // in one list or tuple
	MaxTextBytes  = 1 << 30     // in one str or bytes
	MaxValueDepth = 1000        // lists within lists, when compared, printed or fetched
)

const itemBytes = int(unsafe.Sizeof(Value(nil)))

// smallBytes is what is allocated without asking how much memory is free.
const smallBytes = 1 << 24

func checkItems(count int) error {
	if count > MaxItems {
		return Errorf("too large: a list holds at most %d items", MaxItems).
			Hint("a tensor, such as zeros([n]), holds more")
	}
	return checkBytes(count * itemBytes)
}

func checkText(bytes int) error {
	if bytes > MaxTextBytes {
		return Errorf("too large: a string holds at most %d bytes", MaxTextBytes)
	}
	return checkBytes(bytes)
}

func checkBytes(bytes int) error {
	if bytes < smallBytes {
		return nil
	}
	return memory.Check(int64(bytes))
}

// appendItems is append within the limits.
func appendItems(items []Value, more ...Value) ([]Value, error) {
	if need := len(items) + len(more); need > min(cap(items), MaxItems) {
		// Doubling, where append would add a quarter, copies a long list a third as often.
		room := max(need, min(2*len(items), MaxItems), 4)
		if err := checkItems(room); err != nil {
			return items, err
		}
		items = slices.Grow(items, room-len(items))
	}
	return append(items, more...), nil
}

// saturatingProduct multiplies two sizes.
func saturatingProduct(a, b int) int {
	if product, ok := multiplyInts(a, b); ok {
		return product
	}
	return math.MaxInt
}

// TooDeep is the error for a value nested beyond [MaxValueDepth].
func TooDeep() *Error {
	return Errorf("this value is nested more than %d deep, or contains itself", MaxValueDepth)
}
