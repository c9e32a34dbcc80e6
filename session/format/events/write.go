package events

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
)

// Writer adds to one event file. It holds nothing back and nothing open, so
// TensorBoard sees each point at once, a crash loses none, and it needs no closing.
type Writer struct{ path string }

// Scalar is one point. It is stored as a float32.
type Scalar struct {
	Tag   string
	Value float64
}

var created atomic.Int64

// Create starts a new file in a folder, which it makes if need be.
func Create(folder string) (*Writer, error) {
	folder, err := filepath.Abs(folder)
	if err == nil {
		err = os.MkdirAll(folder, 0o777)
	}
	if err != nil {
		return nil, err
	}
	// Files are read in the order of their names, so the numbers have fixed widths.
	name := fmt.Sprintf("events.out.tfevents.%010d.tfrepl.%07d.%06d", time.Now().Unix(), os.Getpid(), created.Add(1))
	w := &Writer{filepath.Join(folder, name)}
	return w, w.append(os.O_CREATE|os.O_EXCL, appendBytes(newEvent(), eventFileVersion, []byte("brain.Event:2")))
}

// Write adds the scalars of one step.
func (w *Writer) Write(step int, scalars []Scalar) error {
	var summary []byte
	for _, scalar := range scalars {
		value := appendBytes(nil, valueTag, []byte(scalar.Tag))
		value = protowire.AppendTag(value, valueSimple, protowire.Fixed32Type)
		value = protowire.AppendFixed32(value, math.Float32bits(float32(scalar.Value)))
		summary = appendBytes(summary, summaryValue, value)
	}
	event := protowire.AppendTag(newEvent(), eventStep, protowire.VarintType)
	event = protowire.AppendVarint(event, uint64(step))
	return w.append(0, appendBytes(event, eventSummary, summary))
}

func (w *Writer) append(flags int, event []byte) error {
	file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_APPEND|flags, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(arrayfile.AppendRecord(nil, string(event)))
	return errors.Join(err, file.Close())
}

// newEvent has only the time.
func newEvent() []byte {
	seconds := float64(time.Now().UnixMicro()) / 1e6
	return protowire.AppendFixed64(protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type),
		math.Float64bits(seconds))
}

func appendBytes(message []byte, id protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, id, protowire.BytesType), content)
}
