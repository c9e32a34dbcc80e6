package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model/internal/lite"
)

// TFLite is the [Model.Format] of a .tflite file.
const TFLite = "TFLite"

// UnsupportedError is the error of a run that needs an op of a TFLite file which has no translation.
type UnsupportedError = lite.UnsupportedError

// liteImporter turns a TFLite file into a model. It is the [lite.Host] of the translation.
type liteImporter struct {
	file    *tflite.File
	model   *Model
	devices []session.Device
}

func openLite(ctx context.Context, local, path string, options Options) (*liteImporter, error) {
	if len(options.Tags) > 0 || options.Checkpoint != "" {
		return nil, fmt.Errorf("%s is a TFLite model, which has no tags and takes no checkpoint", path)
	}
	file, err := abandon.OnCancel(ctx, func() (*tflite.File, error) {
		makeRoom()
		return tflite.Open(local)
	})
	if err != nil {
		return nil, err
	}
	m := &Model{path: path, Options: options, Format: TFLite, File: file.Info, weights: new(weights)}
	m.FileOps = map[string]int{}
	for _, g := range file.Subgraphs {
		for _, op := range g.Operators {
			m.FileOps[op.Type]++
		}
	}
	return &liteImporter{file: file, model: m}, nil
}

func loadLite(
	ctx context.Context,
	started func() (*session.Session, error),
	local, path string,
	options Options,
) (*Model, error) {
	im, err := openLite(ctx, local, path, options)
	if err != nil {
		return nil, err
	}
	m := im.model
	m.session, err = started()
	if err != nil {
		return nil, err
	}
	im.devices, err = m.session.Devices(ctx)
	if err != nil {
		return nil, err
	}
	if err := im.build(ctx, m.session.Graph, lite.Translate); err != nil {
		return nil, err
	}
	m.reclaimWhenDropped()
	// A failure spoils only the runs that need what was to be filled.
	for _, filler := range m.Init {
		_, err := m.session.Run(ctx, []*graph.Node{filler}, nil)
		if failure, failed := errors.AsType[*graph.RunError](err); failed {
			m.Problems = append(m.Problems, "its variables and tables could not be initialised: "+failure.Err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	return m, nil
}

func describeLite(ctx context.Context, local, path string, options Options) (*Model, error) {
	im, err := openLite(ctx, local, path, options)
	if err != nil {
		return nil, err
	}
	if err := im.build(ctx, graph.Sketch(nil), lite.Sketch); err != nil {
		return nil, err
	}
	return im.model, nil
}

// liteTranslator is [lite.Translate] or [lite.Sketch].
type liteTranslator func(context.Context, *graph.Builder, *tflite.File, lite.Host) *lite.Model

func (im *liteImporter) build(ctx context.Context, g *graph.Graph, translate liteTranslator) error {
	m := im.model
	err := g.Build(graph.Scope{Device: m.Options.Device}, func(b *graph.Builder) {
		built := translate(ctx, b, im.file, im)
		m.Init, m.Problems = built.Init, built.Problems
		m.setLiteSignatures(im.file, built)
		m.lastOp = uint64(graph.Now())
		b.Check(im.nameLayers(ctx))
	})
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", m.path, err))
	}
	return nil
}

func (m *Model) setLiteSignatures(file *tflite.File, built *lite.Model) {
	ports := func(stated []tflite.Port, nodes []*graph.Node) (ports []Port) {
		for i, p := range stated {
			port := newPort(p.Key, p.Tensor.Name, nodes[i])
			port.Shape = finer(port.Shape, p.Tensor.Shape)
			ports = append(ports, port)
		}
		return ports
	}
	var all []*Signature
	for i, stated := range file.Signatures {
		nodes := built.Signatures[i]
		all = append(all, &Signature{
			Name:    stated.Name,
			Inputs:  ports(stated.Inputs, nodes.Inputs),
			Outputs: ports(stated.Outputs, nodes.Outputs),
		})
	}
	if all[0].Name != "" {
		m.Signatures = slices.SortedFunc(slices.Values(all), func(a, b *Signature) int {
			return cmp.Compare(a.Name, b.Name)
		})
	}
	m.Default = m.Signature("serving_default")
	switch {
	case len(all) == 1:
		m.Default = all[0]
	case m.Default == nil:
		m.Default = &Signature{Inputs: slices.Clone(all[0].Inputs), Outputs: slices.Clone(all[0].Outputs)}
	}
	m.indexSignatures()
}

// Origin implements [lite.Host].
func (im *liteImporter) Origin(op *tflite.Operator, t *tflite.Tensor) any {
	o := &origin{model: im.model, operator: op, tensor: t, intermediate: t == nil}
	if op != nil {
		o.op = op.Type
	}
	switch {
	case t != nil:
		o.shapes = &tfpb.AttrValue_ListValue{Shape: []*tfpb.TensorShapeProto{tfpb.NewShape(t.Shape)}}
		o.setName(t.Name)
	case op != nil && len(op.Outputs) > 0:
		o.setName(op.Outputs[0].Name)
	}
	return o
}

func (o *origin) setName(name string) { o.name, o.plain, o.path = name, name, name }

// isLiteWeight leaves out the constants that are sizes, axes or single numbers.
func isLiteWeight(t *tflite.Tensor) bool {
	return t != nil && t.IsConstant() && len(t.Shape) > 0 && (t.DType.IsFloat() || t.Quantization != nil)
}

// Guard implements [lite.Host].
func (im *liteImporter) Guard(b *graph.Builder, def *graph.OpDef, spec *graph.OpSpec) {
	top := scope{importer: &importer{model: im.model, devices: im.devices, fed: map[*graph.Op]bool{}}}
	for _, input := range spec.Inputs {
		top.fed[input.Op()] = true // any tensor of the file may be
	}
	top.guard(b, def, spec)
}
