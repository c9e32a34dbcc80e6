package repl_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func TestTheFirstExample(t *testing.T) {
	s := start(t, tfrepl(t))
	s.send("x = placeholder int\ry = x + const 2\rrun([y], {x: 3})\r_\r") // typed ahead of the prompt
	s.awaitEnd("In [1]: x = placeholder int",
		"In [2]: y = x + const 2", "In [3]: run([y], {x: 3})", "[5]", "In [4]: _", "[5]", "In [5]:")
}

func TestBlocksAndPastes(t *testing.T) {
	s := openPrompt(t)
	s.send("for i in range(2):\r")
	s.awaitCursor(12, 2)
	s.send("print(i)\r\r")
	s.awaitEnd("In [1]: for i in range(2):", "   ...:     print(i)", "0", "1", "In [2]:")

	s.paste("def f():\r    a = 6\r\r    return a * 7\r\rf()")
	s.awaitEnd("In [2]: def f():", "   ...:     a = 6", "   ...:", "   ...:     return a * 7", "   ...:", "   ...: f()")
	s.send("\r")
	s.awaitEnd("   ...: f()", "42", "In [3]:")
}

func TestAnErrorNamesItsEntry(t *testing.T) {
	s := openPrompt(t)
	s.enter("a = 1", "In [2]:")
	s.enter("a + missing", "In [3]:")
	s.awaitText("In[2]:1:5: ")
}

func TestCompletionAndSignatures(t *testing.T) {
	s := openPrompt(t)
	s.enter("input_a = placeholder float[?, 3]; input_b = zeros([2])", "In [2]:")
	s.send("inpu\t")
	menu := regexp.MustCompile(`In \[2\]: input_\n +input_a +node +float32\[\?, 3\]\n +input_b +tensor +float32\[2\]$`)
	s.await("the menu", func() bool { return menu.MatchString(s.screen()) })
	s.send("\t\t\r")
	s.awaitEnd("In [2]: input_b")

	s.send(" + reduce_su\t(")
	s.awaitText("reduce_sum(input_tensor, axis=None")
	s.send("input_b)")
	s.awaitEnd("In [2]: input_b + reduce_sum(input_b)")
}

func TestATranscriptCanBeTypedBack(t *testing.T) {
	s := openPrompt(t, "TERM=dumb")
	s.enter(">>> def f():\r...     return 42\r...\rIn [7]: f()", "In [3]:")
	s.awaitText("42\nIn [3]:")
}

func TestShiftTabExplains(t *testing.T) {
	s := openPrompt(t)
	s.send("1 + len\x1b[Z")
	s.awaitText("The number of items")
	s.send(" ")
	s.awaitEnd("In [1]: 1 + len")
}

func TestAnEntryCanBeEditedOutside(t *testing.T) {
	const editKeys = "\x18\x05"
	s := openPrompt(t, `VISUAL=edit() { ! grep -q fail "$1" && echo "* 7)" >>"$1"; }; edit`)
	s.send("(6" + editKeys)
	s.awaitEnd("In [1]: (6", "   ...: * 7)")
	s.enter("", "In [2]:")
	s.expectRow("42")
	s.send("fail" + editKeys)
	s.awaitText("In [2]: fail\nedit()")
}

func TestControlDAsksAboutTrainedVariables(t *testing.T) {
	for _, terminal := range []string{"TERM=xterm", "TERM=dumb"} {
		s := openPrompt(t, terminal)
		s.enter("w = variable(1.0); run(sgd(w * w, 0.1))", "In [2]:")
		s.send(ctrlD)
		s.awaitText("lose the values of w?")
		s.awaitText(`save_checkpoint("ckpt/model")`) // which would straddle the right edge
		s.awaitEnd("In [2]:")
		s.enter("run(w)", "In [3]:")
		s.send(ctrlD)
		s.await("the question again", func() bool { return strings.Count(s.screen(), "lose the values") == 2 })
		s.awaitEnd("In [3]:")
		s.send(ctrlD)
		s.expectExit(0)
	}
}

var colorSequence = regexp.MustCompile(`\x1b\[[\d;]*m`)

func TestColour(t *testing.T) {
	s := openPrompt(t)
	s.send(`if a == "s" or 1`)
	s.awaitEnd(`In [1]: if a == "s" or 1`)
	s.mu.Lock()
	defer s.mu.Unlock()
	colors := map[string]bool{}
	for _, column := range []int{8, 11, 17, 23} {
		colors[fmt.Sprint(s.emulator.CellAt(column, 1).Style.Fg)] = true
	}
	if len(colors) != 4 {
		t.Errorf("a keyword, a name, a string and a number have the colours %v", colors)
	}
}

