// Package assist helps with code: completion, help, and the wording of errors.
package assist

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/session"
)

// Builtins has help.
var Builtins = lib.Group("running", []lib.Builtin{{
	Name: "help", Params: "topic=...", Fn: help,
	Doc:     "Explains a function, a value or a group of builtins; name? is short for help(name). Alone, help is a tour.",
	Example: `help(run)`,
}})

// Tour is what help shows alone.
func Tour() render.View {
	return render.Code(`Build a graph, then run it. The syntax is Python's; TensorFlow needs no prefix.
  x = placeholder float[?, 3]          a node to be fed; ? is any size
  w = variable(random_normal([3, 1]))  keeps its value between runs
  loss = reduce_mean(square(x @ w))    an op on nodes gives a node
  run(loss, {x: [[1, 2, 3]]})          gives a tensor
  run(adam(loss), {x: ones([8, 3])})   takes one training step
  softmax(tensor([1.0, 2.0]))          an op on tensors is computed at once

Open a model.
  m = load_model("saved_model"); m     its signatures, and a call to paste
  run(m["dense/Relu"], feed)           any tensor inside it
  probe, find_nan, diff, profile       ranges, NaNs, differences, time per op

Data, pictures and checks.
  load("x.npy"), save("y.csv", t)      also .npz, .json, .png
  plot(y), hist(t), show_graph(loss)   also scatter, heatmap, image
  assert_close(got, expected)          tfrepl test runs *_test.tfs files

Find your way.
  softmax?   help("builtins")   ops("conv")   vars()   save_script("a.tfs")`)
}

func help(c lib.Call) (lib.Value, error) {
	view, err := helpOn(c, c.Args[0])
	if err != nil {
		return nil, err
	}
	c.LeaveOutOfScript()
	return nil, lib.Show(c.Ctx, c.Out, view, cell.Display{})
}

func helpOn(c lib.Call, topic lib.Value) (render.View, error) {
	name, isText := topic.(string)
	switch _, omitted := topic.(interp.Ellipsis); {
	case omitted:
		return Tour(), nil
	case !isText || syntax.IsName(c.Text(0)):
		return documentation(c.Text(0), topic), nil
	case name == "builtins":
		return groupIndex(c.State()), nil
	case slices.Contains(lib.Groups, name):
		return groupHelp(c.State(), name), nil
	}
	if g := c.Lookup(name); g != nil {
		return documentation(name, g.Value), nil
	} else if v, ok := c.Host.Predeclared(name); ok {
		return documentation(name, v), nil
	}
	return nil, interp.Errorf("there is no help on %s", interp.Brief(name)).
		Suggest(name, append(c.Host.PredeclaredNames(), lib.Groups...)).Hint(`help("builtins") lists every function`)
}

func groupIndex(st *lib.State) render.View {
	doc := render.Doc{Title: "builtins", Subtitle: `name? explains one, and help("shaping") a group`}
	for _, group := range lib.Groups {
		var names []string
		for _, b := range st.InGroup(group) {
			names = append(names, b.Name)
		}
		doc.Sections = append(doc.Sections, render.Section{Title: group, Body: render.Text(strings.Join(names, " "))})
	}
	return doc
}

func groupHelp(st *lib.State, group string) render.View {
	var doc render.Doc
	for _, b := range st.InGroup(group) {
		sentence, _, _ := strings.Cut(b.Doc, "\n")
		doc.Sections = append(doc.Sections, render.Section{Title: b.Name + "(" + b.Params + ")", Body: render.Text(sentence)})
	}
	return doc
}

// documentation explains a value, written as the given text if that is known. It runs nothing.
func documentation(written string, v lib.Value) render.View {
	var doc render.Doc
	add := func(title string, body render.View) {
		doc.Sections = append(doc.Sections, render.Section{Title: title, Body: body})
	}
	callable, isBuiltin := interp.As[interp.Callable](v)
	switch x := v.(type) {
	case *interp.Function:
		add("", render.Text(x.Name+"("+x.Params+")"))
		if x.Doc != "" {
			first, rest, _ := strings.Cut(x.Doc, "\n")
			add("", render.Code(strings.TrimSpace(first+"\n"+lib.Dedent(rest))))
		}
		add("", render.Faint("defined at "+x.Pos.String()))
	case interface{ View() render.View }:
		return x.View()
	case *session.Node:
		return nodeDocumentation(x)
	default:
		if !isBuiltin {
			doc.Title, doc.Subtitle = cmp.Or(written, interp.TypeName(v)), interp.TypeName(v)+", "+lib.Summary(v)
			if names := interp.AttrNames(v); len(names) > 0 && len(names) < 100 {
				add("", render.Text("."+strings.Join(names, " .")))
			}
			break
		}
		b := callable.Builtin()
		add("", render.Text(b.Name+"("+b.Params+")"))
		for line := range strings.Lines(b.Doc) {
			add("", render.Text(strings.TrimSuffix(line, "\n")))
		}
		if b.Example != "" {
			add("Example", render.Code(b.Example))
		}
	}
	return doc
}

func nodeDocumentation(n *session.Node) render.View {
	op := n.Op()
	facts := render.Table{Rows: [][]any{{"op", op.Type()}}}
	for i, input := range op.Inputs() {
		facts.Rows = append(facts.Rows, []any{fmt.Sprintf("input %d", i), input.String()})
	}
	if op.Device() != "" {
		facts.Rows = append(facts.Rows, []any{"device", op.Device()})
	}
	if origin, ok := op.Origin().(*syntax.Pos); ok {
		facts.Rows = append(facts.Rows, []any{"made at", origin.String()})
	}
	return render.Doc{Title: n.Name(), Subtitle: interp.Describe(n), Sections: []render.Section{{Body: facts}}}
}
