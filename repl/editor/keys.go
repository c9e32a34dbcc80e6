package editor

import (
	"bytes"
	"strings"
	"unicode/utf8"

	prompt "github.com/c-bata/go-prompt"
)

const (
	controlC = 0x03
	controlD = 0x04
	escape   = 0x1b

	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// key is a key, a run of typed text or a paste.
type key struct {
	code   prompt.Key // NotDefined for text
	alt    bool
	text   string
	pasted bool
}

func plain(code prompt.Key) key { return key{code: code} }
func alt(code prompt.Key) key   { return key{code: code, alt: true} }
func altText(text string) key   { return key{code: prompt.NotDefined, alt: true, text: text} }

func (k key) isText() bool { return k.code == prompt.NotDefined && !k.alt }

// moreSequences are those that go-prompt's table lacks.
var moreSequences = map[string]key{
	"\r":        plain(prompt.Enter),
	"\x1bOH":    plain(prompt.Home),
	"\x1bOF":    plain(prompt.End),
	"\x1bOM":    plain(prompt.Enter),
	"\x1b[1;3C": alt(prompt.Right),
	"\x1b[1;3D": alt(prompt.Left),
}

// decoder cuts bytes into keys, wherever the reads happened to cut them.
type decoder struct {
	pending  []byte
	searched int // how much of an unfinished paste is known not to hold its end
}

func (d *decoder) feed(data []byte) { d.pending = append(d.pending, data...) }

// takeInterrupt removes the next key if it is Ctrl-C.
func (d *decoder) takeInterrupt() (found bool) {
	d.pending, found = bytes.CutPrefix(d.pending, []byte{controlC})
	return found
}

// next gives the first key, or false if more bytes are needed. The start of an escape
// sequence stands for itself unless more bytes are coming.
func (d *decoder) next(moreIsComing func() bool) (key, bool) {
	if bytes.HasPrefix(d.pending, []byte(pasteStart)) {
		return d.nextPaste()
	}
	k, length := decode(d.pending)
	if length == 0 {
		if len(d.pending) == 0 || d.pending[0] != escape || moreIsComing() {
			return key{}, false
		}
		k, length = lookUp(d.pending), len(d.pending)
	}
	d.pending = d.pending[length:]
	return k, true
}

func (d *decoder) nextPaste() (key, bool) {
	found := bytes.Index(d.pending[d.searched:], []byte(pasteEnd))
	if found < 0 {
		d.searched = len(d.pending) - len(pasteEnd)
		return key{}, false
	}
	end := d.searched + found
	text := plainLines(d.pending[len(pasteStart):end])
	d.pending, d.searched = d.pending[end+len(pasteEnd):], 0
	return key{code: prompt.NotDefined, text: text, pasted: true}, true
}

// decode gives the first key and its length, which is 0 if it is unfinished.
func decode(data []byte) (key, int) {
	switch {
	case len(data) == 0:
		return key{}, 0
	case data[0] == escape:
		return decodeEscape(data)
	case isControl(data[0]):
		return lookUp(data[:1]), 1
	}
	length := 0
	for length < len(data) && !isControl(data[length]) && utf8.FullRune(data[length:]) {
		_, size := utf8.DecodeRune(data[length:])
		length += size
	}
	return key{code: prompt.NotDefined, text: validText(data[:length])}, length
}

func decodeEscape(data []byte) (key, int) {
	if len(data) == 1 {
		return key{}, 0
	}
	switch data[1] {
	case escape:
		return plain(prompt.Escape), 1
	case '[', 'O':
		for i := 2; i < len(data); i++ {
			if isParameter := data[i] >= ' ' && data[i] < '@'; !isParameter {
				return lookUp(data[:i+1]), i + 1
			}
		}
		return key{}, 0
	}
	if isControl(data[1]) {
		return alt(lookUp(data[1:2]).code), 2
	}
	if !utf8.FullRune(data[1:]) {
		return key{}, 0
	}
	r, size := utf8.DecodeRune(data[1:])
	return altText(string(r)), 1 + size
}

func lookUp(sequence []byte) key {
	if k, ok := moreSequences[string(sequence)]; ok {
		return k
	}
	if code := prompt.GetKey(sequence); code != prompt.NotDefined {
		return plain(code)
	}
	return plain(prompt.Ignore)
}

func isControl(b byte) bool { return b < ' ' || b == 0x7f }

func validText(data []byte) string { return string(bytes.Runes(data)) }

// plainLines is validText with every kind of line end made a newline.
func plainLines(data []byte) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(validText(data))
}
