package serving

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

const (
	warmUpFile       = "assets.extra/tf_serving_warmup_requests"
	maxWarmUpRecords = 1000
)

// The numbers of the fields that lead from Serving's PredictionLog to the inputs of a prediction.
const (
	predictLogField    = 6
	requestField       = 1
	modelSpecField     = 1
	signatureNameField = 3
	inputsField        = 2
	mapKeyField        = 1
	mapValueField      = 2
)

// checkLoadable says why a server would fail before its first request.
func checkLoadable(ctx context.Context, m *model.Model) error {
	if m.Folder == "" {
		return nil
	}
	if tags := slices.Compact(slices.Clone(m.Tags)); !slices.Equal(tags, []string{"serve"}) {
		return fmt.Errorf(`its tags are %s, and a server looks for exactly ["serve"]`, words.Quoted(m.Tags))
	}
	if err := checkWarmUpFile(ctx, m); err != nil {
		return fmt.Errorf("%s: %w", warmUpFile, err)
	}
	return nil
}

func checkWarmUpFile(ctx context.Context, m *model.Model) error {
	path := filepath.Join(m.Folder, warmUpFile)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 64))
	if err != nil || len(head) == 0 {
		return err
	}
	if !arrayfile.IsRecordHeader(head) {
		return errors.New("it is not an uncompressed TFRecord file")
	}
	count := 0
	return arrayfile.EachRecord(ctx, path, func(record string) error {
		if count == maxWarmUpRecords {
			return fmt.Errorf("it has more than %d records", maxWarmUpRecords)
		}
		if err := checkWarmUp(m, []byte(record)); err != nil {
			return fmt.Errorf("record %d: %w", count, err)
		}
		count++
		return nil
	})
}

// checkWarmUp holds a recorded prediction to its signature. It does not run it, since that could change the model.
func checkWarmUp(m *model.Model, record []byte) error {
	var reader messageReader
	request := reader.last(reader.last(record, predictLogField), requestField)
	name := reader.last(reader.last(request, modelSpecField), signatureNameField)
	given := map[string]tensor.DType{}
	for _, entry := range reader.all(request, inputsField) {
		var value tfpb.TensorProto
		reader.err = errors.Join(reader.err, proto.Unmarshal(reader.last(entry, mapValueField), &value))
		given[string(reader.last(entry, mapKeyField))] = tensor.DType(value.GetDtype())
	}
	if reader.err != nil {
		return errors.New("it is not a PredictionLog")
	}
	if request == nil {
		return nil
	}
	s, err := servedSignature(m, string(name))
	if err != nil {
		return err
	}
	for _, port := range s.Inputs {
		if given[port.Key] != port.Node.DType() || len(given) != len(s.Inputs) {
			return fmt.Errorf("its inputs are not those of %s, which takes %s", s.Name, typed(s.Inputs))
		}
	}
	return nil
}

func typed(ports []model.Port) string {
	texts := make([]string, len(ports))
	for i, port := range ports {
		texts[i] = port.Key + " " + port.Node.DType().String()
	}
	return listed(texts)
}

// messageReader reads the messages and strings within protobufs that we have no types for. It keeps its first error.
type messageReader struct{ err error }

func (r *messageReader) all(message []byte, field protowire.Number) (values [][]byte) {
	for len(message) > 0 && r.err == nil {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			r.err = protowire.ParseError(size)
			return nil
		}
		if number == field && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}

func (r *messageReader) last(message []byte, field protowire.Number) []byte {
	values := r.all(message, field)
	if len(values) == 0 {
		return nil
	}
	return values[len(values)-1]
}
