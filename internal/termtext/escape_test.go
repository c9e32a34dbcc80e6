package termtext

import "testing"

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"héllo 世界\n\t\ufffd": "héllo 世界\n\t\ufffd",
		"\x1b[2J\r\x7f":      `\x1b[2J\x0d\x7f`,
		"\u009b\u202e":       `\u009b\u202e`,
		"a\xff\xc3":          `a\xff\xc3`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}
