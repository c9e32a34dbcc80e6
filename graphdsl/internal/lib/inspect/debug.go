package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/models"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
)

var debugBuiltins = lib.Group("models", []lib.Builtin{{
	Name: "probe", Params: "fetches, feed_dict=None", Fn: probe,
	Doc: "A table of every tensor on the way to fetches: its shape, range, and counts of NaN and Inf.\n" +
		"Each row, by number or name, has .name, .op, .node, .shape, .min, .max, .mean, .nan and .inf.",
	Example: "x = placeholder float\nprobe(log(x) * 2, {x: [1, 0]})",
}, {
	Name: "find_nan", Params: "fetches, feed_dict=None", Fn: findNaN,
	Doc: "None, or the first node on the way to fetches that makes a NaN or Inf from finite inputs.\n" +
		"It has .name, .op, .node and the values of its .inputs. It is found even if the fetches look finite.",
	Example: "x = placeholder float\nfind_nan(maximum(log(x), 0), {x: [1, 0]})",
}, {
	Name: "diff", Params: "a, b, feed=None, rtol=1e-5, atol=1e-6", Fn: diff,
	Doc: "Compares two models: their signatures, weights and outputs, and the first layer that differs.\n" +
		"feed gives inputs by key; the rest are generated. .same is false if anything differs or could not be compared.",
	Example: "x = placeholder float[?]\nexport(\"a\", {\"x\": x}, {\"y\": x * 2})\nexport(\"b\", {\"x\": x}, {\"y\": x * 3})\n" +
		`diff(load_model("a"), load_model("b"))`,
}})

// report is a value with fields, that shows as a view.
type report struct {
	interp.Fields
	kind, brief string
	view        func() render.View
}

func (r *report) TypeName() string  { return r.kind }
func (r *report) Repr() string      { return "<" + r.kind + " " + r.brief + ">" }
func (r *report) String() string    { return render.Plain(r.view()) }
func (r *report) View() render.View { return r.view() }

func asSignature(v lib.Value) *models.Signature {
	if m, ok := v.(*models.Model); ok {
		return m.Signatures[m.Model.Default]
	}
	signature, _ := v.(*models.Signature)
	return signature
}

// fetchesAndFeeds reads the arguments of run. A model or signature stands for its outputs, and is fed as it is called.
func fetchesAndFeeds(c lib.Call) (s *session.Session, nodes []*session.Node, feeds session.Feeds, err error) {
	if s, err = c.Session(); err != nil {
		return nil, nil, nil, err
	}
	fetches, given := c.Args[0], c.Args[1]
	if v := asSignature(fetches); v != nil {
		fetches, _ = v.Attr("outputs")
		if given, err = byNode(v, given); err != nil {
			return nil, nil, nil, err
		}
	}
	if nodes, err = c.Fetches(fetches); err == nil {
		feeds, err = c.Feeds(given)
	}
	return s, nodes, feeds, err
}

// byNode turns the keys of inputs into their nodes.
func byNode(v *models.Signature, given lib.Value) (*interp.Dict, error) {
	feeds := new(interp.Dict)
	if given == nil {
		return feeds, nil
	}
	named, err := v.ByKey(given)
	if err != nil {
		return nil, err
	}
	for key, fed := range named.All() {
		if name, isKey := key.(string); isKey {
			if key, err = v.Signature.Input(name); err != nil {
				return nil, models.ExplainInputs(err)
			}
		}
		if err := feeds.Set(key, fed); err != nil {
			return nil, err
		}
	}
	return feeds, nil
}

func readingFields(r model.Reading) interp.Fields {
	return interp.Fields{
		{Name: "name", Value: r.Node.Name()}, {Name: "op", Value: r.Node.Op().Type()}, {Name: "node", Value: r.Node},
		{Name: "dtype", Value: r.Node.DType()}, {Name: "shape", Value: lib.ShapeValue(r.Shape)},
		{Name: "min", Value: r.Min}, {Name: "max", Value: r.Max}, {Name: "mean", Value: r.Mean},
		{Name: "nan", Value: r.NaN}, {Name: "inf", Value: r.Inf},
	}
}

// probeValue is what probe gives: a table, and a list of its rows.
type probeValue struct {
	report
	readings model.Readings
}

func probe(c lib.Call) (lib.Value, error) {
	s, nodes, feeds, err := fetchesAndFeeds(c)
	if err != nil {
		return nil, err
	}
	readings, err := model.Probe(c.Ctx, s, nodes, feeds)
	return newProbeValue(readings), err
}

func newProbeValue(readings model.Readings) *probeValue {
	return &probeValue{report{kind: "probe", brief: "of " + words.Count(len(readings), "tensor"), view: readings.View}, readings}
}

