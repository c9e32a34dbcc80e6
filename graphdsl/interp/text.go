package interp

import (
	"strings"
	"unicode/utf8"
)

// textOf reads a str or bytes.
func textOf(v Value) (string, bool) {
	switch text := v.(type) {
	case string:
		return text, true
	case Bytes:
		return string(text), true
	}
	return "", false
}

// sameText makes bytes if model is bytes, and otherwise a str.
func sameText(model Value, text string) Value {
	if _, isBytes := model.(Bytes); isBytes {
		return Bytes(text)
	}
	return text
}

// textCache keeps two everyday loops linear: s[i] on UTF-8 text, and s += more.
type textCache struct {
	indexed string
	starts  []int32 // the offset of each character of indexed and of its end; nil if each is one byte
	growing *strings.Builder
}

// shortText is the length up to which starting afresh is cheaper than remembering.
const shortText = 128

func (c *textCache) offsets(text string) []int32 {
	if text == c.indexed {
		return c.starts
	}
	var starts []int32
	if count := utf8.RuneCountInString(text); count != len(text) {
		starts = make([]int32, 0, count+1)
		for offset := range text {
			starts = append(starts, int32(offset))
		}
		starts = append(starts, int32(len(text)))
	}
	if len(text) > shortText {
		c.indexed, c.starts = text, starts
	}
	return starts
}

func (c *textCache) length(text string) int {
	if len(text) <= shortText {
		return utf8.RuneCountInString(text)
	} else if starts := c.offsets(text); starts != nil {
		return len(starts) - 1
	}
	return len(text)
}

// substring cuts text by characters.
func (c *textCache) substring(text string, from, to int) string {
	if starts := c.offsets(text); starts != nil {
		return text[starts[from]:starts[to]]
	}
	return text[from:to]
}

func (c *textCache) join(head, tail string) (string, error) {
	if len(head) <= shortText {
		return head + tail, checkText(len(head) + len(tail))
	}
	continues := c.growing != nil && c.growing.String() == head
	if size := len(head) + len(tail); !continues || size > min(c.growing.Cap(), MaxTextBytes) {
		if err := checkText(size); err != nil {
			return "", err
		}
	}
	if !continues {
		c.growing = new(strings.Builder)
		c.growing.Grow(len(head) + len(tail))
		c.growing.WriteString(head)
	}
	c.growing.WriteString(tail)
	return c.growing.String(), nil
}
