package interp

import (
	"cmp"
	"math"
	"strings"
)

// Same is the "is" operator.
func Same(x, y Value) bool {
	switch a := x.(type) {
	case Tuple:
		b, ok := y.(Tuple)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	case Slice:
		return false
	case float64:
		b, ok := y.(float64)
		return ok && math.Float64bits(a) == math.Float64bits(b)
	}
	return x == y
}

// Equal is == as it works between the items of lists: tensors are equal by value and nodes by identity.
// Values nested too deep are unequal.
func Equal(x, y Value) bool {
	equal, _ := NewThread(nil).equal(valOf(x), valOf(y), 0)
	return equal
}

func (t *Thread) equal(first, second val, depth int) (bool, error) {
	if order, ok := orderPlain(first, second); ok {
		return order == 0, nil
	}
	x, y := first.value(), second.value()
	if isPlain(x) && isPlain(y) || Same(x, y) {
		return Same(x, y), nil
	}
	if depth > MaxValueDepth {
		return false, TooDeep()
	}
	if equaler, ok := As[Equaler](x); ok {
		return equaler.Equal(y), nil
	} else if equaler, ok := As[Equaler](y); ok {
		return equaler.Equal(x), nil
	} else if !sameType(x, y) {
		return false, nil
	}
	switch a := x.(type) {
	case *List, Tuple:
		left, _ := Items(x)
		right, _ := Items(y)
		if len(left) != len(right) {
			return false, nil
		}
		shared, err := t.commonPrefix(left, right, depth)
		return shared == len(left), err
	case *Dict:
		return t.equalDicts(a, y.(*Dict), depth)
	case Range:
		b := y.(Range)
		return a.Count == b.Count && (a.Count == 0 || a.Start == b.Start && (a.Count == 1 || a.Step == b.Step)), nil
	}
	return false, nil
}

// commonPrefix counts the leading items that are equal.
func (t *Thread) commonPrefix(left, right []Value, depth int) (int, error) {
	shortest := min(len(left), len(right))
	for i := range shortest {
		equal, err := t.equal(valOf(left[i]), valOf(right[i]), depth+1)
		err = cmp.Or(err, t.Tick())
		if !equal || err != nil {
			return i, err
		}
	}
	return shortest, nil
}

func (t *Thread) equalDicts(a, b *Dict, depth int) (bool, error) {
	if a.Len() != b.Len() {
		return false, nil
	}
	for key, left := range a.All() {
		right, ok := b.Get(key)
		if !ok {
			return false, nil
		}
		equal, err := t.equal(valOf(left), valOf(right), depth+1)
		err = cmp.Or(err, t.Tick())
		if !equal || err != nil {
			return false, err
		}
	}
	return true, nil
}

// unordered is the order of a NaN against anything.
const unordered = 2

// order gives -1, 0, 1 or unordered.
func (t *Thread) order(first, second val, depth int) (int, error) {
	if order, ok := orderPlain(first, second); ok {
		return order, nil
	}
	x, xErr := HostValue(first.value())
	y, yErr := HostValue(second.value())
	err := cmp.Or(xErr, yErr)
	if err != nil {
		return 0, err
	}
	if order, ok := orderPlain(valOf(x), valOf(y)); ok {
		return order, nil
	} else if TypeName(x) == TypeName(y) {
		if a, ok := textOf(x); ok {
			b, _ := textOf(y)
			return strings.Compare(a, b), nil
		}
		if left, ok := Items(x); ok {
			right, _ := Items(y)
			shared, err := t.commonPrefix(left, right, depth)
			if err != nil || shared == min(len(left), len(right)) {
				return cmp.Compare(len(left), len(right)), err
			}
			return t.order(valOf(left[shared]), valOf(right[shared]), depth+1)
		}
	}
	return 0, Errorf("cannot compare %s with %s", Describe(x), Describe(y))
}

// orderPlain orders two numbers or two strs.
func orderPlain(x, y val) (order int, ok bool) {
	a, aIsInt := x.int()
	b, bIsInt := y.int()
	if aIsInt && bIsInt {
		return cmp.Compare(a, b), true
	}
	if left, ok := x.ref.(string); ok {
		right, ok := y.ref.(string)
		return strings.Compare(left, right), ok
	}
	f, aIsNumber := boolAsInt(x).float()
	g, bIsNumber := boolAsInt(y).float()
	switch {
	case !aIsNumber || !bIsNumber:
		return 0, false
	case math.IsNaN(f) || math.IsNaN(g):
		return unordered, true
	case aIsInt:
		return orderIntFloat(a, g), true
	case bIsInt:
		return -orderIntFloat(b, f), true
	}
	return cmp.Compare(f, g), true
}

// orderIntFloat is exact, even where n has more digits than a float holds.
func orderIntFloat(n int, f float64) int {
	if whole, ok := exactInt(f); ok {
		return cmp.Compare(n, whole)
	}
	if f >= math.MaxInt64 {
		return -1
	}
	return cmp.Compare(float64(n), f)
}