func (v *probeValue) row(i int) lib.Value {
	r := v.readings[i]
	return &report{readingFields(r), "reading", "of " + r.Node.Name(), v.readings[i : i+1].View}
}

func (v *probeValue) Len() (int, error) { return len(v.readings), nil }

func (v *probeValue) Each(_ *interp.Call, yield func(lib.Value) error) (err error) {
	for i := 0; i < len(v.readings) && err == nil; i++ {
		err = yield(v.row(i))
	}
	return err
}

// Index takes a number, a slice, a node, or a tail of a name.
func (v *probeValue) Index(c *interp.Call, key lib.Value) (lib.Value, error) {
	name, isName := key.(string)
	if isName || lib.IsNode(key) {
		i := slices.IndexFunc(v.readings, func(r model.Reading) bool { return key == lib.Value(r.Node) || isName && r.Node.Name() == name })
		if i < 0 && isName {
			i = slices.IndexFunc(v.readings, func(r model.Reading) bool { return strings.HasSuffix(r.Node.Name(), "/"+name) })
		}
		if i < 0 {
			return nil, interp.Errorf("the probe has no row for %s", interp.Repr(key))
		}
		return v.row(i), nil
	}
	numbers := make([]int, len(v.readings))
	for i := range numbers {
		numbers[i] = i
	}
	chosen, err := c.Item(interp.ListOf(numbers), key)
	if i, isOne := chosen.(int); isOne {
		return v.row(i), nil
	}
	items, _ := interp.Items(chosen)
	some := make(model.Readings, len(items))
	for i, item := range items {
		some[i] = v.readings[item.(int)]
	}
	return newProbeValue(some), err
}

func findNaN(c lib.Call) (lib.Value, error) {
	s, nodes, feeds, err := fetchesAndFeeds(c)
	if err != nil {
		return nil, err
	}
	fault, err := model.FindNaN(c.Ctx, s, nodes, feeds)
	if fault == nil {
		return nil, err
	}
	fields := append(readingFields(fault.Reading), interp.Field{Name: "inputs"})
	if fault.Value != nil {
		fields[len(fields)-1].Value = interp.ListOf(fault.Values)
	}
	return &report{fields, "fault", fmt.Sprintf("at %s (%s)", fault.Node.Name(), fault.Node.Op().Type()), fault.View}, err
}

// diffValue is what diff gives.
type diffValue struct{ report }

// Scalar keeps `assert diff(a, b)` from passing whatever was found.
func (*diffValue) Scalar() (lib.Value, error) {
	return nil, interp.Errorf("a diff is neither true nor false").Hint("use its .same")
}

func diff(c lib.Call) (lib.Value, error) {
	var pair [2]*models.Model
	var err error
	for i := range pair {
		given := c.Args[i]
		if _, isPath := given.(string); isPath {
			if given, err = c.Invoke(c.State().Builtin("load_model"), given); err != nil {
				return nil, err
			}
		}
		if pair[i], _ = given.(*models.Model); pair[i] == nil {
			return nil, c.ArgError(i, "a model or the path of one")
		}
	}
	var options model.DiffOptions
	if err := c.Unpack(nil, nil, nil, &options.Relative, &options.Absolute); err != nil {
		return nil, err
	}
	if options.Inputs, err = diffInputs(c, pair); err != nil {
		return nil, err
	}
	d, err := model.Diff(c.Ctx, pair[0].Model, pair[1].Model, options)
	if err != nil {
		return nil, models.ExplainInputs(err)
	}
	fields := interp.Fields{{Name: "same", Value: d.Same()}, {Name: "first_layer"}}
	if d.FirstLayer != nil {
		fields[1].Value = d.FirstLayer.Name
	}
	return &diffValue{report{fields, "diff", fmt.Sprintf("of %s and %s", d.A, d.B), d.View}}, nil
}

// diffInputs reads a feed that is keyed by the inputs' keys, or by either model's nodes for them.
func diffInputs(c lib.Call, pair [2]*models.Model) (map[string]any, error) {
	if c.Arg("feed") == nil {
		return nil, nil
	}
	given, err := asSignature(pair[0]).ByKey(c.Arg("feed"))
	if err != nil {
		return nil, err
	}
	keys := map[*session.Node]string{}
	for _, m := range pair {
		for signature := range m.Signatures {
			for _, port := range signature.Inputs {
				if signature.Name != "" || len(m.Model.Signatures) == 0 {
					keys[port.Node] = port.Key
				}
			}
		}
	}
	byKey := new(interp.Dict)
	for key, fed := range given.All() {
		if n, isNode := key.(*session.Node); isNode && keys[n] != "" {
			key = keys[n]
		}
		if err := byKey.Set(key, fed); err != nil {
			return nil, err
		}
	}
	inputs := map[string]any{}
	return inputs, models.PutNamed(c, inputs, byKey, "input")
}
