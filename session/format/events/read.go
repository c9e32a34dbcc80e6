// Package events reads and writes the scalars of TensorBoard's event files, without TensorFlow.
// Reading gives every point that was written, in that order: none is sampled away or replaced.
package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
)

// The fields that are used of the messages in TensorFlow's event.proto and summary.proto.
const (
	eventWallTime    protowire.Number = 1
	eventStep        protowire.Number = 2
	eventFileVersion protowire.Number = 3
	eventSummary     protowire.Number = 5

	summaryValue protowire.Number = 1

	valueTag      protowire.Number = 1
	valueSimple   protowire.Number = 2
	valueTensor   protowire.Number = 8
	valueMetadata protowire.Number = 9

	metadataPlugin protowire.Number = 1
	pluginName     protowire.Number = 1
)

// Series is the points of one tag.
type Series struct {
	Tag    string // after the folder of its run, such as "train/", if that is not the one that was asked for
	Steps  []int64
	Values []float64
}

// Find lists the event files at any depth in a folder, by name as TensorBoard reads them.
func Find(ctx context.Context, root string) (files []string, err error) {
	// The last dot makes the walk enter a root that is a link.
	err = filepath.WalkDir(root+"/.", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && IsFile(path) {
			files = append(files, path)
		}
		return cmp.Or(ctx.Err(), err)
	})
	return files, err
}

// IsFile reports whether a path is named as an event file is.
func IsFile(path string) bool {
	name := filepath.Base(path)
	return strings.Contains(name, "tfevents") && !strings.HasSuffix(name, ".profile-empty") &&
		!arrayfile.NamesFormat(name)
}

// Read gives the scalars of files at or below root, with the tags in the order of their first points.
func Read(ctx context.Context, root string, files []string, notice func(text string)) ([]*Series, error) {
	r := reader{byTag: map[string]*Series{}, isScalar: map[string]bool{}}
	for _, file := range files {
		run, err := filepath.Rel(root, filepath.Dir(file))
		if err != nil || file == root {
			run = "."
		}
		r.run = filepath.ToSlash(run)
		err = arrayfile.EachRecord(ctx, file, r.event)
		if errors.Is(err, arrayfile.ErrCutOff) {
			notice(file + " ends in the middle of an event, which is left out; its writer may still be running")
		} else if err != nil {
			return nil, err
		}
	}
	for _, series := range r.all {
		if at := firstStepBack(series.Steps); at > 0 {
			notice(
				fmt.Sprintf(
					"the steps of %s go back from %d to %d, as if it were written by several runs; all are kept",
					series.Tag,
					series.Steps[at-1],
					series.Steps[at],
				),
			)
			break
		}
	}
	return r.all, nil
}

func firstStepBack(steps []int64) int {
	for i := 1; i < len(steps); i++ {
		if steps[i] < steps[i-1] {
			return i
		}
	}
	return 0
}

type reader struct {
	run      string
	all      []*Series
	byTag    map[string]*Series
	isScalar map[string]bool // by tag, since a writer may say so only with the first point
}

var errNoEvent = errors.New("it is not a TensorBoard event")

func (r *reader) event(record string) error {
	event, err := parse([]byte(record))
	if err != nil {
		return err
	}
	step := int64(event.last(eventStep).number)
	summary, err := parse(event.last(eventSummary).bytes)
	for i := 0; i < len(summary) && err == nil; i++ {
		if summary[i].id == summaryValue {
			err = r.value(step, summary[i].bytes)
		}
	}
	return err
}

func (r *reader) value(step int64, encoded []byte) error {
	value, err := parse(encoded)
	if err != nil {
		return err
	}
	tag := string(value.last(valueTag).bytes)
	if r.run != "." {
		tag = r.run + "/" + tag
	}
	if simple := value.last(valueSimple); simple.id != 0 {
		r.add(tag, step, float64(math.Float32frombits(uint32(simple.number))))
		return nil
	}
	if metadata := value.last(valueMetadata); metadata.id != 0 {
		r.isScalar[tag] = r.isScalar[tag] || pluginOf(metadata.bytes) == "scalars"
	}
	if !r.isScalar[tag] {
		return nil
	}
	number, err := decodeScalar(value.last(valueTensor).bytes)
	if err != nil {
		return fmt.Errorf("the scalar %q: %w", tag, err)
	}
	r.add(tag, step, number)
	return nil
}

func pluginOf(encoded []byte) string {
	metadata, _ := parse(encoded) // what cannot be read names no plugin
	plugin, _ := parse(metadata.last(metadataPlugin).bytes)
	return string(plugin.last(pluginName).bytes)
}

func decodeScalar(encoded []byte) (float64, error) {
	var stored tfpb.TensorProto
	if err := proto.Unmarshal(encoded, &stored); err != nil {
		return 0, errNoEvent
	}
	if shape := stored.GetTensorShape().Decode(); shape.Len() != 1 {
		return 0, fmt.Errorf("it has the shape %v", shape)
	}
	t, err := stored.Decode()
	if err != nil {
		return 0, err
	}
	if !t.DType().IsFloat() && !t.DType().IsInteger() {
		return 0, fmt.Errorf("it is %v", t.DType())
	}
	return t.Float(0), nil
}

func (r *reader) add(tag string, step int64, value float64) {
	series := r.byTag[tag]
	if series == nil {
		series = &Series{Tag: tag}
		r.byTag[tag] = series
		r.all = append(r.all, series)
	}
	series.Steps, series.Values = append(series.Steps, step), append(series.Values, value)
}

// message is the fields of a protocol buffer, in order.
type message []field

type field struct {
	id     protowire.Number // 0 for one that is absent
	number uint64
	bytes  []byte
}

func (m message) last(id protowire.Number) (found field) {
	for _, f := range m {
		if f.id == id {
			found = f
		}
	}
	return found
}

func parse(encoded []byte) (m message, err error) {
	for len(encoded) > 0 {
		id, kind, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return nil, errNoEvent
		}
		_, _, tagSize := protowire.ConsumeTag(encoded)
		content := encoded[tagSize:size]
		f := field{id: id}
		switch kind {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(content)
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(content)
			f.number = uint64(bits)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(content)
		}
		m, encoded = append(m, f), encoded[size:]
	}
	return m, nil
}