func TestNoColor(t *testing.T) {
	s := openPrompt(t, "NO_COLOR=1")
	s.enter("eye(3)", "In [2]:")
	s.enter("heatmap(eye(3)); missing", "In [3]:")
	if found := colorSequence.FindString(s.written()); found != "" {
		t.Errorf("wrote %q", found)
	}
}

func TestADumbTerminal(t *testing.T) {
	s := openPrompt(t, "TERM=dumb")
	s.enter("for i in progress(range(2)):", "   ...:")
	s.send("  print(i + 40)\r")
	s.awaitEnd("   ...:   print(i + 40)", "   ...:")
	s.send("\r")
	s.awaitEnd("40", "41", "In [2]:")
	s.send("(1 +\r")
	s.awaitEnd("   ...:")
	s.send(ctrlC)
	s.awaitEnd("In [2]:")
	s.send(ctrlD)
	s.expectExit(0)
	if strings.Contains(s.written(), "\x1b") {
		t.Errorf("wrote an escape sequence: %q", s.written())
	}
}

func TestHistoryIsSharedAndLasts(t *testing.T) {
	state := "XDG_STATE_HOME=" + t.TempDir()
	first, second := openPrompt(t, state), openPrompt(t, state)
	first.enter("if True:\r6 * 7\r", "In [2]:")
	second.enter("other = 1", "In [2]:")
	second.send(ctrlR + "6 *")
	second.awaitEnd("In [2]: if True:", "   ...:     6 * 7", "search: 6 *")

	later := openPrompt(t, state)
	later.send(up)
	later.awaitEnd("In [1]: other = 1")
	later.send(ctrlC + "if" + up)
	later.awaitEnd("In [1]: if True:", "   ...:     6 * 7")
}

func TestUnsavedHistoryIsMentionedOnce(t *testing.T) {
	s := openPrompt(t, "XDG_STATE_HOME="+os.DevNull)
	s.enter("1\r2", "In [3]:")
	if count := strings.Count(s.screen(), "history is not being saved"); count != 1 {
		t.Errorf("%d notices on the screen\n%s", count, s.screen())
	}
}

func TestASavedScriptRunsAgain(t *testing.T) {
	s := openPrompt(t)
	s.enter("a = 20\rmissing\rdef f():\rreturn a + 1\r\rprint(f() * 2)\rsave_script('again.tfs')", "In [6]:")
	output, err := tfrepl(t, filepath.Join(s.command.Dir, "again.tfs")).CombinedOutput()
	if err != nil || string(output) != "42\n" {
		t.Errorf("the script gave %q, %v", output, err)
	}
}

func TestWrappingAndResizing(t *testing.T) {
	s := openPrompt(t)
	s.enter("1", "In [2]:")
	s.send("'" + strings.Repeat("日", 40))
	s.awaitEnd("1", "In [2]: '"+strings.Repeat("日", 35), strings.Repeat("日", 5))
	s.awaitCursor(10, 4)

	s.resize(30, 24)
	s.awaitEnd("1", "In [2]: '"+strings.Repeat("日", 10), strings.Repeat("日", 15), strings.Repeat("日", 15))
	s.awaitCursor(0, 6)
	s.send(strings.Repeat(left, 31) + "x")
	s.awaitEnd("1", "In [2]: '"+strings.Repeat("日", 9)+"x日", strings.Repeat("日", 15), strings.Repeat("日", 15))
	s.awaitCursor(28, 3)

	s.resize(100, 24)
	s.awaitEnd("1", "In [2]: '"+strings.Repeat("日", 9)+"x"+strings.Repeat("日", 31))
}

func TestAnEntryTallerThanTheScreen(t *testing.T) {
	s := openPrompt(t)
	s.paste("n = 0\n" + strings.Repeat("n += 1\n", 100) + "n")
	s.awaitEnd("   ...: n += 1", "   ...: n")
	s.send(strings.Repeat(up, 101) + "\x05 + 1000")
	s.awaitCursor(20, 0)
	s.expectRow("In [1]: n = 0 + 1000")
	s.send("\x1b\r")
	s.awaitEnd("   ...: n", "1100", "In [2]:")
}

func TestControlCharactersStayText(t *testing.T) {
	const title = "\x1b]0;title\a"
	s := openPrompt(t)
	s.paste("text = '" + title + "'")
	s.awaitEnd(`In [1]: text = '\x1b]0;title\x07'`)
	s.enter("\rprint(text); text; const(text); {text: 1}; assert False, text", "In [3]:")
	s.expectRow(`\x1b]0;title\x07`)
	if strings.Contains(s.written(), "\x1b]") {
		t.Errorf("the terminal was sent %q", s.written())
	}
}

