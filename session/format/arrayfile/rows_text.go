package arrayfile

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// blockSize is how much of a text file is read at a time. The layout of a table is worked out from its first block.
const blockSize = 512 << 10

// textBlocks reads a text file as [readText] and [withNewlines] do, some whole lines at a time.
type textBlocks struct {
	file    *input
	source  io.Reader
	partial string // the start of a line that the last block did not finish
	lineEnd byte   // 0 until one has been seen
	lines   int    // in the blocks so far
	size    int    // of the blocks so far
	ended   bool
}

func newTextBlocks(file *input) *textBlocks {
	return &textBlocks{file: file, source: transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder()))}
}

// next reads about size bytes, or more if a line is longer. It gives "" at the end.
func (b *textBlocks) next(size int) (string, error) {
	block := ""
	for block == "" && !b.ended {
		size = max(size, len(b.partial))
		if err := memory.Check(8 * int64(size)); err != nil {
			return "", fmt.Errorf("line %d %w", b.lines+1, err)
		}
		var text strings.Builder
		text.Grow(len(b.partial) + size)
		text.WriteString(b.partial)
		_, err := io.CopyN(&text, b.source, int64(size))
		if err != nil && !isEnd(err) {
			return "", err
		}
		b.ended = err != nil
		block, b.partial = b.cutLines(text.String())
	}
	if b.lineEnd == '\r' {
		block = strings.ReplaceAll(block, "\r", "\n")
	}
	block = strings.ReplaceAll(block, "\r\n", "\n")
	err := checkText(block, b.lines)
	b.lines += strings.Count(block, "\n")
	b.size += len(block)
	return block, err
}

func (b *textBlocks) cutLines(text string) (lines, rest string) {
	switch {
	case b.lineEnd != 0:
	case strings.Contains(text, "\n"):
		b.lineEnd = '\n'
	case strings.Contains(text, "\r") && (b.ended || strings.Count(text, "\r") > 1): // else \n may come next
		b.lineEnd = '\r'
	}
	if b.ended {
		return text, ""
	}
	if b.lineEnd == 0 {
		return "", text
	}
	end := strings.LastIndexByte(text, b.lineEnd) + 1
	return text[:end], text[end:]
}

// share is the part of the file that comes before the last unread bytes of the blocks so far.
func (b *textBlocks) share(unread int) float64 {
	ofBlocks := float64(b.size-unread) / float64(max(b.size+len(b.partial), 1))
	return ofBlocks * float64(b.file.taken) / float64(max(b.file.size, 1))
}
