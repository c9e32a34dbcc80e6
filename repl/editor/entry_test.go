package editor

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	prompt "github.com/c-bata/go-prompt"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

const (
	up, down, right, left = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
	backspace, del        = "\x7f", "\x1b[3~"
	backTab               = "\x1b[Z"
)

var testPrompt = Prompt{First: ">>> ", Next: "... "}

func ctrl(letter byte) string { return string(letter & 0x1f) }

func pasted(text string) string { return pasteStart + text + pasteEnd }

type noOutput struct{}

func (noOutput) Format() cell.Format { return cell.Format{Width: 80} }
func (noOutput) Print(string)        {}
func (noOutput) Notice(string)       {}
func (noOutput) Show(cell.Display)   {}

func engineWith(t testing.TB, code string) Language {
	t.Helper()
	engine := graphdsl.New(graphdsl.Options{Interactive: true})
	if err := engine.Eval(context.Background(), cell.Source{Name: "setup", Code: code}, noOutput{}); err != nil {
		t.Fatal(err)
	}
	return engine
}

func testOptions(t testing.TB) Options {
	return Options{
		Language: engineWith(t, "zebra_one = 1; zebra_two = 2; größe = 3"),
		History:  func() []string { return []string{"x = 1", "for i in y:\n    print(i)", "x = 2", "y = 3", "x = 2"} },
		Color:    true,
	}
}

// send gives each burst as one read.
func send(e *entry, bursts ...string) {
	var keys decoder
	for _, burst := range bursts {
		keys.feed([]byte(burst))
		for k, ok := keys.next(never); ok; k, ok = keys.next(never) {
			e.press(k)
		}
		e.endBurst()
	}
}

func never() bool { return false }

