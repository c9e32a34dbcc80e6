// Package checkpoint reads and writes TensorFlow's checkpoints, without TensorFlow.
//
// It writes a bundle: an index, and a file of data. It reads bundles of any number of shards and
// of either byte order, the version 1 format that came before them, and partitioned tensors in both.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/tensor"
)

// ObjectGraphKey is where TensorFlow 2 describes the Python objects that own the tensors.
const ObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH"

// Checkpoint is a set of stored tensors. It keeps no file open, and is safe for concurrent use.
// A nil Checkpoint holds nothing.
type Checkpoint struct {
	path    string
	entries map[string]entry
	keying  Keying
}

// Keying is what the writer of a checkpoint says of its keys, as fields of the header that TensorFlow passes over.
type Keying string

// Unstated is the keying of TensorFlow's own checkpoints.
const Unstated Keying = ""

// Keying is what was given to [Write].
func (c *Checkpoint) Keying() Keying { return c.keying }

// entry is a tensor, which is stored in one part unless it was partitioned.
type entry struct {
	dtype tensor.DType
	shape tensor.Shape
	size  int64 // on disk, where that is known
	parts []part
}

type part struct {
	region
	read func(context.Context) (*tensor.Tensor, error)
}

// Open reads what a checkpoint holds, and checks that its files are whole. The path is its prefix, one of its
// files, or a folder: a SavedModel, one with a file named "checkpoint", or one with a single checkpoint.
func Open(path string) (*Checkpoint, error) {
	found, err := locate(path)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{path: found.path, entries: map[string]entry{}}
	if found.version1 == nil {
		err = c.addBundle()
	}
	for i := 0; err == nil && i < len(found.version1); i++ {
		err = c.addVersion1(found.version1[i])
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Path is what TensorFlow's restore ops take: an absolute prefix, or a pattern for shards of version 1.
func (c *Checkpoint) Path() string {
	if c == nil {
		return ""
	}
	return c.path
}

func (c *Checkpoint) entry(key string) entry {
	if c == nil {
		return entry{}
	}
	return c.entries[key]
}

// Keys lists the tensors in order, without [ObjectGraphKey].
func (c *Checkpoint) Keys() []string {
	if c == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.entries)), func(key string) bool {
		return key == ObjectGraphKey
	})
}

// Has reports whether anything is stored under key.
func (c *Checkpoint) Has(key string) bool { return c.entry(key).parts != nil }

// Type gives a stored tensor's dtype and shape, and reports whether [Checkpoint.Read] can read it.
func (c *Checkpoint) Type(key string) (dtype tensor.DType, shape tensor.Shape, readable bool) {
	e := c.entry(key)
	return e.dtype, e.shape, !e.dtype.IsOpaque()
}

// Size is the bytes that a tensor takes, or 0 if there is none.
func (c *Checkpoint) Size(key string) int64 {
	e := c.entry(key)
	return max(e.size, e.shape.Bytes(e.dtype))
}

// Read gives a whole tensor, having checked it against its checksums.
func (c *Checkpoint) Read(ctx context.Context, key string) (*tensor.Tensor, error) {
	return c.ReadSlice(ctx, key, "")
}

// ReadAll reads tensors side by side, having made sure that they fit in memory.
func (c *Checkpoint) ReadAll(ctx context.Context, keys []string) ([]*tensor.Tensor, error) {
	var total int64
	for _, key := range keys {
		total += min(c.Size(key), math.MaxInt64-total)
	}
	if err := memory.Check(total); err != nil {
		return nil, fmt.Errorf("reading the checkpoint %s %w", c.Path(), err)
	}
	tensors := make([]*tensor.Tensor, len(keys))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, key := range keys {
		group.Go(func() (err error) {
			tensors[i], err = c.Read(ctx, key)
			return err
		})
	}
	return tensors, group.Wait()
}

// ReadSlice gives part of a tensor. The spec is as RestoreV2 takes it, such as "6 4 3,3:-", or "" for the whole.
func (c *Checkpoint) ReadSlice(ctx context.Context, key, spec string) (*tensor.Tensor, error) {
	e := c.entry(key)
	switch {
	case e.parts == nil:
		return nil, fmt.Errorf("the checkpoint %s has no tensor %q", c.Path(), key)
	case e.dtype.IsOpaque():
		return nil, fmt.Errorf("%q in the checkpoint %s is a %v, which only TensorFlow can read", key, c.path, e.dtype)
	}
	wanted, ok := parseRegion(spec, e.shape)
	if !ok {
		return nil, fmt.Errorf("%q in the checkpoint %s has the shape %v, which has no slice %q",
			key, c.path, e.shape, spec)
	}
	t, err := e.assemble(ctx, wanted)
	if errors.Is(err, errGaps) {
		err = fmt.Errorf("the parts of %q in the checkpoint %s %w", key, c.path, err)
	}
	return t, err
}

// Objects reads the graph of Python objects that TensorFlow 2 stores beside the tensors. It may be empty.
func (c *Checkpoint) Objects() ([]*tfpb.TrackableObjectGraph_TrackableObject, error) {
	if e := c.entry(ObjectGraphKey); e.dtype != tensor.String || e.shape.Len() != 1 {
		return nil, nil
	}
	stored, err := c.Read(context.Background(), ObjectGraphKey)
	if err != nil {
		return nil, err
	}
	graph := new(tfpb.TrackableObjectGraph)
	if err := proto.Unmarshal([]byte(tensor.Values[string](stored)[0]), graph); err != nil {
		return nil, fmt.Errorf("the object graph in %s is damaged: %w", c.path, err)
	}
	return graph.GetNodes(), nil
}

// CheckHolds fails if c lacks any of the keys that a model asks for.
func (c *Checkpoint) CheckHolds(keys []string) error {
	keys = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(keys))), func(key string) bool {
		return key == ObjectGraphKey
	})
	missing := slices.DeleteFunc(slices.Clone(keys), c.Has)
	if c == nil || len(missing) == 0 {
		return nil
	}
	spare := slices.DeleteFunc(c.Keys(), func(key string) bool {
		_, wanted := slices.BinarySearch(keys, key)
		return wanted
	})
	problem := fmt.Sprintf("the checkpoint %s does not fit the model: it lacks %d of %s, such as %q",
		c.path, len(missing), words.Count(len(keys), "key"), missing[0])
	if len(spare) > 0 {
		problem += fmt.Sprintf("\nit has %s that the model does not ask for, such as %q",
			words.Count(len(spare), "key"), spare[0])
	}
	return errors.New(problem)
}
