package arrayfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// chunkSize is how many bytes pass between two looks at the context.
const chunkSize = 4 << 20

type interruptibleReader struct {
	ctx context.Context
	r   io.Reader
}

func (r interruptibleReader) Read(data []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.r.Read(data[:min(len(data), chunkSize)])
}

type interruptibleWriter struct {
	ctx context.Context
	w   io.Writer
}

func (w interruptibleWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := w.ctx.Err(); err != nil {
			return written, err
		}
		n, err := w.w.Write(chunk)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// readAll reads about size bytes, and more for as long as they fit in memory.
func readAll(r io.Reader, size int64) (string, error) {
	var content []byte
	for room := size + 4096; ; room *= 2 {
		if err := memory.Check(room); err != nil {
			return "", fmt.Errorf("it %w", err)
		}
		grown := uncleared(room)
		kept := copy(grown, content)
		n, err := io.ReadFull(r, grown[kept:])
		content = grown[:kept+n]
		if isEnd(err) {
			return unsafe.String(unsafe.SliceData(content), len(content)), nil
		}
		if err != nil {
			return "", err
		}
	}
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// readText reads UTF-8, or what a byte-order mark announces.
func readText(file *input) (string, error) {
	// Parsed values take several times the room of their text.
	if err := memory.Check(4 * file.size); err != nil {
		return "", fmt.Errorf("it %w", err)
	}
	text, err := readAll(file, file.size)
	if err == nil {
		text, _, err = transform.String(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	}
	if err != nil {
		return "", err
	}
	return text, checkText(text, 0)
}

// checkText refuses what is not UTF-8, in a part of a file that comes after some lines.
func checkText(text string, linesBefore int) error {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return nil
	}
	at := strings.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 })
	line := linesBefore + lineAt(text, at)
	if text[at] == 0 {
		return fmt.Errorf(
			"line %d has a zero byte, so it is not UTF-8 text; remove it, or save the file again as UTF-8", line)
	}
	return fmt.Errorf("line %d is not UTF-8 text; save the file again as UTF-8", line)
}

// withNewlines ends each line with \n alone. A lone \r ends lines only in a text with no \n.
func withNewlines(text string) string {
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}
