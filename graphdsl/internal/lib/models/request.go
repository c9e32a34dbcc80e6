package models

import (
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/data"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/serving"
)

func (v *Model) requestMethod() lib.Value {
	return lib.Builtin{
		Name:   "request",
		Effect: lib.RunsGraph,
		Params: "body",
		Fn:     v.request,
		Doc: "The reply of TensorFlow Serving's REST API to a predict, classify or regress body, given as a dict or as JSON text.\n" +
			"What a server would refuse is an error.",
	}.Function()
}

func (v *Model) request(c lib.Call) (_ lib.Value, err error) {
	var body any
	if text, ok := interp.AsString(c.Args[0]); ok {
		body, err = serving.ParseBody(c.Ctx, text)
	} else {
		body, err = data.JSONContent(c, c.Args[0])
	}
	if err != nil {
		return nil, fmt.Errorf("request: the body is not JSON: %w", err)
	}
	reply, err := serving.Answer(c.Ctx, v.Model, body)
	if err != nil {
		return nil, fmt.Errorf("request: %w", err)
	}
	return data.LoadedValue(reply), nil
}
