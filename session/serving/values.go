package serving

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/tensor"
)

// plain gives a tensor as the lists that a client would have written for it.
func plain(value any) any {
	if t, ok := value.(*tensor.Tensor); ok && !t.DType().IsOpaque() {
		return t.List()
	}
	return value
}

func describe(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("the string %.40q", v)
	case float64:
		return "the float " + strconv.FormatFloat(v, 'g', -1, 64)
	case []any:
		return "a list"
	case object:
		return "an object"
	}
	return fmt.Sprint(value)
}

// base64Text gives the text of {"b64": text}, which stands for bytes.
func base64Text(value any) (text string, ok bool) {
	if o, _ := value.(object); len(o) == 1 && o[0].Name == "b64" {
		text, ok = o[0].Value.(string)
	}
	return text, ok
}

// named gives an object, unless it stands for bytes.
func named(value any) (object, bool) {
	o, isObject := value.(object)
	_, isBytes := base64Text(value)
	return o, isObject && !isBytes
}

// scalar gives a single JSON value with the dtype of its kind: Bool, Int64, Float32 or String. Anything else has none.
func scalar(value any) (_ any, kind tensor.DType, err error) {
	switch value.(type) {
	case bool:
		return value, tensor.Bool, nil
	case int, int64, uint64:
		return value, tensor.Int64, nil
	case float64:
		return value, tensor.Float32, nil
	case string:
		return value, tensor.String, nil
	}
	text, ok := base64Text(value)
	if !ok {
		return value, tensor.Invalid, nil
	}
	data, err := decodeBase64(text)
	if err != nil {
		return nil, tensor.Invalid, fmt.Errorf("%.40q is not base64 of the standard alphabet", text)
	}
	return string(data), tensor.String, nil
}

// decodeBase64 does as a server's decoder, which passes over white space and takes a dot for an equals sign.
// Padding may be left out, but must be right if it is there.
func decodeBase64(text string) ([]byte, error) {
	text = strings.ReplaceAll(strings.Join(strings.Fields(text), ""), ".", "=")
	if strings.HasSuffix(text, "=") {
		return base64.StdEncoding.DecodeString(text)
	}
	return base64.RawStdEncoding.DecodeString(text)
}

// kindOf is the kind of JSON value that carries a dtype, if the API has one.
func kindOf(dtype tensor.DType) (tensor.DType, error) {
	switch dtype {
	case tensor.Bool, tensor.String:
		return dtype, nil
	case tensor.Float32, tensor.Float64:
		return tensor.Float32, nil
	case tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64, tensor.Uint8, tensor.Uint32, tensor.Uint64:
		return tensor.Int64, nil
	}
	return tensor.Invalid, fmt.Errorf("the REST API cannot carry %v", dtype)
}

// decode is stricter than a call of the model: 2.0 is no integer, and true is no number.
func decode(value any, dtype tensor.DType) (*tensor.Tensor, error) {
	want, err := kindOf(dtype)
	if err != nil {
		return nil, err
	}
	var check func(value any) (any, error)
	check = func(value any) (_ any, err error) {
		value = plain(value)
		if list, ok := value.([]any); ok {
			checked := make([]any, len(list))
			for i := 0; i < len(list) && err == nil; i++ {
				checked[i], err = check(list[i])
			}
			return checked, err
		}
		element, kind, err := scalar(value)
		isWholeForFloat := kind == tensor.Int64 && want == tensor.Float32
		if err == nil && kind != want && !isWholeForFloat {
			err = fmt.Errorf("%s is not of the type %v", describe(value), dtype)
		}
		return element, err
	}
	value, err = check(value)
	if err != nil {
		return nil, err
	}
	return tensor.From(value, dtype)
}

// encode gives an output as nested lists. Strings are in base64 if its key ends in _bytes.
func encode(key string, t *tensor.Tensor) (any, error) {
	if _, err := kindOf(t.DType()); err != nil {
		return nil, fmt.Errorf("the output %s: %w", key, err)
	}
	var convert func(value any) (any, error)
	convert = func(value any) (_ any, err error) {
		switch v := value.(type) {
		case []any:
			for i := 0; i < len(v) && err == nil; i++ {
				v[i], err = convert(v[i])
			}
		case int64:
			return int(v), nil
		case uint64:
			if v > math.MaxInt {
				return tensor.Scalar(v), nil // no int can hold it
			}
			return int(v), nil
		case float64:
			if t.DType() == tensor.Float32 {
				return asWritten(v), nil
			}
		case string:
			if strings.HasSuffix(key, "_bytes") {
				return single("b64", base64.StdEncoding.EncodeToString([]byte(v))), nil
			}
			if !utf8.ValidString(v) {
				return nil, fmt.Errorf(
					"the output %s is not text, so the reply would not be JSON; only a key that ends in _bytes is sent as base64",
					key,
				)
			}
		}
		return value, err
	}
	return convert(t.List())
}

// asWritten is what a client reads for a float32: six digits if they give it back, and otherwise nine.
// So a recorded reply can be compared with ==.
func asWritten(v float64) float64 {
	read, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 5, 64), 64)
	if float32(read) != float32(v) {
		read, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', 8, 64), 64)
	}
	return read
}
