package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

func parseText(code string) ([]Stmt, error) {
	body, failures := Parse(&File{Source: cell.Source{Name: "test", Code: code}})
	if failures != nil {
		return body, failures[0]
	}
	return body, nil
}

// outline writes an expression with every operation in parentheses.
func outline(e Expr) string {
	list := func(items []Expr) string {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = outline(item)
		}
		return strings.Join(texts, ", ")
	}
	switch e := e.(type) {
	case *Literal:
		return fmt.Sprint(e.Value)
	case *Ident:
		return e.Name
	case *ListExpr:
		return "[" + list(e.Items) + "]"
	case *Unary:
		return fmt.Sprintf("(%v%s)", e.Op, outline(e.X))
	case *Binary:
		return fmt.Sprintf("(%s %v %s)", outline(e.X), e.Op, outline(e.Y))
	case *CallExpr:
		return outline(e.Function) + "(" + list(e.Args) + ")"
	case *IndexExpr:
		return outline(e.X) + "[" + outline(e.Index) + "]"
	case *Attribute:
		return outline(e.X) + "." + e.Name.Name
	}
	return fmt.Sprintf("%T", e)
}

func TestShortForms(t *testing.T) {
	for code, want := range map[string]string{
		"const 2":                        "const(2)",
		"const -2.5":                     "const(-2.5)",
		"const - 2.5":                    "const(-2.5)",
		"const-inf":                      "const((-inf))",
		`const "hi"`:                     "const(hi)",
		"const True":                     "const(true)",
		"const data":                     "const(data)",
		"const 2 * x":                    "(const(2) * x)",
		"const 2 ** 3":                   "(const(2) ** 3)",
		"-const 2 @ const x":             "((-const(2)) @ const(x))",
		"const[1, 2][0]":                 "const([1, 2])[0]",
		"const data.shape":               "const(data).shape",
		"const (2) * 3":                  "(const(2) * 3)",
		"help(const)":                    "help(const)",
		"placeholder int":                "placeholder(int)",
		"placeholder float[]":            "placeholder(float, [])",
		"placeholder float [?, n+1] * 2": "(placeholder(float, [<nil>, (n + 1)]) * 2)",
		"placeholder float[None][0]":     "placeholder(float, [<nil>])[0]",
		"m.outputs?":                     "help(m.outputs)",
		"const??":                        "help(const)",
		"?run":                           "help(run)",
	} {
		body, err := parseText(code)
		if err != nil {
			t.Errorf("%s: %v", code, err)
		} else if got := outline(body[0].(*ExprStmt).X); got != want {
			t.Errorf("%s is read as %s, want %s", code, got, want)
		}
	}
}

