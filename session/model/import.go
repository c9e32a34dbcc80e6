package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/lfs"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
)

// importer turns a file into a model. Nothing refers to it afterwards.
type importer struct {
	ctx     context.Context
	file    *files
	model   *Model
	graph   *graph.Graph
	sketch  bool // there is no TensorFlow, so types are as the file states them
	devices []session.Device

	since     graph.Mark // tells its loops from those of other loads
	top       *scope
	size      int                        // of the functions that the top level has called so far
	ops       []*graph.Op                // outside the functions that stay functions
	taken     map[string]int             // how many nodes have wanted each name
	inputs    map[*modelfile.Node]bool   // of the signatures
	fed       map[*graph.Op]bool         // what became of those
	assets    map[*modelfile.Node]string // their paths
	resources map[string]*graph.Op       // by type and shared name
	variables []variable
	effects   map[*modelfile.Body]opinfo.Effect
	lacking   map[string]bool // the ops that TensorFlow does not have

	restoring
}

func newImporter(ctx context.Context, file *files) *importer {
	m := &Model{
		Options:   file.options,
		Format:    file.Format,
		Tags:      file.Meta.GetMetaInfoDef().GetTags(),
		Writer:    file.Meta.GetMetaInfoDef().GetTensorflowVersion(),
		Folder:    file.Folder,
		File:      file.Info,
		Problems:  slices.Clone(file.Problems),
		Functions: file.SavedFunctions(),
		path:      file.path,
		aliases:   map[*graph.Op][]*origin{},
		broken:    map[string]error{},
		weights:   new(weights),
	}
	im := &importer{
		ctx:       ctx,
		file:      file,
		model:     m,
		since:     graph.Now(),
		taken:     map[string]int{},
		inputs:    map[*modelfile.Node]bool{},
		fed:       map[*graph.Op]bool{},
		assets:    map[*modelfile.Node]string{},
		resources: map[string]*graph.Op{},
		effects:   map[*modelfile.Body]opinfo.Effect{},
		lacking:   map[string]bool{},
	}
	im.top = &scope{
		importer: im,
		body:     file.Top,
		built:    make([]built, len(file.Top.Nodes)),
		ordered:  true,
		device:   m.Options.Device,
	}
	return im
}

// build adds the model's nodes to g, and finds out where its variables are stored.
func (im *importer) build(g *graph.Graph) error {
	im.graph = g
	if err := im.bindAssets(); err != nil {
		return err
	}
	_, err := abandon.OnCancel(im.ctx, func() (any, error) { return nil, g.Build(graph.Scope{}, im.addModel) })
	if _, unknown := errors.AsType[*graph.UnknownOpError](err); unknown {
		for _, n := range im.file.Top.Nodes {
			im.effectOf(n) // which looks up every op, also beyond the first that failed
		}
		return &UnregisteredError{Path: im.model.path, Ops: sortedKeys(im.lacking)}
	}
	if err != nil {
		return cmp.Or(im.ctx.Err(), fmt.Errorf("%s: %w", im.model.path, err))
	}
	return nil
}

func (im *importer) buildSketch() error {
	im.sketch = true
	return im.build(graph.Sketch(im.file.Meta.GetMetaInfoDef().GetStrippedOpList().GetOp()))
}

func (im *importer) addModel(b *graph.Builder) {
	m, file := im.model, im.file
	for _, s := range append([]*modelfile.Signature{file.Default}, file.Signatures...) {
		for _, port := range s.Inputs {
			im.inputs[port.Ref.Node] = true
		}
	}
	im.top.build(b, file.roots())
	m.Default = im.newSignature(b, file.Default)
	for _, stated := range file.Signatures {
		if stated == file.Default {
			m.Signatures = append(m.Signatures, m.Default)
		} else {
			m.Signatures = append(m.Signatures, im.newSignature(b, stated))
		}
	}
	for _, asset := range file.Assets {
		m.Assets = append(m.Assets, Asset{asset.Name, im.assets[asset.Node], im.top.need(b, asset.Node).op.Node()})
	}
	if file.Init != nil {
		if op := im.top.need(b, file.Init).op; op != nil {
			m.Init = []*graph.Node{op.Done()}
		}
	}
	for _, op := range im.ops {
		m.others = append(m.others, op.Done())
	}
	m.lastOp = uint64(graph.Now())
	m.indexSignatures()
	for _, s := range m.allSignatures() {
		nameLayers(s)
		for _, port := range s.Inputs {
			if o := originOf(port.Node.Op()); o != nil {
				o.features = append(o.features, port.Features...)
			}
		}
	}
	im.findValues(b)
}

func (im *importer) bindAssets() error {
	for _, stated := range im.file.Assets {
		asset := Asset{Path: filepath.Join(im.file.Folder, "assets", stated.Name)}
		im.assets[stated.Node] = asset.Path
		if im.model.session == nil {
			continue
		}
		if !filepath.IsLocal(stated.Name) && !im.model.Options.Trust {
			return &UntrustedError{
				Subject: fmt.Sprintf("the asset %q", stated.Name),
				Reason:  "is outside the model's folder",
			}
		}
		// A pointer would pass for a short vocabulary. A missing file matters only if it is read.
		if err := asset.Check(); errors.Is(err, lfs.ErrPointer) {
			return err
		}
	}
	return nil
}

// def gives the definition of an op, and notes one that is lacking.
func (im *importer) def(opType string) (*graph.OpDef, error) {
	def, err := im.graph.OpDef(opType)
	if err != nil {
		im.lacking[opType] = true
	}
	return def, err
}

// UnregisteredError lists the ops that a model uses and TensorFlow's library does not have.
type UnregisteredError struct {
	Path string
	Ops  []string
}

func (e *UnregisteredError) Error() string {
	return fmt.Sprintf("%s uses %s not registered in this TensorFlow: %s\n"+
		"such ops come from an add-on, such as TensorFlow Text, or from a newer TensorFlow",
		e.Path, words.Count(len(e.Ops), "op"), strings.Join(e.Ops, ", "))
}

// place keeps a node's device only if there is a choice, and that device is among them.
func (im *importer) place(asked, around string) string {
	if im.model.Options.Device != "" || asked == "" {
		return around
	}
	matches := func(d session.Device) bool { return session.DeviceMatches(asked, d.Name) }
	if len(im.devices) > 1 && slices.ContainsFunc(im.devices, matches) {
		return asked
	}
	return ""
}
