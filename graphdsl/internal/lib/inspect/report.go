package inspect

import (
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/models"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
)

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
func fetchesAndFeeds(c lib.Call) (s *session.Session, nodes []*graph.Node, feeds session.Feeds, err error) {
	s, err = c.Session()
	if err != nil {
		return nil, nil, nil, err
	}
	fetches, given := c.Args[0], c.Args[1]
	if v := asSignature(fetches); v != nil {
		fetches, _ = v.Attr("outputs")
		given, err = byNode(v, given)
		if err != nil {
			return nil, nil, nil, err
		}
	}
	nodes, err = c.Fetches(fetches)
	if err == nil && len(nodes) == 0 {
		err = c.ArgError(0, "a node, or hold one").
			Hint("an op on tensors alone has been computed before %s is called", c.Name)
	} else if err == nil {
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
			key, err = v.Signature.Input(name)
			if err != nil {
				return nil, models.ExplainInputs(err)
			}
		}
		if err := feeds.Set(key, fed); err != nil {
			return nil, err
		}
	}
	return feeds, nil
}

// layerValue is None outside any layer.
func layerValue(layer string) lib.Value {
	if layer == "" {
		return nil
	}
	return layer
}
