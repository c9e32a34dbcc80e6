package kernel

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/words"
)

// A page lays out all of a cell's text again for each piece that arrives. Past these amounts
// it falls ever further behind, and shows the cell as running long after it was stopped.
const (
	maxPageLines = 5000
	maxPageBytes = 500_000
)

const (
	tailLines       = 10
	tailBytes       = 4096
	maxOverflowFile = 1 << 30
)

// overflow takes what a notebook's cell prints beyond what a page can show. It goes to a
// file, and the page gets one display with the file's name and the latest lines.
type overflow struct {
	pageLines, pageBytes int

	file         *os.File
	buffer       *bufio.Writer
	err          error // why the file lacks some of it
	lines, bytes int
	tail         []byte
	displayID    string
	changed      bool // since the last report
}

// split gives the whole lines of text that still fit on the page, and the rest.
func (v *overflow) split(text string) (shown, rest string) {
	end := 0
	for line := range strings.Lines(text) {
		v.pageBytes += len(line)
		if v.pageBytes > maxPageBytes || v.pageLines >= maxPageLines {
			break
		}
		end += len(line)
		if strings.HasSuffix(line, "\n") {
			v.pageLines++
		}
	}
	return text[:end], text[end:]
}

func (v *overflow) add(text string) {
	if v.bytes == 0 {
		v.file, v.err = os.CreateTemp("", "tfkernel-output-*.txt")
		v.buffer = bufio.NewWriter(v.file)
	}
	v.changed, v.lines, v.bytes = true, v.lines+strings.Count(text, "\n"), v.bytes+len(text)
	if v.err == nil && v.bytes > maxOverflowFile {
		v.err = fmt.Errorf("the limit is %d GiB", maxOverflowFile>>30)
		_ = v.buffer.Flush() // the report says that it is incomplete
	} else if v.err == nil {
		_, v.err = v.buffer.WriteString(text)
	}
	v.tail = append(v.tail, text[max(len(text)-tailBytes, 0):]...)
	if len(v.tail) > 2*tailBytes {
		v.tail = v.tail[:copy(v.tail, v.tail[len(v.tail)-tailBytes:])]
	}
}

// report gives the display, or an update of it.
func (v *overflow) report(ids *codec) pendingOutput {
	kind := "update_display_data"
	v.changed = false
	if v.displayID == "" {
		kind, v.displayID = "display_data", ids.newID()
	}
	if v.err == nil {
		v.err = v.buffer.Flush()
	}
	text := "… " + words.Count(max(v.lines, 1), "more line") + ", too much for a page"
	if v.file != nil {
		text += ", in " + v.file.Name()
	}
	if v.err != nil {
		text += " (not all were saved: " + v.err.Error() + ")"
	}
	lines := bytes.Split(bytes.TrimSuffix(v.tail, []byte("\n")), []byte("\n"))
	latest := bytes.Join(lines[max(len(lines)-tailLines, 0):], []byte("\n"))
	return pendingOutput{
		kind: kind,
		display: cell.Display{
			ID:   v.displayID,
			Text: text + ". The latest:\n" + strings.ToValidUTF8(string(latest), ""),
		},
	}
}

func (v *overflow) close() {
	if v.file != nil {
		_ = v.file.Close() // each report has flushed it
	}
}
