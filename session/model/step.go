package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// body is a function laid out as a graph of its own, so that one call at a time can be searched.
type body struct {
	*hunt
	params  []*session.Node // placeholders for all but resources
	results []*session.Node // likewise
}

func isSteppable(op *session.Op) bool {
	kinds := []string{"If", "Case", "While", "PartitionedCall"}
	kind := strings.TrimPrefix(strings.TrimPrefix(op.Type(), "Stateless"), "Stateful")
	return slices.Contains(kinds, kind) && !op.BoolAttr("_XlaMustCompile") && effectOfOps([]*session.Op{op}) < writesVariables
}

// bodyOf takes resources from inputs, the last of which are f's arguments.
func (h *hunt) bodyOf(f *session.Func, inputs []*session.Node) (*body, error) {
	if known := h.bodies[f]; known != nil {
		return known, nil
	}
	laid := new(body)
	feeds := session.Feeds{}
	err := h.session.Build(session.Scope{}, func(b *session.Builder) {
		params := slices.DeleteFunc(slices.Clone(f.Params), func(n *session.Node) bool { return n.Index() < 0 })
		args := slices.Clone(inputs[len(inputs)-len(params):])
		for i, param := range params {
			if param.DType() != tensor.Resource {
				attrs := session.Attrs{"dtype": param.DType(), "shape": param.Shape()}
				args[i] = b.Add(session.OpSpec{Type: "Placeholder", Name: args[i].Name(), Attrs: attrs}).Node()
				laid.params, feeds[args[i]] = append(laid.params, args[i]), nil
			}
		}
		results, _ := b.Inline(f, args)
		laid.results = withoutResources(results)
	})
	if err == nil {
		laid.hunt, err = newHunt(h.session, laid.results, feeds, true)
	}
	h.bodies[f] = laid
	return laid, err
}

// call searches one call of f, made by op with the given values for its inputs.
func (h *hunt) call(ctx context.Context, op *session.Op, f *session.Func, values []*tensor.Tensor) (*Fault, []*tensor.Tensor, error) {
	laid, err := h.bodyOf(f, op.Inputs())
	if err != nil {
		return nil, nil, err
	}
	feeds := make(session.Feeds, len(laid.params))
	for i, param := range laid.params {
		feeds[param] = values[len(values)-len(laid.params)+i]
	}
	return laid.run(ctx, feeds, laid.results)
}

// stepThrough does what op does, from Go, searching as it goes. It takes op's inputs but for resources.
func (h *hunt) stepThrough(ctx context.Context, op *session.Op, values []*tensor.Tensor) (*Fault, error) {
	name := op.Node().Name()
	if op.FuncAttr("body") == nil {
		f, branch := chosenBranch(op, values)
		fault, _, err := h.call(ctx, op, f, values)
		return fault.within(branch + name), err
	}
	for pass := 1; ; pass++ {
		fault, verdict, err := h.call(ctx, op, op.FuncAttr("cond"), values)
		if fault == nil && err == nil {
			if !isTrue(verdict[0]) {
				return nil, nil
			}
			fault, values, err = h.call(ctx, op, op.FuncAttr("body"), values)
		}
		if fault != nil || err != nil {
			return fault.within(fmt.Sprintf("pass %d of the loop %s", pass, name)), err
		}
	}
}

func chosenBranch(op *session.Op, values []*tensor.Tensor) (f *session.Func, prefix string) {
	if branches, isCase := op.Attr("branches").([]*session.Func); isCase {
		index := int(values[0].Int(0))
		if index < 0 || index >= len(branches) {
			index = len(branches) - 1
		}
		return branches[index], fmt.Sprintf("branch %d of ", index)
	}
	switch {
	case op.FuncAttr("f") != nil:
		return op.FuncAttr("f"), "the call "
	case isTrue(values[0]):
		return op.FuncAttr("then_branch"), "the true branch of "
	}
	return op.FuncAttr("else_branch"), "the false branch of "
}

// isTrue is the truth of a condition as If and While take it.
func isTrue(t *tensor.Tensor) bool {
	switch {
	case t.Rank() > 0:
		return t.Len() > 0
	case t.DType() == tensor.String:
		return t.At(0) != ""
	}
	return t.Complex(0) != 0
}

func (f *Fault) within(place string) *Fault {
	if f != nil {
		f.Within = slices.Insert(f.Within, 0, place)
	}
	return f
}