// mistakes pairs code with the place and some words of its error.
var mistakes = [][3]string{
	{"const -2 ** 2", "1:10", "const(-2) ** 2 or const(-2 ** 2)"},
	{"const f(3)", "1:7", "const(f(3))"},
	{"x = [1,\n 2\ny = 3", "3:1", "[ on line 1 is still open"},
	{"f(1, [2", "1:6", "[ is never closed"},
	{"f(1]", "1:4", `expected "," or ")"`},
	{"1)", "1:2", "closes nothing"},
	{"é = “hi”", "1:5", "curly quote"},
	{`x = "hi”`, "1:5", "curly quote"},
	{"x =\u00a01", "1:4", "invisible character here, U+00A0"},
	{"1 − 2", "1:3", "not the minus sign"},
	{"\xff\xfex\x00", "1:1", "UTF-16"},
	{"x = \xe9", "1:5", "UTF-8"},
	{"\uFEFFx = $", "1:5", "unexpected character $"},
	{"a = 1\r\nb = 2\rc = $", "3:5", "$"},
	{"import numpy as np", "1:1", "no imports"},
	{"from x import y", "1:1", "no imports"},
	{"class A:\n  pass", "1:1", "no classes"},
	{"try:\n  pass\nx", "1:1", "no except or finally"},
	{"try: pass\nexcept KeyError: pass", "2:8", "except Exception as e"},
	{"try: pass\nexcept: pass\nexcept: pass", "3:1", "one except"},
	{"try: pass\nexcept: raise", "2:9", "no raise"},
	{"raise ValueError()", "1:1", "assert False"},
	{"with tf.Session() as sess:\n  pass", "1:19", "session is always open"},
	{"feed = [x: 3]", "1:10", "{x: ...}"},
	{"feed = {x = 3}", "1:11", "{key: value}"},
	{"{1, 2}", "1:3", "no sets"},
	{"if x = 3:\n  pass", "1:6", "=="},
	{"if x\n  pass", "1:5", `expected ":"`},
	{"if x:\n  pass\nelse if y:\n  pass", "3:6", "elif"},
	{"if x:\npass", "2:1", "indented block"},
	{"x = 1\n  y = 2", "2:3", "no block starts"},
	{"if x:\n    a\n  b", "3:3", "matches no block"},
	{"if x:\n\ta\n    b", "3:5", "tabs and spaces"},
	{"a && b", "1:4", "and / or"},
	{"i++", "1:4", "+= 1"},
	{"(n := 3)", "1:4", "no :="},
	{`print "hi"`, "1:7", "print(...)"},
	{"%time run(y)", "1:1", "no magics"},
	{"!ls", "1:1", "no shell commands"},
	{"reshape(x, [?, 3])", "1:13", "write None"},
	{"assert (x, 'why')", "1:8", "could never fail"},
	{"x.name = 1", "1:3", "read-only"},
	{"f(x) = 1", "1:1", "cannot assign to f(x)"},
	{"a, b += 1", "1:1", "cannot update"},
	{"*a, *b = c", "1:5", "only one"},
	{"f(a=1, 2)", "1:8", "positional argument"},
	{"def f(a, a): pass", "1:10", "two parameters"},
	{"def f(a=1, b): pass", "1:12", "needs a default"},
	{"def f(**a, b): pass", "1:12", "cannot follow **a"},
	{"def lambda(): pass", "1:5", "reserved word"},
	{"99999999999999999999", "1:1", "overflow"},
	{"2j", "1:1", "complex"},
	{`"C:\users"`, "1:4", "raw string"},
	{`f"{x + }"`, "1:8", "expected a value"},
	{strings.Repeat("(", 100_000), "1:501", "nested more than 500 deep"},
	{strings.Repeat("-", 100_000), "1:501", "nested more than 500 deep"},
	{strings.Repeat("lambda a=", 100_000), "1:4508", "nested more than 500 deep"},
	{strings.Repeat("const [", 100_000), "1:3501", "nested more than 500 deep"},
}

func TestMistakesArePlacedAndExplained(t *testing.T) {
	for _, mistake := range mistakes {
		_, err := parseText(mistake[0])
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			t.Errorf("%q: got %v, want a syntax error", Abbreviate(mistake[0]), err)
			continue
		}
		words := failure.Message + "\n" + strings.Join(failure.Hints, "\n")
		if place := failure.Pos.Place().String(); place != "test:"+mistake[1] || !strings.Contains(words, mistake[2]) {
			t.Errorf("%q: got %s: %s\nwant %s: %s", Abbreviate(mistake[0]), place, words, mistake[1], mistake[2])
		}
	}
}

