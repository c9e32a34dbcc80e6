package render

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Width is how many columns of a terminal a line takes, painted or not.
func Width(line string) int {
	for _, b := range []byte(line) {
		if b < ' ' || b > '~' {
			return ansi.StringWidth(line) // which is far slower
		}
	}
	return len(line)
}

// Wrap breaks the lines of a safe text between words. A word that is too wide overflows, so that it can
// be copied. The wrappers of package ansi will not do: they also break after the minus of -0.5 or 1e-09.
func Wrap(text string, width int) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, Fill(words(line), width)...)
	}
	return lines
}

// Fill sets parts one after another on lines of a width. They bring their own spaces, and
// those that end a line are dropped. A part that is wider overflows.
func Fill(parts []string, width int) (lines []string) {
	line, used := "", 0
	for _, part := range parts {
		if used > 0 && used+Width(trimmed(part)) > width {
			lines = append(lines, trimmed(line))
			line, used = "", 0
		}
		line += part
		used += Width(part)
	}
	return append(lines, trimmed(line))
}

// words splits a line after its spaces, but not within a shape such as [2, 3].
func words(line string) (parts []string) {
	start := 0
	for i := 2; i < len(line); i++ {
		inShape := line[i-2] == ',' && strings.IndexByte("?0123456789", line[i]) >= 0
		if line[i-1] == ' ' && line[i] != ' ' && !inShape {
			parts = append(parts, line[start:i])
			start = i
		}
	}
	return append(parts, line[start:])
}

// Break fills lines with the words of a safe one, and lets none overflow: a word that
// is too wide is split after a mark such as /, or else anywhere.
func Break(line string, width int) []string {
	var parts []string
	for _, word := range words(line) {
		for Width(trimmed(word)) > width {
			head := ansi.Truncate(word, width, "")
			if mark := strings.LastIndexAny(head, " /_-:,"); mark > 0 {
				head = head[:mark+1]
			} else if head == "" {
				break
			}
			parts = append(parts, head)
			word = word[len(head):]
		}
		parts = append(parts, word)
	}
	return Fill(parts, width)
}

// Beside sets more lines to the right of some, from a column on.
func Beside(lines []string, column int, more ...string) []string {
	for i, text := range more {
		if i == len(lines) {
			lines = append(lines, "")
		}
		lines[i] = trimmed(lines[i] + spaces(column-Width(lines[i])) + text)
	}
	return lines
}

func indented(lines []string) []string { return Beside(nil, 2, lines...) }

func trimmed(line string) string { return strings.TrimRight(line, " ") }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

func joinLines(lines []string) string { return strings.Join(lines, "\n") }
