package interp

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// The conversions. The host offers them as calls of its dtypes int, float and bool.
var (
	ToInt = &Builtin{
		Name: "int", Params: "x=0, base=None", unboxed: toInt,
		Doc:     "A number, a string or a one-element tensor as an int. Not called, int is the dtype int32.",
		Example: `int("42") + int(tensor(2.9))`,
	}
	ToFloat = &Builtin{
		Name: "float", Params: "x=0.0", unboxed: toFloat,
		Doc:     "A number, a string or a one-element tensor as a float. Not called, float is the dtype float32.",
		Example: `float("2.5") + float(tensor([1]))`,
	}
	ToBool = &Builtin{
		Name: "bool", Params: "x=False", Fn: func(c *Call) (Value, error) { return Truth(c.Args[0]) },
		Doc:     "Whether a value counts as true. Not called, bool is a dtype.",
		Example: `bool([]), bool(tensor(1))`,
	}
	ToStr = &Builtin{
		Name: "str", Params: `x=""`, Fn: func(c *Call) (Value, error) { return c.Str(c.Args[0]) },
		Doc:     "A value as the text that print would write.",
		Example: `"step " + str(3)`,
	}
)

func toInt(c *Call, args []val) (val, error) {
	v, err := args[0].host()
	if err != nil {
		return val{}, err
	}
	if _, isNumber := boolAsInt(v).float(); isNumber && args[1].ref == nil {
		n, err := truncate(v)
		return intVal(n), err
	}
	return valOr(parseInt(c.box(args), v.value()))
}

func parseInt(c *Call, v Value) (Value, error) {
	text, isText := textOf(v)
	if !isText {
		return nil, c.ArgError(0, "a string, or a number with no base")
	}
	base := 10
	if err := c.unpackHost(nil, &base); err != nil {
		return nil, err
	}
	digits := strings.ToLower(strings.TrimSpace(text))
	prefix := map[int]string{2: "0b", 8: "0o", 16: "0x"}[base]
	if prefix != "" &&
		strings.HasPrefix(strings.TrimLeft(digits, "+-"), prefix) {
		base = 0
	} else if !strings.Contains("_"+strings.TrimLeft(digits, "+-")+"_", "__") {
		digits = strings.ReplaceAll(digits, "_", "")
	}
	n, err := strconv.ParseInt(digits, base, strconv.IntSize)
	if errors.Is(err, strconv.ErrRange) {
		return nil, Errorf("integer overflow: %s does not fit in 64 bits", Describe(v))
	}
	if err != nil {
		return nil, Errorf("%s is not an integer", Describe(v))
	}
	return int(n), nil
}

// truncate rounds a host number towards zero.
func truncate(v val) (int, error) {
	if n, ok := boolAsInt(v).int(); ok {
		return n, nil
	}
	f, _ := v.float()
	n, ok := exactInt(math.Trunc(f))
	if !ok {
		return 0, Errorf("%s cannot be an int of 64 bits", formatFloat(f))
	}
	return n, nil
}

func toFloat(c *Call, args []val) (val, error) {
	v, err := args[0].host()
	if err != nil {
		return val{}, err
	}
	if f, ok := boolAsInt(v).float(); ok {
		return floatVal(f), nil
	}
	text, ok := textOf(v.ref)
	if !ok {
		return val{}, c.box(args).ArgError(0, "a real number or a string")
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return val{}, Errorf("%s is not a number", Describe(v.ref))
	}
	return floatVal(f), nil
}

// Round is Python's round(x, digits) of a host number.
func Round(x Value, digits int) (Value, error) {
	f, ok := AsFloat(x)
	if !ok {
		return nil, Errorf("cannot round %s to digits", Describe(x))
	}
	const maxFloatDigits = 400
	n, isInt := AsInt(x)
	if isInt && digits >= 0 {
		return n, nil
	}
	if digits > 0 {
		return strconv.ParseFloat(strconv.FormatFloat(f, 'f', min(digits, maxFloatDigits), 64), 64)
	}
	scale := math.Pow10(min(-digits, 308))
	f = math.RoundToEven(f/scale) * scale
	if isInt {
		return truncate(floatVal(f))
	}
	return f, nil
}
