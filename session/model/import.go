package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// scope turns a file's nodes into a session's. A model has one for its own nodes,
// one for each function body, and one for each call of a signature on other nodes.
type scope struct {
	model      *Model
	ctx        context.Context // of the build in progress; only the model's top scope has one
	id         uint64          // tells its loops from their copies in other scopes
	built      map[*modelfile.Node]*built
	graph      *modelfile.Graph
	inFunction bool

	// For a call on other nodes: its inputs, and where to place its ops.
	given  map[modelfile.Ref]*session.Node
	device string
}

// built is what became of a file's node.
type built struct {
	op      *session.Op
	outputs []*session.Node
	// Where TensorFlow 1 passed references, these are the resources that stand for them,
	// and after is the write that has just been made through them.
	handles []*session.Node
	after   []*session.Op
	late    bool // it depends on a write through a reference
}

// origin is the [session.Op.Origin] of a model's ops.
type origin struct {
	model  *Model
	node   *modelfile.Node
	plain  string
	layer  *layerName
	beside bool
}

func originOf(op *session.Op) *origin {
	o, _ := op.Origin().(*origin)
	return o
}

// Loaded reports whether op comes from a model's file, or is a copy or gradient of one that does.
func Loaded(op *session.Op) bool { return originOf(op) != nil }

// PlainName is n's name without the calls around it, which is the same in every signature's copy of a layer.
func PlainName(n *session.Node) string {
	if o := originOf(n.Op()); o != nil && n.Variable() == nil {
		return modelfile.TensorName(o.plain, n.Index())
	}
	return n.Name()
}

// FeaturesOf lists what a model parses from the tf.Examples that are fed to one of its inputs.
func FeaturesOf(input *session.Node) []Feature {
	if o := originOf(input.Op()); o != nil {
		return o.model.features[input]
	}
	return nil
}

// AssetOf gives the asset whose path n holds, if it holds one.
func AssetOf(n *session.Node) (Asset, bool) {
	if o := originOf(n.Op()); o != nil && n.Constant() != nil {
		if i := slices.IndexFunc(o.model.Assets, func(a Asset) bool { return a.Node == n }); i >= 0 {
			return o.model.Assets[i], true
		}
	}
	return Asset{}, false
}

var lastScope atomic.Uint64

func (m *Model) newScope() *scope {
	return &scope{model: m, graph: m.file.Graph, id: lastScope.Add(1), built: map[*modelfile.Node]*built{}, device: m.options.Device}
}

// need builds n and whatever it depends on.
func (s *scope) need(b *session.Builder, n *modelfile.Node) *built {
	if done := s.built[n]; done != nil {
		return done
	}
	order := modelfile.Walk([]*modelfile.Node{n}, func(next *modelfile.Node) bool {
		return s.built[next] != nil || next != n && s.given[modelfile.Ref{Node: next}] != nil
	})
	finished := false
	defer func() {
		// A loop that was left open must not be found later.
		for i := 0; !finished && i < len(order); i++ {
			delete(s.built, order[i])
		}
	}()
	for _, next := range order {
		s.built[next] = &built{} // so that a ring of inputs is noticed
	}
	for _, next := range order {
		b.Check(s.model.top.ctx.Err())
		done := s.add(b, next)
		done.late = done.after != nil || len(s.lateSources(next)) > 0
		s.built[next] = done
	}
	for _, merge := range order {
		for i, next := range merge.Inputs {
			if merge.IsBackEdge(i) {
				s.closeLoop(b, merge, i, next)
			}
		}
	}
	finished = true
	return s.built[n]
}

// source is [scope.need] for an input, which must be complete by now.
func (s *scope) source(b *session.Builder, n *modelfile.Node) *built {
	done := s.need(b, n)
	if done.op == nil {
		b.Failf("%s: %q depends on itself", s.model.Path(), n.Name)
	}
	return done
}

func (s *scope) value(b *session.Builder, ref modelfile.Ref) *session.Node {
	if given := s.given[ref]; given != nil {
		return given
	}
	done, index := s.source(b, ref.Node), ref.Index
	if ref.Arg != "" && len(done.op.Def().GetOutputArg()) > 1 {
		args := done.op.OutputArgs()
		for i, arg := range done.op.Def().GetOutputArg() {
			if arg.GetName() == ref.Arg {
				break
			}
			index += len(args[i])
		}
	}
	if index >= len(done.outputs) {
		b.Failf("%s has no output %d: it has %d", ref.Node.Name, ref.Index, len(done.outputs))
	}
	return done.outputs[index]
}