func TestPicturesHaveATerminalForm(t *testing.T) {
	s := openPrompt(t)
	for i, test := range []struct{ code, pattern string }{
		{"heatmap(eye(50))", "[▀▄]"},
		{"image(zeros([8, 8, 3]))", "[▀▄]"},
		{"plot([1, 4, 2])", `[\x{2801}-\x{28ff}]`},
		{"hist([1, 2, 2, 3])", "[█\u2801-\u28ff]"},
		{"show_graph(const 1 + const 2)", "└"},
	} {
		s.enter("\f"+test.code, fmt.Sprintf("In [%d]:", i+2))
		if !regexp.MustCompile(test.pattern).MatchString(s.screen()) {
			t.Errorf("%s drew\n%s", test.code, s.screen())
		}
	}
}

func TestProgressStaysBelowWhatIsPrinted(t *testing.T) {
	s := openPrompt(t)
	s.enter("for i in progress(range(3)):\rprint('step', i)\r", "In [2]:")
	if !regexp.MustCompile(`\nstep 0\nstep 1\nstep 2\n.*3/3.*\nIn \[2\]:$`).MatchString(s.screen()) {
		t.Errorf("the screen is\n%s", s.screen())
	}
}

func TestLiveCurvesKeepToALowScreen(t *testing.T) {
	s := openPrompt(t)
	s.enter("bar = progress(range(10 ** 12), 'fit')", "In [2]:")
	s.resize(80, 8)
	s.send("for i in bar:\rbar.set(loss=i, right=-i)\r\r")
	s.await("a whole frame with its bar on top", func() bool {
		screen := s.screen()
		rows := strings.Split(screen, "\n")
		return strings.Contains(screen, "┤") && strings.HasPrefix(rows[0], "fit") && rows[1] == "loss"
	})
}

func TestTheTourFitsOneScreen(t *testing.T) {
	s := openPrompt(t)
	s.enter("help", "In [2]:")
	s.expectRow("In [1]: help")
	s.awaitText("placeholder")
}

func TestAScriptAndThenThePrompt(t *testing.T) {
	command := tfrepl(t, "-i", "first.tfs", "forty")
	writeFile(t, command, "first.tfs", "a = args[0] + '-two'\nassert False\n")
	s := start(t, command)
	s.awaitEnd("In [1]:")
	s.awaitText("first.tfs:2:8: ")
	s.send("print(a)\r")
	s.awaitEnd("forty-two", "In [2]:")
}

func TestThePromptEndsWhenItsPipeCloses(t *testing.T) {
	s := start(t, inShell(t, `{ "$0"; echo "status $?" >&2; } | head -n 1`))
	s.awaitEnd("In [1]:")
	s.send("while True: print('line')\r\r")
	s.awaitEnd("status 141")
	s.expectExit(0)
}

func TestAMissingLibraryLeadsToAnOffer(t *testing.T) {
	for answer, want := range map[string]string{"n": "Run `tfrepl setup`", "": "the package manager was called"} {
		command := tfrepl(t)
		writeFile(t, command, "micromamba", "#!/bin/sh\necho the package manager was called >&2\nexit 1\n")
		testenv.Must(t, os.Chmod(filepath.Join(command.Dir, "micromamba"), 0o700))
		command.Env = []string{"TERM=xterm", "HOME=" + command.Dir, "PATH=" + command.Dir}
		s := start(t, command)
		s.awaitText("[Y/n]")
		s.enter(answer, "In [1]:")
		s.awaitText(want)
		s.send("6 * 7\r")
		s.awaitEnd("42", "In [2]:")
	}
}

// BenchmarkEcho times a key from the terminal's side, with 10,000 names defined.
func BenchmarkEcho(b *testing.B) {
	command := tfrepl(b, "-i", "names.tfs")
	var names strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&names, "name_%d = const %d\n", i, i)
	}
	writeFile(b, command, "names.tfs", names.String())
	s := start(b, command)
	s.awaitEnd("In [1]:")
	s.send("matmul(name_")
	s.awaitText("transpose_a")
	for i := 0; b.Loop(); i++ {
		s.send([]string{"1", "\x7f"}[i%2])
		s.awaitCursor(21-i%2, 0)
	}
}

func BenchmarkStartToPrompt(b *testing.B) {
	for b.Loop() {
		s := openPrompt(b)
		b.StopTimer()
		s.send(ctrlD)
		s.expectExit(0)
		b.StartTimer()
	}
}
