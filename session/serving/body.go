package serving

import (
	"context"
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
)

// ParseBody reads JSON as a server does. That also takes NaN, Inf and Infinity, and whole numbers past int64:
// as uint64 where they fit, and else as floats.
func ParseBody(ctx context.Context, text string) (any, error) {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Inf") {
		if body, err := arrayfile.ParseJSON(ctx, text); err == nil {
			return body, nil
		}
	}
	// The decoder knows none of them, so they go through it as strings, with a mark that the text cannot foresee.
	mark := rand.Text()
	stringOrNumber := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?(?:NaN|Inf(?:inity)?|\d[\d.eE+-]*)`)
	marked := stringOrNumber.ReplaceAllStringFunc(text, func(token string) string {
		if _, ok := unusualNumber(token); ok {
			return `"` + mark + token + `"`
		}
		return token
	})
	body, err := arrayfile.ParseJSON(ctx, marked)
	return unmarked(body, mark), err
}

// unusualNumber gives the value of a token that is a number to a server, and not to arrayfile.
func unusualNumber(token string) (any, bool) {
	if _, err := strconv.Atoi(token); err == nil || strings.ContainsAny(token, `".eE`) {
		return nil, false
	}
	if whole, err := strconv.ParseUint(token, 10, 64); err == nil {
		return whole, true
	}
	number, err := strconv.ParseFloat(strings.Replace(token, "-NaN", "NaN", 1), 64)
	return number, err == nil
}

func unmarked(value any, mark string) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = unmarked(v[i], mark)
		}
	case object:
		for i := range v {
			v[i].Value = unmarked(v[i].Value, mark)
		}
	case string:
		if token, isMarked := strings.CutPrefix(v, mark); isMarked {
			number, _ := unusualNumber(token)
			return number
		}
	}
	return value
}
