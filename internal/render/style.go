package render

import (
	"fmt"
	"image/color"
	"iter"
	"strings"
)

// Style is one emphasis, as a terminal and as a browser spell it.
// The CSS either leaves the text's colour alone, or sets one that reads on light and dark themes.
type Style struct {
	ansi, css string
}

// The styles.
var (
	Normal = Style{}
	Strong = Style{"1", "font-weight:600"}
	Dim    = Style{"2", "color:#888"}
	Accent = Style{"36", "color:#3b8bd9"}
	Pass   = Style{"32", "color:#2e9e57;font-weight:600"}
	Alarm  = Style{"1;97;41", "color:#fff;background:#d6204b;font-weight:600;padding:0 4px;border-radius:3px"}
	Fault  = Style{"1;31", "color:#e5405e;font-weight:600"}
	mono   = Style{"", monoCSS}
)

const (
	ansiEnd  = "\x1b[0m"
	ellipsis = "..."
)

// Paint styles text that is already safe for a terminal.
func (p Page) Paint(style Style, text string) string {
	if !p.Color || style.ansi == "" || text == "" {
		return text
	}
	return "\x1b[" + style.ansi + "m" + text + ansiEnd
}

// Ink gives text a foreground colour and, unless it is nil, a background.
func (p Page) Ink(text string, front, back color.Color) string {
	codes := fmt.Sprint("38;5;", terminalColor(front))
	if back != nil {
		codes += fmt.Sprint(";48;5;", terminalColor(back))
	}
	return p.Paint(Style{ansi: codes}, text)
}

// terminalColor is the nearest of the 256 colours that every current terminal has:
// a cube of six levels a side from 16, and 24 greys from 232.
func terminalColor(c color.Color) int {
	rgb := color.NRGBAModel.Convert(c).(color.NRGBA)
	channels := [3]int{int(rgb.R), int(rgb.G), int(rgb.B)}
	levels := [6]int{0, 95, 135, 175, 215, 255}
	grey := min(max(((channels[0]+channels[1]+channels[2])/3-3)/10, 0), 23)
	var cube, cubeError, greyError int
	for _, v := range channels {
		level := max((v-35)/40, min(v/48, 1))
		cube = 6*cube + level
		cubeError += (v - levels[level]) * (v - levels[level])
		greyError += (v - 8 - 10*grey) * (v - 8 - 10*grey)
	}
	if greyError < cubeError {
		return 232 + grey
	}
	return 16 + cube
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

func joinLines(lines []string) string { return strings.Join(lines, "\n") }

func indented(lines []string) []string {
	for i, line := range lines {
		if line != "" {
			lines[i] = "  " + line
		}
	}
	return lines
}

// wrap breaks one line to a width, between words. A longer word overflows, so that it can still be copied.
func wrap(line string, width int) (lines []string) {
	start, end, used := 0, 0, 0
	for word := range words(line) {
		if used > 0 && used+Width(strings.TrimRight(word, " ")) > width {
			lines, start, used = append(lines, strings.TrimRight(line[start:end], " ")), end, 0
		}
		end, used = end+len(word), used+Width(word)
	}
	return append(lines, line[start:])
}

// words yields the parts of a line, each with the spaces after it. A shape such as [2, 3] is not parted.
func words(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i := 2; i < len(line); i++ {
			inShape := line[i-2] == ',' && strings.IndexByte("?0123456789", line[i]) >= 0
			if line[i-1] == ' ' && line[i] != ' ' && !inShape {
				if !yield(line[start:i]) {
					return
				}
				start = i
			}
		}
		yield(line[start:])
	}
}
