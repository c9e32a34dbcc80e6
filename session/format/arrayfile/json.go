package arrayfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tfrepl/tfrepl/tensor"
)

// ParseJSON reads a text of strict JSON.
func ParseJSON(ctx context.Context, text string) (any, error) {
	value, offset, err := parseJSON(ctx, new(jsontext.Decoder), text)
	if errors.Is(err, errMoreJSON) {
		err = fmt.Errorf("%w; put several values in a list, or one to a line in a .jsonl file", err)
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", lineAt(text, offset), err)
	}
	return value, nil
}

// parseJSONWithNaN also takes NaN, Infinity and -Infinity, as Python writes them.
func parseJSONWithNaN(ctx context.Context, text string) (any, error) {
	return withNaN(text, func(text string) (any, error) { return ParseJSON(ctx, text) })
}

var stringOrNonFinite = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
})

// withNaN takes NaN and the infinities through a strict parser, as strings with a mark that the text cannot foresee.
func withNaN(text string, parse func(text string) (any, error)) (any, error) {
	value, err := parse(text)
	if err == nil || !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return value, err
	}
	mark := rand.Text()
	value, err = parse(stringOrNonFinite().ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return `"` + mark + token + `"`
	}))
	return unmarked(value, mark), err
}

func unmarked(value any, mark string) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = unmarked(v[i], mark)
		}
	case Object:
		for i := range v {
			v[i] = Field{strings.TrimPrefix(v[i].Name, mark), unmarked(v[i].Value, mark)}
		}
	case string:
		if word, isNumber := strings.CutPrefix(v, mark); isNumber {
			number, _ := strconv.ParseFloat(word, 64) // it knows all three
			return number
		}
	}
	return value
}

// parseJSONLines passes over blank lines.
func parseJSONLines(ctx context.Context, text string) ([]any, error) {
	values, decoder, number := []any{}, new(jsontext.Decoder), 0
	for line := range strings.Lines(withNewlines(text)) {
		number++
		if strings.TrimLeft(line, jsonSpace) == "" {
			continue
		}
		value, err := parseJSONLine(ctx, decoder, line, number)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func parseJSONLine(ctx context.Context, decoder *jsontext.Decoder, line string, number int) (any, error) {
	value, err := withNaN(line, func(line string) (any, error) {
		value, _, err := parseJSON(ctx, decoder, line)
		return value, err
	})
	if errors.Is(err, errShortJSON) || errors.Is(err, errMoreJSON) {
		err = fmt.Errorf("%w; a .jsonl file has one whole value on each line", err)
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	return value, nil
}

const jsonSpace = " \t\r\n"

var (
	errShortJSON = errors.New("the JSON ends too early")
	errMoreJSON  = errors.New("more follows the first value")
)

// parseJSON reads one value. With an error, it gives the offset of the mistake.
func parseJSON(ctx context.Context, decoder *jsontext.Decoder, text string) (value any, offset int, err error) {
	decoder.Reset(interruptibleReader{ctx, strings.NewReader(text)})
	value, err = decodeJSON(decoder)
	offset = int(decoder.InputOffset())
	if err == nil {
		rest := strings.TrimLeft(text[offset:], jsonSpace)
		if rest == "" {
			return value, 0, nil
		}
		offset, err = len(text)-len(rest), errMoreJSON
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = min(int(syntax.ByteOffset), len(text)), syntax.Err
	}
	if isEnd(err) {
		return nil, offset, errShortJSON
	}
	for _, habit := range notJSON() {
		if habit.start.MatchString(text[offset:]) {
			return nil, offset, errors.New(habit.advice)
		}
	}
	return nil, offset, err
}

type jsonHabit struct {
	start  *regexp.Regexp
	advice string
}

// notJSON is what people bring from Python and JavaScript, as it looks from where reading stopped.
var notJSON = sync.OnceValue(func() []jsonHabit {
	return []jsonHabit{
		{regexp.MustCompile(`^,\s*([\]}]|$)`), "a comma follows the last item, which JSON does not allow; remove it"},
		{regexp.MustCompile(`^(//|/\*|#)`), "JSON has no comments; remove this one"},
		{regexp.MustCompile(`^['‘“]`), `JSON puts text between straight double quotes, as in "text"`},
		{regexp.MustCompile(`^(True|False|None)\b`), "JSON writes true, false and null, not True, False and None"},
		{regexp.MustCompile(`^[A-Za-z_]\w*\s*:`), `JSON puts keys between double quotes, as in {"key": 1}`},
	}
})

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
			field.Value, err = decodeJSON(decoder)
			if err != nil {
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

// writeJSON writes each value on a line of its own.
func writeJSON(w io.Writer, values ...any) error {
	encoder := jsontext.NewEncoder(w, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	for _, value := range values {
		if err := encodeJSON(encoder, value); err != nil {
			return err
		}
	}
	return nil
}

func writeJSONLines(w io.Writer, value any) error {
	values, ok := value.([]any)
	if t, isTensor := value.(*tensor.Tensor); isTensor && t.Rank() > 0 {
		for i := range t.Shape()[0] {
			values = append(values, t.Row(i))
		}
	} else if !ok {
		return errors.New("a .jsonl file holds a list, with a line for each item; one value goes in .json")
	}
	return writeJSON(w, values...)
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
