package modelview

import (
	"encoding/json"

	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

type object = map[string]any

// MarshalJSON gives null for whatever is unknown.
func (s summary) MarshalJSON() ([]byte, error) {
	signatures, variables, layers := object{}, object{}, []object{}
	for _, signature := range s.signatures() {
		signatures[signature.Name] = object{
			"method":  signature.Method,
			"inputs":  portsJSON(signature.Inputs, true),
			"outputs": portsJSON(signature.Outputs, false),
			"call":    CallCode(signature, "m"),
		}
	}
	for _, v := range s.Variables {
		facts := object{"op": model.FileName(v.Handle.Op()), "trainable": v.Trainable, "checkpoint_key": s.Keys[v]}
		variables[v.Value.Name()] = typeJSON(v.Value.DType(), v.Value.Shape(), facts)
	}
	for _, layer := range s.Layers() {
		facts := object{
			"name":          layer.Name,
			"kind":          layer.Kind,
			"output":        layer.Output.Name(),
			"parameters":    layer.Parameters,
			"bytes":         layer.Bytes,
			"multiply_adds": nil,
		}
		if layer.MultiplyAdds >= 0 {
			facts["multiply_adds"] = layer.MultiplyAdds
		}
		layers = append(layers, typeJSON(layer.Output.DType(), layer.Shape, facts))
	}
	return json.Marshal(object{
		"path": s.Path(), "format": s.Format, "tags": append([]string{}, s.Tags...), "tensorflow_version": s.Writer,
		"signatures": signatures, "layers": layers, "variables": variables, "assets": s.assetNames(),
		"ops": s.opCounts(), "problems": s.problems(), "warnings": append([]string{}, s.warnings...),
	})
}

func portsJSON(ports []model.Port, inputs bool) object {
	all := object{}
	for position, p := range ports {
		op, index := modelfile.SplitIndex(p.Name)
		port := typeJSON(p.DType, p.Shape, object{"name": p.Name, "op": op, "index": index})
		all[p.Key] = port
		if m := model.Of(p.Node.Op()); m != nil && m.Format == model.TFLite {
			port["position"], port["quantization"] = position, quantizationJSON(model.QuantizationOf(p.Node))
		}
		if inputs {
			port["required"] = p.Required
		}
		features := object{}
		for _, feature := range p.Features {
			features[feature.Name] = typeJSON(feature.DType, feature.Shape, object{"required": feature.Required})
			port["features"] = features
		}
	}
	return all
}

func quantizationJSON(q *quant.Params) object {
	if q == nil {
		return nil
	}
	low, high := q.Range()
	if q.PerChannel() {
		return object{"scale": q.Scale, "zero_point": q.ZeroPoint, "axis": q.Axis, "min": low, "max": high}
	}
	return object{"scale": q.Scale[0], "zero_point": q.ZeroPoint[0], "min": low, "max": high}
}

func typeJSON(dtype tensor.DType, shape tensor.Shape, into object) object {
	into["dtype"], into["shape"] = nil, nil
	if dtype != tensor.Invalid {
		into["dtype"] = dtype.String()
	}
	if shape != nil {
		sizes := make([]any, len(shape))
		for i, size := range shape {
			if size >= 0 {
				sizes[i] = size
			}
		}
		into["shape"] = sizes
	}
	return into
}
