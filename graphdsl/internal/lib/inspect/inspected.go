package inspect

import (
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/data"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inspect"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// inspected is what probe and find_nan look into: one run, or a model on a data set.
type inspected struct {
	session *session.Session
	fetches []*graph.Node
	feeds   session.Feeds // with no values, if there is a data set

	signature *model.Signature
	reader    *dataset.Reader
	done      func() // ends the reader's bar
}

func inspectedRun(c lib.Call) (*inspected, error) {
	if !takesDataSet(c) {
		if c.Arg("batch") != nil {
			return nil, c.ArgError(2, "None, except for a model on a data set")
		}
		s, fetches, feeds, err := fetchesAndFeeds(c)
		return &inspected{session: s, fetches: fetches, feeds: feeds}, err
	}
	signature, set, batch, err := modelAndSet(c)
	if err != nil {
		return nil, err
	}
	options, done := data.Reading(c)
	options.Batch, options.Whole = batch, true
	reader, err := set.Bind(options, signature)
	if err != nil {
		return nil, data.ExplainColumns(err)
	}
	for _, note := range reader.Notes {
		c.Out.Notice(note)
	}
	run := &inspected{
		fetches: model.Nodes(signature.Outputs), feeds: session.Feeds{},
		signature: signature, reader: reader, done: done,
	}
	for _, port := range signature.Inputs {
		if reader.Gives(0, port.Node) {
			run.feeds[port.Node] = nil
		}
	}
	return run, nil
}

// takesDataSet is true for a model, or the path of one, unless it is fed as only a run can be: by nodes.
func takesDataSet(c lib.Call) bool {
	v, given := asSignature(c.Args[0]), c.Args[1]
	if path, isText := c.Args[0].(string); isText { // which may also be the name of a node
		_, err := c.Fetches(path)
		return err != nil && given != nil && dataset.Exists(c.Ctx, path)
	}
	if v == nil || given == nil || len(v.Signature.Outputs) == 0 {
		return false
	}
	switch given := given.(type) {
	case *interp.Dict:
		for key := range given.All() {
			if lib.IsNode(key) {
				return false
			}
		}
	case string:
		return !slices.ContainsFunc(v.Signature.Inputs, takesOneText) || dataset.Exists(c.Ctx, given)
	}
	return true
}

func takesOneText(port model.Port) bool { return port.DType == tensor.String && len(port.Shape) == 0 }

func (r *inspected) probe(ctx context.Context) (*inspect.Report, error) {
	if r.reader == nil {
		return inspect.Probe(ctx, r.session, r.fetches, r.feeds)
	}
	defer r.done()
	return inspect.ProbeSet(ctx, r.signature, r.reader)
}

func (r *inspected) findNaN(ctx context.Context) (*inspect.Fault, error) {
	if r.reader == nil {
		return inspect.FindNaN(ctx, r.session, r.fetches, r.feeds)
	}
	defer r.done()
	return inspect.FindNaNInSet(ctx, r.signature, r.reader)
}
