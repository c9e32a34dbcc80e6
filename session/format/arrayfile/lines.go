package arrayfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// Lines splits a text as a .txt file is split. Empty lines count.
func Lines(text string) []string {
	if text == "" {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(withNewlines(text), "\n"), "\n")
}

// parseLines gives a list of strings or, with a dtype, a vector with an element for each line.
func parseLines(text string, options Options) (any, error) {
	dtype := options.DType
	switch dtype {
	case tensor.Invalid:
		lines := Lines(text)
		if last := len(lines) - 1; last >= 0 && strings.TrimSpace(lines[last]) == "" {
			options.notice("line %d, the last, is blank, and is read as an item", last+1)
		}
		return tensor.Vector(lines...).List(), nil
	case tensor.String:
		return tensor.Vector(Lines(text)...), nil
	}
	lines := Lines(strings.TrimRight(text, " \t\r\n"))
	numbers := newTypedCells(dtype, len(lines))
	for i, line := range lines {
		if strings.TrimSpace(line) == "" || !numbers.add(line, false) {
			return nil, fmt.Errorf("line %d: %.40q does not fit %v; a .txt file has one value on each line",
				i+1, line, dtype)
		}
	}
	return numbers.tensor(tensor.Shape{len(lines)}, func(at []int) string { return fmt.Sprint("line ", at[0]+1) })
}

func writeLines(w io.Writer, value any) error {
	t, ok := value.(*tensor.Tensor)
	if !ok || t.Rank() != 1 || t.DType().IsComplex() || t.DType().IsOpaque() {
		return errors.New("a .txt file holds a list of lines or of numbers; a table goes in .csv")
	}
	var text []byte
	for i := range t.Len() {
		text = text[:0]
		line, isText := t.At(i).(string)
		switch {
		case !isText:
			text = appendCell(text, t, i)
		case strings.Contains(line, "\n") || strings.HasSuffix(line, "\r"):
			return fmt.Errorf("item %d holds a line break, so it would not come back as one line; use .jsonl", i)
		case i == 0 && strings.HasPrefix(line, "\ufeff"):
			text = append(text, "\ufeff"+line...) // reading takes one off
		default:
			text = append(text, line...)
		}
		text = append(text, '\n')
		if err := writeText(w, text); err != nil {
			return err
		}
	}
	return nil
}
