package resolve

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func resolved(code string) *Program { return File(&syntax.File{Source: cell.Source{Code: code}}) }

// meanings has, for each name that is read, its number of hops or "g" for a global.
var meanings = map[string]string{
	"def f(a, b=a): return a, c":                                        "a:g a:0 c:g",
	"def f():\n  print(x)\n  x = 1":                                     "print:g x:0",
	"def f(x):\n  return lambda: [x + y for y in x for z in y]":         "x:2 y:0 x:1 y:0",
	"def f(x):\n  def g():\n    global x\n    return lambda: x":         "x:g x:g",
	"def f(x):\n  def g():\n    nonlocal x\n    x += 1":                 "x:1 x:1",
	"def f():\n  try: pass\n  except Exception as e: e\n  d[k], *r = e": "e:0 d:g k:g e:0",
}

func TestWhatNamesMean(t *testing.T) {
	for code, want := range meanings {
		p := resolved(code)
		var got []string
		var names []*syntax.Ident
		var collect func(syntax.Node)
		collect = func(node syntax.Node) {
			if name, ok := node.(*syntax.Ident); ok {
				names = append(names, name)
			}
			syntax.EachChild(node, collect)
		}
		for _, statement := range p.Body {
			collect(statement)
		}
		slices.SortFunc(names, func(a, b *syntax.Ident) int { return a.Start - b.Start })
		for _, name := range names {
			if use := p.Use(name); !use.Writes && use.Scope == nil {
				got = append(got, name.Name+":g")
			} else if !use.Writes {
				got = append(got, fmt.Sprint(name.Name, ":", use.Hops))
			}
		}
		if strings.Join(got, " ") != want || p.Errors != nil {
			t.Errorf("%q: got %s, %v; want %s", code, got, p.Errors, want)
		}
	}
}

const mistaken = "break\nx = $\nwhile 1:\n  def f(a):\n    continue\n    global a\n    nonlocal b\nelse: return\ny = *x"

func TestEveryMistakeIsFound(t *testing.T) {
	var lines []int
	for _, err := range resolved(mistaken).Errors {
		lines = append(lines, err.Pos.Line())
	}
	if !slices.Equal(lines, []int{1, 2, 5, 6, 7, 8, 9}) {
		t.Errorf("got errors on lines %v", lines)
	}
}

// FuzzFile covers the parser's recovery too.
func FuzzFile(f *testing.F) {
	f.Add(mistaken)
	f.Add("x = [1,\n 2\ny = f(3)\nif a:\n\tb\n  c\nelse z\ntry:\n  '''\nfinally: f'{a b}'")
	for code := range meanings {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		p := resolved(code)
		var visit func(syntax.Node)
		visit = func(node syntax.Node) {
			if span := node.Extent(); span.Start > span.End || span.End > len(code) {
				t.Fatalf("%T lies at %v", node, span)
			} else if name, ok := node.(*syntax.Ident); ok && p.Use(name).Binding == nil {
				t.Fatalf("%s at %d is not resolved", name.Name, name.Start)
			} else if _, bad := node.(*syntax.BadStmt); bad && p.Errors == nil {
				t.Fatal("a statement was dropped with no error")
			}
			syntax.EachChild(node, visit)
		}
		for _, statement := range p.Body {
			visit(statement)
		}
		for _, err := range p.Errors {
			if err.Pos.Place().Line < 1 {
				t.Fatalf("%v has no place", err)
			}
		}
	})
}