func TestKeys(t *testing.T) {
	options := testOptions(t)
	for name, test := range map[string]struct {
		bursts []string
		want   string // | is the cursor, and a final $ means that the entry runs
	}{
		"moving":                      {[]string{"bc", ctrl('A'), "a", ctrl('E'), "d", ctrl('B'), left, ctrl('F')}, "abc|d"},
		"words":                       {[]string{"foo(bar_1, é)", "\x1bb\x1bb", "\x1bf"}, "foo(bar_1|, é)"},
		"escape as meta":              {[]string{"one two", "\x1b", "b"}, "one |two"},
		"wide characters":             {[]string{"日本語", left, left, del}, "日|語"},
		"joined characters":           {[]string{"ae\u0301👩‍👩‍👧", backspace, left}, "a|e\u0301"},
		"kills join":                  {[]string{"a b c", ctrl('W'), ctrl('W'), ctrl('A'), ctrl('Y')}, "b c|a "},
		"kill to each end":            {[]string{"abcd", left, left, ctrl('K'), left, ctrl('U')}, "|b"},
		"kill words":                  {[]string{"a.b.c", "\x1b" + backspace, ctrl('A'), "\x1bd"}, "|.b."},
		"transpose":                   {[]string{"a日é", ctrl('T')}, "aé日|"},
		"undo":                        {[]string{"a", "b", ctrl('U'), "c", ctrl('_'), ctrl('_')}, "ab|"},
		"unknown sequences":           {[]string{"a\x1b[99;7~\x1b[Ib"}, "ab|"},
		"columns across wide lines":   {[]string{pasted("日本語x\né\nabcd"), up, up}, "日本|語x\né\nabcd"},
		"complete line":               {[]string{"1 + 2", left, "\r"}, "1 + |2$"},
		"invalid line runs":           {[]string{"1 + )\r"}, "1 + )|$"},
		"block is indented":           {[]string{"if a:", "\r", "if b:", "\r"}, "if a:\n    if b:\n        |"},
		"blank line ends a block":     {[]string{"if a:\rb\r\r"}, "if a:\n    b\n    |$"},
		"backspace dedents":           {[]string{"if a:\rb\r", backspace}, "if a:\n    b\n|"},
		"tab and back tab":            {[]string{"if a:\r", "\t", "\t", backTab, "b"}, "if a:\n        b|"},
		"else dedents":                {[]string{"if a:\rb\r", "else", ":"}, "if a:\n    b\nelse:|"},
		"else is not dedented twice":  {[]string{"if a:\rif b:\rc\r", backspace, "else:"}, "if a:\n    if b:\n        c\n    else:|"},
		"enter above the last line":   {[]string{pasted("a\nb"), up, "\r"}, "a\n|\nb"},
		"alt-enter runs at once":      {[]string{"if a:\rb\x1b\r"}, "if a:\n    b|$"},
		"paste is kept as it is":      {[]string{pasted("if a:\r\n\tb\r\rc\r")}, "if a:\n\tb\n\nc\n|"},
		"indented paste":              {[]string{pasted("  if a:\n\n    b")}, "if a:\n\n  b|"},
		"paste without brackets":      {[]string{"if a:\r  b\r  c\rd"}, "if a:\n  b\n  c\nd|"},
		"history skips repeats":       {[]string{up, up, up}, "for i in y:\n    print(i)|"},
		"history by prefix":           {[]string{"x", up, up, up}, "x = 1|"},
		"history returns to the text": {[]string{"x", up, up, down, down}, "x|"},
		"suggestion":                  {[]string{"y", right}, "y = 3|"},
		"search":                      {[]string{ctrl('R'), "x =", ctrl('R'), ctrl('E')}, "x = 1|"},
		"search forwards":             {[]string{ctrl('R'), "x =", ctrl('R'), ctrl('S'), ctrl('E')}, "x = 2|"},
		"search runs a block":         {[]string{ctrl('R'), "print\r"}, "for i in y:\n    |print(i)$"},
		"failed search runs nothing":  {[]string{ctrl('R'), "y", "q\r"}, "|y = 3"},
		"search cancelled":            {[]string{"q", ctrl('R'), "y", ctrl('G')}, "q|"},
		"single completion":           {[]string{"1 + grö\t"}, "1 + größe|"},
		"common prefix":               {[]string{"zeb\t"}, "zebra_|"},
		"menu choice":                 {[]string{"zeb\t\t\t\r"}, "zebra_two|"},
		"menu narrows":                {[]string{"zeb\t", "t", "\t"}, "zebra_two|"},
		"pasted transcript":           {[]string{pasted(">>> for i in y:\n...     f(i)\n...\n1\n...\n>>> z\n")}, "for i in y:\n    f(i)\n\nz\n|"},
		"pasted entries":              {[]string{pasted("  In [3]: if a:\n     ...:     b\n  Out[3]: 1\n  In [4]: c")}, "if a:\n    b\nc|"},
		"except dedents":              {[]string{"try:\r", "f()\r", "except:\r", "g()\r", "finally:"}, "try:\n    f()\nexcept:\n    g()\nfinally:|"},
		"menu cancelled":              {[]string{"zeb\t\t", "\x1b"}, "zebra_|"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEntry(options, new(string))
			send(e, test.bursts...)
			got := e.before() + "|" + e.after()
			if e.request == submit {
				got += "$"
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

var keySamples = []string{
	"a", "zeb", "日本", "e\u0301", "👍", " ", "(", "matmul(", ")", `"`, "#", "if a:", "else:", "\r", "\t", backTab,
	up, down, left, right, backspace, del, "\x1bb", "\x1bf", "\x1bd", "\x1bu", "\x1b[5~", "\x1b[6~", "\x1b[1;5D",
	ctrl('A'), ctrl('D'), ctrl('E'), ctrl('G'), ctrl('K'), ctrl('O'), ctrl('R'), ctrl('S'), ctrl('T'), ctrl('U'),
	ctrl('W'), ctrl('Y'), ctrl('_'), pasted("x\x1b[2J\u202e\u009b\ty\r\n\xff"), pasted(""),
}

func TestKeysDoNotDependOnHowReadsAreCut(t *testing.T) {
	read := func(chunks ...[]byte) (keys []key) {
		var d decoder
		for _, chunk := range chunks {
			d.feed(chunk)
			always := func() bool { return true }
			for k, ok := d.next(always); ok; k, ok = d.next(always) {
				if !k.isText() || k.pasted {
					keys = append(keys, k)
					continue
				}
				for _, r := range k.text {
					keys = append(keys, key{code: prompt.NotDefined, text: string(r)})
				}
			}
		}
		return keys
	}
	all := []byte(strings.Join(keySamples, ""))
	want := read(all)
	for length := 1; length < 9; length++ {
		if got := read(slices.Collect(slices.Chunk(all, length))...); !slices.Equal(got, want) {
			t.Errorf("in reads of %d bytes:\n%v\nwant\n%v", length, got, want)
		}
	}
}

func checkFrame(t *testing.T, e *entry, screen size) {
	t.Helper()
	if !utf8.ValidString(e.before()) || !utf8.ValidString(e.after()) {
		t.Fatalf("the cursor splits a character: %q|%q", e.before(), e.after())
	}
	f := e.frame(testPrompt, screen)
	if len(f.rows) > screen.height || f.cursorRow >= len(f.rows) || f.cursorColumn >= screen.width {
		t.Fatalf("%q does not fit %v: %+v", e.code, screen, f)
	}
	for _, r := range f.rows {
		for _, part := range r.segments {
			if r.width > screen.width || strings.ContainsFunc(part.text, unicode.IsControl) {
				t.Fatalf("%q in %v has the row %+v", e.code, screen, r)
			}
		}
	}
}

func TestAnyKeysGiveAFrameThatFits(t *testing.T) {
	options, random := testOptions(t), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		e := newEntry(options, new(string))
		for range 60 {
			send(e, keySamples[random.IntN(len(keySamples))])
			checkFrame(t, e, size{8 + random.IntN(50), 1 + random.IntN(12)})
		}
	}
}

func FuzzKeys(f *testing.F) {
	f.Add(strings.Join(keySamples, ""))
	options := testOptions(f)
	f.Fuzz(func(t *testing.T, typed string) {
		e := newEntry(options, new(string))
		send(e, typed)
		checkFrame(t, e, size{30, 5})
		e.transcript(testPrompt)
	})
}

// discardingWriter stands in for the terminal in benchmarks.
type discardingWriter struct{ prompt.VT100Writer }

func (w *discardingWriter) Flush() error {
	w.VT100Writer = prompt.VT100Writer{}
	return nil
}

// BenchmarkKeystroke times a key from its bytes to the bytes that draw it, with 10,000 names
// defined and as many entries in the history.
func BenchmarkKeystroke(b *testing.B) {
	past := make([]string, 10_000)
	for i := range past {
		past[i] = fmt.Sprintf("name_%d = %d", i, i)
	}
	options := Options{
		Language: engineWith(b, strings.Join(past, "\n")),
		History:  func() []string { return past },
		Color:    true,
	}
	for _, test := range []struct{ name, typed, key string }{
		{"name", "name_", "1"},
		{"in a call", "y = matmul(name_1, name_", "2"},
		{"in a menu", "name_\t", "1"},
		{"opening a menu", "name_", "\t"},
		{"in a search", ctrl('R'), "q"},
		{"in 100 lines", pasted(strings.Repeat("y = matmul(name_1, name_2) + 1.5  # a comment\n", 100)), "y"},
	} {
		b.Run(test.name, func(b *testing.B) {
			start := newEntry(options, new(string))
			send(start, test.typed)
			s := screen{out: new(discardingWriter), color: true, size: size{100, 40}}
			shown := start.frame(testPrompt, s.size)
			b.ReportAllocs()
			for b.Loop() {
				e := *start
				if e.menu != nil {
					b.StopTimer()
					e.menu = new(*e.menu)
					e.menu.Items = slices.Clone(e.menu.Items)
					b.StartTimer()
				}
				if e.search != nil {
					e.search = new(*e.search)
				}
				s.shown = shown
				send(&e, test.key)
				s.draw(e.frame(testPrompt, s.size))
			}
		})
	}
}
