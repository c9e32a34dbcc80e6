package arrayfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tfrepl/tfrepl/tensor"
)

func readJSON(ctx context.Context, file *input) (any, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	decoder := jsontext.NewDecoder(interruptibleReader{ctx, strings.NewReader(text)})
	value, err := decodeJSON(decoder)
	offset := int(decoder.InputOffset())
	if err == nil {
		rest := strings.TrimLeft(text[offset:], " \t\r\n")
		if rest == "" {
			return value, nil
		}
		offset, err = len(text)-len(rest), errors.New("more follows the first value; put several values in a list")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = min(int(syntax.ByteOffset), len(text)), syntax.Err
	}
	if isEnd(err) {
		err = errors.New("the JSON ends too early")
	} else if rest := text[offset:]; strings.HasPrefix(rest, "NaN") || strings.HasPrefix(rest, "Infinity") {
		err = errors.New("NaN and Infinity are not JSON; write null, or use .npy")
	}
	return nil, fmt.Errorf("line %d: %w", lineAt(text, offset), err)
}

func decodeJSON(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '[':
		list := []any{}
		for decoder.PeekKind() != ']' {
			item, err := decodeJSON(decoder)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = decoder.ReadToken()
		return list, err
	case '{':
		object := Object{}
		for decoder.PeekKind() != '}' {
			key, err := decoder.ReadToken()
			if err != nil {
				return nil, err
			}
			field := Field{Name: key.String()}
			if field.Value, err = decodeJSON(decoder); err != nil {
				return nil, err
			}
			object = append(object, field)
		}
		_, err = decoder.ReadToken()
		return object, err
	case '0':
		return jsonNumber(token.String())
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func jsonNumber(text string) (number any, err error) {
	if strings.ContainsAny(text, ".eE") {
		number, err = strconv.ParseFloat(text, 64)
	} else {
		number, err = strconv.Atoi(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the number %.40s does not fit 64 bits", text)
	}
	return number, nil
}

func writeJSON(w io.Writer, value any) error {
	return encodeJSON(jsontext.NewEncoder(w, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)), value)
}

func encodeJSON(encoder *jsontext.Encoder, value any) error {
	switch v := value.(type) {
	case nil:
		return encoder.WriteToken(jsontext.Null)
	case bool:
		return encoder.WriteToken(jsontext.Bool(v))
	case int:
		return encoder.WriteToken(jsontext.Int(int64(v)))
	case int64:
		return encoder.WriteToken(jsontext.Int(v))
	case uint64:
		return encoder.WriteToken(jsontext.Uint(v))
	case float64:
		return encodeFloat(encoder, v, tensor.Float64)
	case string:
		if !utf8.ValidString(v) {
			return fmt.Errorf("JSON holds only UTF-8 text, not %.40q; use .npy or .npz", v)
		}
		return encoder.WriteToken(jsontext.String(v))
	case []any:
		return encodeGroup(encoder, jsontext.BeginArray, jsontext.EndArray, len(v), func(i int) error {
			return encodeJSON(encoder, v[i])
		})
	case Object:
		return encodeGroup(encoder, jsontext.BeginObject, jsontext.EndObject, len(v), func(i int) error {
			if err := encodeJSON(encoder, v[i].Name); err != nil {
				return err
			}
			return encodeJSON(encoder, v[i].Value)
		})
	case *tensor.Tensor:
		if v.DType().IsComplex() || v.DType().IsOpaque() {
			return fmt.Errorf("JSON cannot hold %s; use .npy or .npz", v.Type())
		}
		return encodeTensor(encoder, v, v.Shape(), 0)
	}
	return fmt.Errorf("JSON cannot hold a %T", value)
}

func encodeGroup(encoder *jsontext.Encoder, begin, end jsontext.Token, count int, member func(int) error) error {
	if err := encoder.WriteToken(begin); err != nil {
		return err
	}
	for i := range count {
		if err := member(i); err != nil {
			return err
		}
	}
	return encoder.WriteToken(end)
}

func encodeTensor(encoder *jsontext.Encoder, t *tensor.Tensor, shape tensor.Shape, offset int) error {
	switch {
	case len(shape) > 0:
		stride := shape[1:].Len()
		return encodeGroup(encoder, jsontext.BeginArray, jsontext.EndArray, shape[0], func(i int) error {
			return encodeTensor(encoder, t, shape[1:], offset+i*stride)
		})
	case t.DType().IsFloat():
		return encodeFloat(encoder, t.Float(offset), t.DType())
	}
	return encodeJSON(encoder, t.At(offset))
}

func encodeFloat(encoder *jsontext.Encoder, v float64, dtype tensor.DType) error {
	text := appendFloat(encoder.AvailableBuffer(), v, dtype)
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Errorf("JSON cannot hold %s; use .npy, .npz or .csv", text)
	}
	return encoder.WriteValue(text)
}
