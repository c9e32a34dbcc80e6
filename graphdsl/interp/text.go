package interp

import (
	"slices"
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

// textCache keeps two everyday loops linear: s[i] on UTF-8 text, and s += more. It also lends a buffer.
type textCache struct {
	indexed string
	starts  []int32 // the offset of each character of indexed and of its end; nil if each is one byte
	ascii   string  // the latest short text whose characters are each one byte
	growing *strings.Builder
	spare   []byte
}

// shortText is the length up to which starting afresh is cheaper than remembering.
const shortText = 128

func (c *textCache) offsets(text string) []int32 {
	switch text {
	case c.indexed:
		return c.starts
	case c.ascii:
		return nil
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
	} else if starts == nil {
		c.ascii = text
	}
	return starts
}

func (c *textCache) length(text string) int {
	if len(text) <= shortText && text != c.ascii {
		return utf8.RuneCountInString(text)
	}
	if starts := c.offsets(text); starts != nil {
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

// buffer gives room in which to put a str together. [textCache.finish] takes it back.
func (c *textCache) buffer() (room []byte) {
	room, c.spare = c.spare, nil
	return room
}

func (c *textCache) finish(buffer []byte, err error) (string, error) {
	const maxKept = 1 << 16
	if err == nil {
		err = checkText(len(buffer))
	}
	if err != nil {
		return "", err
	}
	if cap(buffer) <= maxKept {
		c.spare = buffer[:0]
	}
	return string(buffer), nil
}

// appendText is append within the limits.
func appendText(buffer []byte, text string) ([]byte, error) {
	if need := len(buffer) + len(text); need > min(cap(buffer), MaxTextBytes) {
		room := max(need, min(2*len(buffer), MaxTextBytes))
		if err := checkText(room); err != nil {
			return buffer, err
		}
		buffer = slices.Grow(buffer, room-len(buffer))
	}
	return append(buffer, text...), nil
}

var asciiCharacters = func() (values [utf8.RuneSelf]Value) {
	for i := range values {
		values[i] = string(rune(i))
	}
	return values
}()

// character makes a value of a str of one character, for most without allocating.
func character(text string) Value {
	if text[0] < utf8.RuneSelf {
		return asciiCharacters[text[0]]
	}
	return text
}
