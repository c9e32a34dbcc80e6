package tensor

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"
)

// MarshalJSON gives the values as nested arrays. It fails for what JSON cannot hold, such as a NaN.
func (t *Tensor) MarshalJSON() ([]byte, error) {
	if t.dtype.IsOpaque() || slices.ContainsFunc(t.strings, func(s string) bool { return !utf8.ValidString(s) }) {
		return nil, fmt.Errorf("JSON cannot hold the bytes of this %s", t.Type())
	}
	return json.Marshal(t.nest(t.shape, 0, t.native))
}