func TestParsingGoesOnAfterAMistake(t *testing.T) {
	for code, want := range map[string]string{
		"a = $\nb = 1\nc = )\nd":                                          "1 3; 2 good",
		"def f():\n  a b\n  return 1 +\n  ok\nf(":                         "2 3 5; 1 good",
		"if x = 1:\n  a\nelif y:\n  b\nelse:\n  c\nd":                     "1; 1 good",
		"x = [1,\n 2\ny = f(3)\nz z":                                      "3 4; 1 good",
		"f(a b,\nc,\nd)\ne":                                               "1; 1 good",
		"a\n  b\n  c\nd\nif a:\n    b\n  c\ne":                            "2 7; 4 good",
		"s = 'open\nt = \"\"\"\nno statement\n\"\"\" $\ntry:\n  a\nb = 1": "1 4 5; 1 good",
	} {
		body, failures := Parse(&File{Source: cell.Source{Code: code}})
		var lines []string
		for _, failure := range failures {
			lines = append(lines, fmt.Sprint(failure.Pos.Line()))
		}
		good := slices.DeleteFunc(body, func(s Stmt) bool { _, bad := s.(*BadStmt); return bad })
		if got := fmt.Sprintf("%s; %d good", strings.Join(lines, " "), len(good)); got != want {
			t.Errorf("%q: got errors on lines %s, want %s", code, got, want)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const script = "#!/usr/bin/env tfrepl\ndef f(x):\n    return '''a\nb''' + \\\n  x\n\nf(1)\n"
	for name, code := range map[string]string{
		"LF": script, "CRLF": strings.ReplaceAll(script, "\n", "\r\n"), "CR": strings.ReplaceAll(script, "\n", "\r"),
		"BOM": "\uFEFF" + script, "tabs": strings.ReplaceAll(script, "    ", "\t"),
		"no last newline": strings.TrimSpace(script), "indented": "  def f(x):\n      return 'a\\nb' + x\n  f(1)",
	} {
		body, err := parseText(code)
		if err != nil || len(body) != 2 {
			t.Errorf("%s: %d statements, %v", name, len(body), err)
			continue
		}
		if got := outline(body[0].(*AssignStmt).Value.(*Function).Body[0].(*ReturnStmt).Value); got != "(a\nb + x)" {
			t.Errorf("%s: the function returns %q", name, got)
		}
	}
}

func TestCompleteness(t *testing.T) {
	for _, c := range []struct {
		code   string
		status cell.Completeness
		indent string
	}{
		{"", cell.Complete, ""},
		{"x = 1  # note:", cell.Complete, ""},
		{"for i in xs: print(i)", cell.Complete, ""},
		{"def f():", cell.Incomplete, "    "},
		{"def f():  # why\n", cell.Incomplete, "    "},
		{"def f():\n    if x:", cell.Incomplete, "        "},
		{"def f():\n    x = g(1,\n          2)", cell.Incomplete, "    "},
		{"def f():\n    if x:\n        return 1", cell.Incomplete, "    "},
		{"def f():\n    pass\n", cell.Complete, ""},
		{"def f():\n    x\n    ", cell.Complete, ""},
		{"def f():\n    pass\nf()", cell.Complete, ""},
		{"try:\n    f()\n", cell.Incomplete, "    "},
		{"try:\n    f()\nexcept:\n    pass\n", cell.Complete, ""},
		{"@jit", cell.Incomplete, ""},
		{"x = [1,", cell.Incomplete, "    "},
		{"f(a=1,\n\n", cell.Incomplete, "    "},
		{"x = '''a", cell.Incomplete, ""},
		{"x = 1 + \\", cell.Incomplete, ""},
		{"x = 'a", cell.Invalid, ""},
		{"x = 1 +", cell.Invalid, ""},
		{"f'{(1'", cell.Invalid, ""},
		{"x = [1 2", cell.Invalid, ""},
		{"import x", cell.Invalid, ""},
	} {
		if status, indent := Completeness(c.code); status != c.status || indent != c.indent {
			t.Errorf("%q: got %v %q, want %v %q", c.code, status, indent, c.status, c.indent)
		}
	}
}

func TestTokensOfUnfinishedText(t *testing.T) {
	const code = "if é1>=1.5e-3: x **= f\"{d[\"k\"]}\" $ # note\nrb'open"
	var got []string
	for token := range Tokens(code) {
		got = append(got, fmt.Sprintf("%v=%s", token.Kind, code[token.Start:token.End]))
	}
	want := "if=if|a name=é1|>==>=|a number=1.5e-3|:=:|a name=x|+==**=|a string=f\"{d[\"k\"]}\"|a stray character=$|" +
		"a comment=# note|the end of the line=\n|a string=rb'open"
	if strings.Join(got, "|") != want {
		t.Errorf("got  %q\nwant %q", strings.Join(got, "|"), want)
	}
}

func seed(f *testing.F) {
	f.Helper()
	for _, mistake := range mistakes {
		f.Add(mistake[0][:min(len(mistake[0]), 100)])
	}
	f.Add(
		"@d\ndef f(a, *b, c: int=1, **e) -> x:\n\tfor i, *j in k[1:, ::2, ...]:\n\t\tdel a[0]; global g\n\telse: return",
	)
	f.Add(
		`x = f"{a!r:>{w}} {{ {b=}" 'c\x41\101' if placeholder float[?] else {k: v for k in b"\xff" if not -0x1f ** .5}`,
	)
}

func FuzzTokens(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, code string) {
		end := 0
		for token := range Tokens(code) {
			if token.Start != skipBlanks(code, end) || token.End <= token.Start || token.End > len(code) {
				t.Fatalf("%+v follows a token that ends at %d", token, end)
			}
			end = token.End
			if token.Kind == String {
				StringValue(code[token.Start:end])
			}
		}
		if skipBlanks(code, end) != len(code) {
			t.Fatalf("the tokens end at %d of %d", end, len(code))
		}
	})
}

func FuzzParse(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, code string) {
		_, err := parseText(code)
		status, _ := Completeness(code)
		if err == nil && status == cell.Invalid || err != nil && status == cell.Complete {
			t.Fatalf("the error is %v, but the status %v", err, status)
		}
		if failure, ok := errors.AsType[*Error](err); ok && (failure.Pos.Place().Line < 1 || failure.Message == "") {
			t.Fatalf("%+v has no place or no message", failure)
		}
	})
}
