package model

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
)

// LoadFunctions opens m's file again, as a model whose signatures are the traces of some of [Model.Functions].
// Its variables are its own, and those that m has too start with the values that they have in m.
func (m *Model) LoadFunctions(ctx context.Context, names []string) (*Model, error) {
	f, err := open(ctx, m.Folder, m.path, m.Options)
	if err != nil {
		return nil, err
	}
	if !os.SameFile(f.Info, m.File) || !f.Info.ModTime().Equal(m.File.ModTime()) {
		return nil, errors.New(m.path + " has changed since it was loaded")
	}
	if !f.OfferSavedFunctions(names) {
		return nil, errors.New("no trace can be called: " + strings.Join(f.Problems, "; "))
	}
	functions, err := f.load(ctx, func() (*session.Session, error) { return m.session, nil })
	if err != nil {
		return nil, err
	}
	byKey := map[string]*graph.Variable{}
	for _, v := range m.Variables {
		byKey[m.Keys[v]] = v
	}
	var sources, copies []*graph.Variable
	for v, key := range functions.Keys {
		if byKey[key] != nil {
			sources = append(sources, byKey[key])
			copies = append(copies, v)
		}
	}
	values, err := stored.Values(ctx, m.session, sources)
	if err != nil {
		return nil, err
	}
	return functions, m.session.Assign(ctx, copies, values)
}
