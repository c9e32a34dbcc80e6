package export

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// original gives an unedited SavedModel as its author's own graph, with the present values of its variables. That keeps
// what nodes do not hold: Python's objects, functions and gradients. It reports false if those files cannot stand for m.
func (d *draft) original(m *model.Model) (same savedModel, ok bool) {
	if !isAsInItsFolder(m) {
		return same, false
	}
	var outputs []*graph.Node
	for _, s := range append([]*model.Signature{m.Default}, m.Signatures...) {
		outputs = append(outputs, model.Nodes(s.Outputs)...)
	}
	setByLoader := map[*graph.Variable]bool{}
	for _, user := range d.assetUsers(outputs) {
		setByLoader[user.variable] = true
	}
	variables := slices.DeleteFunc(d.withValues(outputs), func(v *graph.Variable) bool { return setByLoader[v] })
	if slices.ContainsFunc(variables, func(v *graph.Variable) bool { return m.Keys[v] == "" }) {
		return same, false
	}
	// The next loader runs the init op too, which would change the values that are saved here.
	isSaved := func(n *graph.Node) bool { return slices.Contains(variables, n.Source().Variable()) }
	for _, op := range graph.Needed(m.Init, nil) {
		if op.WritesVariables() && slices.ContainsFunc(op.Inputs(), isSaved) {
			return same, false
		}
	}
	content, err := snapshot(d.ctx, d.session, variables, m.Keys)
	d.Check(err)
	unused, err := m.Values(d.ctx, m.Unused())
	d.Check(err)
	for v, value := range unused {
		content[m.Keys[v]] = cmp.Or(content[m.Keys[v]], value)
	}
	saverKeys, err := m.SaverKeys(d.ctx)
	d.Check(err)
	for _, v := range variables {
		if key := saverKeys[v]; key != "" {
			content[key] = content[m.Keys[v]]
		}
	}
	keying, ok := d.addUnused(content, filepath.Join(m.Folder, "variables", "variables"))
	if !ok {
		return same, false
	}
	encoded, err := os.ReadFile(filepath.Join(m.Folder, graphFile))
	d.Check(err)
	return savedModel{
		encoded,
		m.Tags,
		content,
		keying,
		d.filesOf(m, slices.Concat(assetFolders, descriptions)...),
	}, true
}

// isAsInItsFolder reports whether m's files still say all of it but the values of its variables.
func isAsInItsFolder(m *model.Model) bool {
	isMutable := func(table *graph.Node) bool { return strings.HasPrefix(table.Op().Type(), "Mutable") }
	isOutside := func(a model.Asset) bool { return !filepath.IsLocal(a.Name) }
	return !m.Edited && m.Folder != "" && isUnchanged(filepath.Join(m.Folder, graphFile), m.File) &&
		!slices.ContainsFunc(m.Tables, isMutable) && !slices.ContainsFunc(m.Assets, isOutside)
}

func isUnchanged(path string, then os.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, then) && now.ModTime().Equal(then.ModTime()) && now.Size() == then.Size()
}

// addUnused adds to content what else a checkpoint holds, such as Python's objects, and reports whether that could be read.
func (d *draft) addUnused(content map[string]*tensor.Tensor, prefix string) (checkpoint.Keying, bool) {
	if entries, _ := os.ReadDir(filepath.Dir(prefix)); len(entries) == 0 && len(content) == 0 {
		return checkpoint.Unstated, true
	}
	own, err := checkpoint.Open(prefix)
	if err != nil {
		return checkpoint.Unstated, false
	}
	keys := slices.DeleteFunc(append(own.Keys(), checkpoint.ObjectGraphKey), func(key string) bool {
		return content[key] != nil || !own.Has(key)
	})
	values, err := own.ReadAll(d.ctx, keys)
	d.Check(d.ctx.Err())
	for i := 0; err == nil && i < len(keys); i++ {
		content[keys[i]] = values[i]
	}
	return own.Keying(), err == nil
}
