// Package assist helps with code: completion, help, checks before a run, and the wording of errors.
// It never runs the user's code, and a check reports only what would certainly fail if it were reached.
package assist

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Builtins has help.
var Builtins = lib.Group("running", []lib.Builtin{
	{
		Name:   "help",
		Effect: lib.Pure,
		Params: "topic=..., source=False",
		Fn:     help,
		Doc: "Explains a function, a value or a group of builtins; name? is short for help(name). Alone, help is a tour.\n" +
			"Any other text is a subject to search for, and *norm*? matches names. f?? is help(f, source=True), which shows a def as written.",
		Example: `help(run)`,
	},
})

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
  softmax?  help("batch")  help("builtins")  vars()  save_script("a.tfs")`)
}

func help(c lib.Call) (lib.Value, error) {
	var source bool
	if err := c.Unpack(nil, &source); err != nil {
		return nil, err
	}
	view, err := helpOn(c, c.Args[0], source)
	if err != nil {
		return nil, err
	}
	c.LeaveOutOfScript()
	return nil, lib.Show(c.Ctx, c.Out, view, cell.Display{})
}

func helpOn(c lib.Call, topic lib.Value, source bool) (render.View, error) {
	explain := documentation
	if source {
		explain = sourceOf
	}
	name, isText := topic.(string)
	_, omitted := topic.(interp.Ellipsis)
	switch {
	case omitted:
		return Tour(), nil
	case !isText || syntax.IsName(c.Text(0)):
		return explain(c.Text(0), topic), nil
	case name == "builtins":
		return groupIndex(c.State()), nil
	case slices.Contains(lib.Groups, name):
		return listing(c.State().InGroup(name)), nil
	}
	if g := c.Lookup(name); g != nil {
		return explain(name, g.Value()), nil
	}
	if v, ok := c.Host.Predeclared(name); ok {
		return explain(name, v), nil
	}
	if found := search(c.State().Builtins, name); found.Sections != nil {
		return found, nil
	}
	return nil, interp.Errorf("there is no help on %s", interp.Brief(name)).
		Suggest(name, append(c.Host.PredeclaredNames(), lib.Groups...)).Hint(`help("builtins") lists every function`)
}

func groupIndex(st *lib.State) render.View {
	doc := render.Doc{Title: "builtins", Subtitle: `name? explains one, and help("shaping") a group`}
	for _, group := range lib.Groups {
		doc.Sections = append(doc.Sections, nameList(group, st.InGroup(group)))
	}
	return doc
}

// sourceOf is [documentation], but shows a function of the user's as it is written.
func sourceOf(written string, v lib.Value) render.View {
	f, ok := v.(*interp.Function)
	if !ok {
		return documentation(written, v)
	}
	line := f.Pos.Place().Text
	margin := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return render.Doc{
		Sections: []render.Section{{Body: render.Code(lib.Dedent(margin + f.Source))}, {Body: definedAt(f.Pos)}},
	}
}

func definedAt(at syntax.Pos) render.View { return render.Faint("defined at " + at.String()) }

func nameList(title string, builtins []*interp.Builtin) render.Section {
	names := make([]string, len(builtins))
	for i, b := range builtins {
		names[i] = b.Name
	}
	return render.Section{Title: title, Body: render.Text(strings.Join(names, " "))}
}

func listing(builtins []*interp.Builtin) (doc render.Doc) {
	for _, b := range builtins {
		sentence, _, _ := strings.Cut(b.Doc, "\n")
		doc.Sections = append(doc.Sections,
			render.Section{Title: b.Name + "(" + b.Params + ")", Body: render.Text(sentence)})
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
		add("", definedAt(x.Pos))
	case interface{ View() render.View }:
		return x.View()
	case *graph.Node:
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
		// Sentences run on as one paragraph, since each wrapped by itself would leave a stub.
		add(b.Name+"("+b.Params+")", render.Text(strings.ReplaceAll(b.Doc, ".\n", ". ")))
		if b.Example != "" {
			add("Example", render.Code(b.Example))
		}
	}
	return doc
}

func nodeDocumentation(n *graph.Node) render.View {
	op := n.Op()
	facts := render.Table{Rows: [][]any{{"op", op.Type()}}}
	for i, input := range op.Inputs() {
		facts.Rows = append(facts.Rows, []any{fmt.Sprintf("input %d", i), input.String()})
	}
	if op.Device() != "" {
		facts.Rows = append(facts.Rows, []any{"device", op.Device()})
	}
	if origin := lib.Origin(op); origin.File != nil {
		facts.Rows = append(facts.Rows, []any{"made at", origin.String()})
	}
	return render.Doc{Title: n.Name(), Subtitle: interp.Describe(n), Sections: []render.Section{{Body: facts}}}
}