// named gives the node that users mean by a name: an op without outputs can be run, and a variable read.
func (s *scope) named(b *session.Builder, ref modelfile.Ref) *session.Node {
	if done := s.need(b, ref.Node); len(done.outputs) == 0 && ref.Index == 0 {
		return done.op.Done()
	}
	node := s.value(b, ref)
	if v := node.Variable(); v != nil {
		return v.Value
	}
	return node
}

func (s *scope) add(b *session.Builder, n *modelfile.Node) *built {
	m := s.model
	if s.given != nil && s.graph == m.file.Graph && n.Is("Placeholder", "Const") && len(n.Controls) == 0 {
		return m.top.need(b, n)
	}
	b = b.In(session.Scope{Device: s.place(n), Origin: &origin{model: m, node: n, plain: n.Layer}})
	if path, isAsset := m.assets[n.Path]; isAsset && n.Scope == "" && !s.inFunction {
		return whole(b.Add(session.OpSpec{Type: "Const", Name: n.Name, Attrs: session.Attrs{"value": path}}))
	}
	def, err := m.session.OpDef(n.Op)
	if err != nil {
		b.Check(&UnregisteredError{Path: m.Path(), Ops: []string{n.Op}})
	}
	if def.GetIsStateful() && len(n.Inputs) == 0 && attrDef(def, "shared_name") != nil {
		return s.addResource(b, n)
	}
	spec := session.OpSpec{Type: n.Op, Name: n.Name}
	for _, control := range n.Controls {
		if given := s.given[modelfile.Ref{Node: control}]; given != nil {
			spec.Controls = append(spec.Controls, given.Op())
		} else {
			spec.Controls = append(spec.Controls, s.source(b, control).op)
		}
	}
	if s.takesReference(b, n, def) {
		return s.addReferenceUser(b, n, def, spec)
	}
	s.connect(b, n, &spec, nil)
	if n.Is("ReadVariableOp") && len(spec.Inputs) == 1 && len(spec.Controls) == 0 {
		// All plain reads are one node, which can then be fed, and stands for the variable in tables.
		if v := spec.Inputs[0].Variable(); v != nil && v.Handle == spec.Inputs[0] {
			return whole(v.Value.Op())
		}
	}
	done := whole(s.finish(b, n, def, spec))
	s.keepAlias(b, n, done)
	return done
}

func whole(op *session.Op) *built { return &built{op: op, outputs: op.Outputs()} }

// connect gives spec its inputs: resources where wantsHandle, which may be nil, says so.
func (s *scope) connect(b *session.Builder, n *modelfile.Node, spec *session.OpSpec, wantsHandle func(i int) bool) {
	for i, ref := range n.Inputs {
		if n.IsBackEdge(i) {
			if ref = n.Inputs[len(n.Inputs)-1-i]; n.IsBackEdge(len(n.Inputs) - 1 - i) {
				b.Failf("%s: the loop at %q has no way in", s.model.Path(), n.Name)
			}
		}
		if wantsHandle != nil && wantsHandle(i) {
			spec.Inputs = append(spec.Inputs, s.handle(b, ref, spec))
		} else {
			spec.Inputs = append(spec.Inputs, s.currentValue(b, n, ref))
		}
	}
}

func (s *scope) closeLoop(b *session.Builder, merge *modelfile.Node, i int, ref modelfile.Ref) {
	done, next := s.built[merge], s.value(b, ref)
	if done.handles != nil {
		next = s.handle(b, ref, new(session.OpSpec))
	}
	done.op.CloseLoop(i, next)
}

// finish gives spec its attributes and adds it.
func (s *scope) finish(b *session.Builder, n *modelfile.Node, def *session.OpDef, spec session.OpSpec) *session.Op {
	spec.Attrs = s.attrs(b, n, def, spec)
	if !s.model.options.Trust {
		guard(b, n, def, &spec)
	}
	var op *session.Op
	closesLoop := false
	for i := range n.Inputs {
		closesLoop = closesLoop || n.IsBackEdge(i)
	}
	if closesLoop || b.Try(func() { op = b.Add(spec) }) != nil {
		// TensorFlow runs some ops that it no longer lets one build, such as those it has withdrawn.
		spec.Outputs = declaredTypes(b, def, spec)
		op = b.Add(spec)
	}
	return op
}

