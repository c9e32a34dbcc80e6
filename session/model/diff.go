package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/compare"
	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/tensor"
)

// DiffOptions says what to compare two models on.
type DiffOptions struct {
	// Inputs are given, by key, to each signature that takes them. The rest are generated.
	Inputs map[string]any
	// Two numbers agree within Absolute plus Relative times the second's size.
	Relative, Absolute float64
}

// Difference is what a comparison of two models found.
type Difference struct {
	A, B        string // their paths
	Signatures  []Finding
	Weights     []Finding // variables, constants and lookup tables
	Outputs     []Finding
	FirstLayer  *Finding  // the earliest tensor that departs, if outputs do
	NotCompared []Finding // if there are any, the models are not called the same
	Notes       []string  // what differs and does not count

	weights, outputs int // how many were compared
}

// Finding is one thing that differs, or could not be compared.
type Finding struct {
	Name, Detail string
}

func (d *Difference) differs() bool { return len(d.Signatures)+len(d.Weights)+len(d.Outputs) > 0 }

// Same reports whether everything could be compared, and agreed.
func (d *Difference) Same() bool { return !d.differs() && len(d.NotCompared) == 0 }

// comparison is one call of Diff.
type comparison struct {
	*Difference
	a, b      *Model
	options   DiffOptions
	tolerance compare.Tolerance
	pairs     []*pair
}

// Diff compares the signatures, weights and outputs of two models. It leaves their variables as they were.
func Diff(ctx context.Context, a, b *Model, options DiffOptions) (*Difference, error) {
	c := &comparison{
		Difference: &Difference{A: a.Path(), B: b.Path()}, a: a, b: b, options: options,
		tolerance: compare.Tolerance{Relative: options.Relative, Absolute: options.Absolute, EqualNaN: true},
	}
	c.pairSignatures()
	if err := c.checkInputKeys(); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{c.compareWeights, c.compareTables, c.compareOutputs} {
		if err := cmp.Or(step(ctx), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return c.Difference, nil
}

func (c *comparison) checkInputKeys() error {
	var keys []string
	for _, p := range c.pairs {
		keys = slices.Concat(keys, keysOf(p.a.Inputs), keysOf(p.b.Inputs))
	}
	for _, key := range sortedKeys(c.options.Inputs) {
		if !slices.Contains(keys, key) {
			return &InputError{Unknown: key, Keys: slices.Compact(slices.Sorted(slices.Values(keys)))}
		}
	}
	return nil
}

const (
	onlyInFirst  = "only in the first"
	onlyInSecond = "only in the second"
)

// pairUp matches items by name, and reports those left over.
func pairUp[T any](a, b []T, name func(T) string, lone func(name, where string)) (pairs [][2]T) {
	inB := make(map[string]T, len(b))
	for _, item := range b {
		inB[name(item)] = item
	}
	inA := make(map[string]bool, len(a))
	for _, item := range a {
		inA[name(item)] = true
		if other, ok := inB[name(item)]; ok {
			pairs = append(pairs, [2]T{item, other})
		} else {
			lone(name(item), onlyInFirst)
		}
	}
	for _, item := range b {
		if !inA[name(item)] {
			lone(name(item), onlyInSecond)
		}
	}
	return pairs
}

func (c *comparison) pairSignatures() {
	named := pairUp(c.a.Signatures, c.b.Signatures, func(s *Signature) string { return s.Name }, func(name, where string) {
		// A GraphDef cannot name a signature. Its inputs and outputs stand for the default one.
		if (len(c.a.Signatures) > 0 || name != c.b.Default.Name) && (len(c.b.Signatures) > 0 || name != c.a.Default.Name) {
			c.Signatures = append(c.Signatures, Finding{name, where})
		}
	})
	if len(named) == 0 {
		named = [][2]*Signature{{c.a.Default, c.b.Default}}
	}
	for _, signatures := range named {
		p := &pair{a: signatures[0], b: signatures[1]}
		p.inputs = c.pairPorts(p, "input", p.a.Inputs, p.b.Inputs)
		p.outputs = c.pairPorts(p, "output", p.a.Outputs, p.b.Outputs)
		p.pairTensors()
		if !p.sameOps {
			c.Notes = append(c.Notes, p.label("the graphs")+" are built differently")
		}
		if c.pairs = append(c.pairs, p); p.a == c.a.Default {
			c.pairs[0], c.pairs[len(c.pairs)-1] = p, c.pairs[0]
		}
	}
}

func (c *comparison) pairPorts(p *pair, kind string, a, b []Port) [][2]Port {
	report := func(key, detail string) {
		c.Signatures = append(c.Signatures, Finding{p.label(kind + " " + key), detail})
	}
	pairs := pairUp(a, b, func(port Port) string { return port.Key }, report)
	if len(a) == 1 && len(b) == 1 {
		pairs = [][2]Port{{a[0], b[0]}}
	}
	for _, ports := range pairs {
		if first, second := ports[0].describe(), ports[1].describe(); first != second {
			report(ports[0].Key, first+" against "+second)
		}
		pairUp(ports[0].stated.Features, ports[1].stated.Features, func(f modelfile.Feature) string {
			return f.Name + " " + tensor.TypeString(f.DType, f.Shape)
		}, func(feature, where string) { report(ports[0].Key, "the feature "+feature+" is "+where) })
	}
	return pairs
}

func (p Port) describe() string { return tensor.TypeString(p.stated.DType, p.stated.Shape) }

// mismatch says how two tensors differ, or gives "".
func (c *comparison) mismatch(ctx context.Context, a, b *tensor.Tensor) (string, error) {
	if a.DType() != b.DType() || !a.Shape().Equal(b.Shape()) {
		return a.Type() + " against " + b.Type(), nil
	}
	result, err := compare.Tensors(ctx, a, b, c.tolerance)
	if err != nil || result.Same() {
		return "", err
	}
	values := render.Element(a, result.Worst) + " against " + render.Element(b, result.Worst)
	if a.Len() == 1 {
		return values, nil
	}
	return fmt.Sprintf("%d of %d differ; worst at %v: %s", result.Differing, result.Total, tensor.Shape(a.Shape().Index(result.Worst)), values), nil
}

// View shows the verdict and then the findings.
func (d *Difference) View() render.View {
	var verdict render.View
	switch both := d.A + " and " + d.B; {
	case d.differs():
		verdict = render.Bad(both + " differ")
	case d.Same():
		verdict = render.Good(both + " are the same")
	default:
		verdict = render.Bad(both + " could not be compared in full")
	}
	counts := render.Faint("compared " + render.Count(d.weights, "weight") + " and " + render.Count(d.outputs, "output"))
	doc := render.Doc{Sections: []render.Section{{Body: verdict}, {Body: counts}}}
	add := func(title string, findings ...Finding) {
		var table render.Table
		for _, finding := range findings {
			table.Rows = append(table.Rows, []any{render.Code(finding.Name), finding.Detail})
		}
		if len(findings) > 0 {
			doc.Sections = append(doc.Sections, render.Section{Title: title, Body: table})
		}
	}
	add("Signatures", d.Signatures...)
	add("Weights", d.Weights...)
	add("Outputs", d.Outputs...)
	if d.FirstLayer != nil {
		add("First layer that differs", *d.FirstLayer)
	}
	add("Not compared", d.NotCompared...)
	if len(d.Notes) > 0 {
		doc.Sections = append(doc.Sections, render.Section{Title: "Notes", Body: render.Text(strings.Join(d.Notes, "\n"))})
	}
	return doc
}

func (d *Difference) String() string { return render.Plain(d.View()) }
