package syntax

import (
	"regexp"
	"strings"
	"sync"
)

var prompt = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[ \t]*(?:(>>>|In ?\[\d*\]:)|\.\.\.:?)(?: |\r?\n|$)`)
})

// StripPrompts gives the code of a transcript that starts with ">>>" or "In [1]:", without its prompts and output.
// It gives any other text unchanged.
func StripPrompts(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	if !strings.HasPrefix(trimmed, ">>>") && !strings.HasPrefix(trimmed, "In") || !prompt().MatchString(trimmed) {
		return text
	}
	var code strings.Builder
	inCode := false // the line before was code, so "..." is a prompt and no elided output
	for line := range strings.Lines(trimmed) {
		found := prompt().FindStringSubmatch(line)
		inCode = found != nil && (inCode || found[1] != "")
		if inCode {
			code.WriteString(line[len(strings.TrimRight(found[0], "\r\n")):])
		}
	}
	return code.String()
}