// hints are the private attributes that change how an op runs. The rest describe the graph that it was in.
var hints = []string{"_lower_using_switch_merge", "_XlaMustCompile", "_read_only_resource_inputs"}

func attrDef(def *session.OpDef, name string) *tfpb.OpDef_AttrDef {
	for _, attr := range def.GetAttr() {
		if attr.GetName() == name {
			return attr
		}
	}
	return nil
}

// attrs leaves out what the op does not know, as TensorFlow does with a newer version's file.
func (s *scope) attrs(b *session.Builder, n *modelfile.Node, def *session.OpDef, spec session.OpSpec) session.Attrs {
	attrs := make(session.Attrs, len(n.Attrs))
	for name, encoded := range n.Attrs {
		if name == "T" && attrDef(def, name) == nil {
			name = "dtype" // as some resource forms of reference ops call it
		}
		if attrDef(def, name) == nil && !slices.Contains(hints, name) || encoded.GetFunc() != nil && encoded.GetFunc().GetName() == "" {
			continue
		}
		value, err := session.DecodeAttr(encoded, func(f *tfpb.NameAttrList) (*session.Func, error) {
			return s.function(b, n, f.GetName(), spec.Inputs), nil
		})
		if err != nil {
			b.Failf("%s: attribute %s of %q: %w", s.model.Path(), name, n.Name, err)
		}
		attrs[name] = value
	}
	if name, ok := attrs["frame_name"].(string); ok {
		attrs["frame_name"] = fmt.Sprintf("%s%s_%d", n.Scope, name, s.id)
	}
	delete(attrs, "shared_name") // nodes that share one are one op here, and another load must not share it
	delete(attrs, "use_node_name_sharing")
	switch {
	case n.Is("Placeholder") || n.IsVariable():
		attrs["shape"] = s.model.file.DeclaredShape(n)
	case n.Is("TemporaryVariable") && n.Text("var_name") == "":
		attrs["var_name"] = n.Path // the default is the op's name, which the session changes
	case n.Is("Assign") && n.Attrs["validate_shape"] == nil:
		attrs["validate_shape"] = true
	case strings.HasPrefix(n.Op, "Ref") && n.Op != spec.Type:
		delete(attrs, "T") // it now passes a resource on
	}
	return attrs
}

// declaredTypes gives the dtypes that an op's definition states, and no shapes.
func declaredTypes(b *session.Builder, def *session.OpDef, spec session.OpSpec) []session.Type {
	// Adding the op with no outputs settles the attributes that have defaults or follow from inputs.
	spec.Outputs = []session.Type{}
	op, types := b.Add(spec), []session.Type{}
	for _, arg := range def.GetOutputArg() {
		dtypes := op.DTypesAttr(arg.GetTypeListAttr())
		if arg.GetTypeListAttr() == "" {
			const mostOutputs = 1 << 20
			count := 1
			if arg.GetNumberAttr() != "" {
				count = op.IntAttr(arg.GetNumberAttr())
			}
			dtype := cmp.Or(tensor.DType(arg.GetType()), op.DTypeAttr(arg.GetTypeAttr()))
			if count < 0 || count > mostOutputs || dtype == tensor.Invalid {
				b.Failf("%s (%s) has missing or impossible attributes", spec.Name, spec.Type)
			}
			dtypes = slices.Repeat([]tensor.DType{dtype}, count)
		}
		for _, dtype := range dtypes {
			if arg.GetIsRef() {
				dtype = dtype.Ref()
			}
			types = append(types, session.Type{DType: dtype})
		}
	}
	return types
}

// place keeps a node's device only if there is a choice, and that device is among them.
func (s *scope) place(n *modelfile.Node) string {
	if s.device != "" || n.Device == "" || len(s.model.devices) == 1 {
		return s.device
	}
	if slices.ContainsFunc(s.model.devices, func(d session.Device) bool { return session.DeviceMatches(n.Device, d.Name) }) {
		return n.Device
	}
	return ""
}
