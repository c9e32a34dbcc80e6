package interp

import (
	"fmt"
	"reflect"
)

// Unpack converts Args, in order, into as many targets as are given. A nil target skips its
// argument, and None leaves a target as it is where None is the default.
//
// A target points to a Value, int, float64, bool, string, []int, []string, []Value, *Dict or
// a type given to [Unpacks]. A one-element tensor passes as a number.
func (c *Call) Unpack(targets ...any) error {
	for i, target := range targets {
		if target != nil && !c.Omitted(i) {
			if err := c.UnpackArg(i, target); err != nil {
				return err
			}
		}
	}
	return nil
}

var unpackers = map[reflect.Type]func(c *Call, i int, target any) error{}

// Unpacks teaches [Call.Unpack] to fill a *T. Call it before any thread runs.
func Unpacks[T any](convert func(c *Call, i int) (T, error)) {
	unpackers[reflect.TypeFor[*T]()] = func(c *Call, i int, target any) (err error) {
		*target.(*T), err = convert(c, i)
		return err
	}
}

// UnpackArg converts Args[i] as [Call.Unpack] does.
func (c *Call) UnpackArg(i int, target any) error {
	if known, err := c.unpackHostArg(i, target); known {
		return err
	}
	unpack := unpackers[reflect.TypeOf(target)]
	if unpack == nil {
		panic(fmt.Sprintf("cannot unpack into %T", target))
	}
	return unpack(c, i, target)
}

// unpackHost is [Call.Unpack] without the types given to [Unpacks], which lets the targets stay on the stack.
func (c *Call) unpackHost(targets ...any) (err error) {
	for i := 0; i < len(targets) && err == nil; i++ {
		if !c.Omitted(i) {
			_, err = c.unpackHostArg(i, targets[i])
		}
	}
	return err
}

func (c *Call) unpackHostArg(i int, target any) (known bool, err error) {
	v, ok, want := c.Args[i], true, ""
	switch target := target.(type) {
	case *Value:
		*target = v
	case *int:
		*target, ok = AsInt(v)
		want = "an int"
	case *float64:
		*target, ok = AsFloat(v)
		want = "a number"
	case *bool:
		*target, ok = asBool(v)
		want = "True or False"
	case *string:
		*target, ok = AsString(v)
		want = "a string"
	case **Dict:
		*target, ok = v.(*Dict)
		want = "a dict"
	case *[]int:
		*target, ok = oneOrMany(c, v, AsInt)
		want = "an int or a list of ints"
	case *[]string:
		*target, ok = oneOrMany(c, v, AsString)
		want = "a string or a list of strings"
	case *[]Value:
		ok, want = isIterable(v), "a list"
		if ok {
			*target, err = c.Collect(v)
		}
	default:
		return false, nil
	}
	if !ok {
		return true, c.wrongArg(i, want)
	}
	return true, err
}

// wrongArg is ArgError with the advice of a value that could not stand for a host value.
func (c *Call) wrongArg(i int, want string) *Error {
	wrong := c.ArgError(i, want)
	if _, err := HostValue(c.Args[i]); err != nil {
		wrong.Hints = AsError(err).Hints
	}
	return wrong
}

func oneOrMany[T any](c *Call, v Value, convert func(Value) (T, bool)) ([]T, bool) {
	if one, ok := convert(v); ok {
		return []T{one}, true
	}
	if _, text := v.(string); text {
		return nil, false
	}
	many := []T{}
	err := c.Each(v, func(item Value) error {
		one, ok := convert(item)
		many = append(many, one)
		if !ok {
			return errBreak
		}
		return checkItems(len(many))
	})
	return many, err == nil
}

// HostValue gives the host value that a [Scalar] stands for, and any other value as it is.
func HostValue(v Value) (Value, error) {
	if !isPlain(v) {
		if scalar, ok := adapted(v).(Scalar); ok {
			return scalar.Scalar()
		}
	}
	return v, nil
}

func hostOrNil(v Value) Value {
	host, err := HostValue(v)
	if err != nil {
		return nil
	}
	return host
}

// AsInt reads an int, a bool or a one-element integer tensor.
func AsInt(v Value) (int, bool) {
	if n, ok := v.(int); ok {
		return n, true
	}
	return boolAsInt(valOf(hostOrNil(v))).int()
}

// AsFloat reads any real number.
func AsFloat(v Value) (float64, bool) {
	if f, ok := hostOrNil(v).(float64); ok {
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// AsString reads a str, bytes or a one-element string tensor.
func AsString(v Value) (string, bool) {
	if text, ok := textOf(v); ok {
		return text, true
	}
	return textOf(hostOrNil(v))
}

func asBool(v Value) (value, ok bool) {
	n, ok := AsInt(v)
	return n != 0, ok
}

// Truth is Python's bool.
func Truth(v Value) (bool, error) {
	v, err := HostValue(v)
	if err != nil {
		return false, err
	}
	switch x := v.(type) {
	case nil:
		return false, nil
	case bool:
		return x, nil
	case int:
		return x != 0, nil
	case float64:
		return x != 0, nil
	case complex128:
		return x != 0, nil
	case string:
		return x != "", nil
	}
	length, err := Len(v)
	return err != nil || length > 0, nil
}
