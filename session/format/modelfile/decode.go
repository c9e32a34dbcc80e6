package modelfile

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/memory"
)

// readWhole reads a file of protobuf, which takes as much memory again once decoded.
func readWhole(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > math.MaxInt32 {
		return nil, fmt.Errorf("%s is larger than 2 GiB, the most that TensorFlow puts in one graph file", path)
	}
	if err := memory.Check(2 * info.Size()); err != nil {
		return nil, fmt.Errorf("reading %s %w", path, err)
	}
	return os.ReadFile(path)
}

// decode reads the graphs of a file. Protobuf has no magic number, so each format is
// tried, beginning with the one that the name suggests.
func decode(path string) ([]*File, error) {
	head, err := readHead(path)
	if err != nil {
		return nil, err
	}
	if what := foreign(path, head); what != "" {
		return nil, fmt.Errorf("%s %s", path, what)
	}
	data, err := readWhole(path)
	if err != nil {
		return nil, err
	}
	text := !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' || r > '\r' && r < ' ' })
	formats := []string{GraphDef, MetaGraph, SavedModel}
	name := filepath.Base(path)
	switch {
	case strings.HasPrefix(name, "saved_model."):
		slices.Reverse(formats)
	case strings.Contains(name, ".meta"):
		formats = []string{MetaGraph, GraphDef, SavedModel}
	}
	var first error
	for i, format := range formats {
		graphs, err := decodeAs(format, data, text)
		if err == nil && len(graphs) > 0 && !slices.ContainsFunc(graphs, lacksNodes) {
			return graphs, nil
		}
		if i == 0 {
			first = err
		}
	}
	switch what := lookalike(path, data); {
	case what != "":
		return nil, fmt.Errorf("%s %s", path, what)
	case first == nil:
		return nil, fmt.Errorf("%s holds no TensorFlow graph", path)
	case text:
		return nil, fmt.Errorf("%s is not a text %s: %w", path, formats[0], first)
	}
	return nil, fmt.Errorf("%s is cut off or damaged, or is not a TensorFlow %s", path, formats[0])
}

func decodeAs(format string, data []byte, text bool) (files []*File, err error) {
	model := &tfpb.SavedModel{MetaGraphs: []*tfpb.MetaGraphDef{{GraphDef: new(tfpb.GraphDef)}}}
	message, toLibrary := proto.Message(model), []protowire.Number{2, 2}
	switch format {
	case GraphDef:
		message, toLibrary = model.MetaGraphs[0].GraphDef, toLibrary[1:]
	case MetaGraph:
		message = model.MetaGraphs[0]
	}
	var libraries []map[string]*function
	if text {
		err = prototext.UnmarshalOptions{
			DiscardUnknown: true,
		}.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), message)
	} else {
		graphs := [][]byte{data}
		if format == SavedModel {
			graphs = slices.Collect(fields(data, 2))
		}
		for _, graph := range graphs {
			library, restore := hideFunctions(graph, toLibrary)
			libraries = append(libraries, library)
			defer restore()
		}
		proto.Reset(message)
		err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, message)
	}
	for i, meta := range model.GetMetaGraphs() {
		f := &File{Format: format, Meta: meta, functions: map[string]*function{}}
		if i < len(libraries) {
			f.functions = libraries[i]
		}
		for _, def := range meta.GetGraphDef().GetLibrary().GetFunction() {
			f.functions[def.GetSignature().GetName()] = &function{def: def}
		}
		files = append(files, f)
	}
	return files, err
}

// hideFunctions takes the functions out of an encoded graph, by giving them a field number that means nothing.
func hideFunctions(graph []byte, toLibrary []protowire.Number) (functions map[string]*function, restore func()) {
	const functionTag, unknownTag = 1<<3 | byte(protowire.BytesType), 15<<3 | byte(protowire.BytesType)
	functions = map[string]*function{}
	var tags []*byte
	for library := range fields(graph, toLibrary...) {
		for len(library) > 0 {
			_, _, size := protowire.ConsumeField(library)
			if size < 0 {
				break
			}
			if encoded, _ := protowire.ConsumeBytes(library[1:]); library[0] == functionTag {
				for name := range fields(encoded, 1, 1) {
					functions[string(name)] = &function{encoded: bytes.Clone(encoded)}
				}
				library[0] = unknownTag
				tags = append(tags, &library[0])
			}
			library = library[size:]
		}
	}
	return functions, func() {
		for _, tag := range tags {
			*tag = functionTag
		}
	}
}

// fields yields the messages or strings that a path of field numbers leads to in an encoded message.
func fields(message []byte, path ...protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(path) == 0 {
			yield(message)
			return
		}
		for rest := message; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			if _, _, tag := protowire.ConsumeTag(rest); number == path[0] && kind == protowire.BytesType {
				value, _ := protowire.ConsumeBytes(rest[tag:])
				for found := range fields(value, path[1:]...) {
					if !yield(found) {
						return
					}
				}
			}
			rest = rest[size:]
		}
	}
}

// lacksNodes also tells a message of another type that happened to decode.
func lacksNodes(f *File) bool {
	nodes := f.Meta.GetGraphDef().GetNode()
	return len(nodes) == 0 || nodes[0].GetName() == "" || nodes[0].GetOp() == ""
}
