package data

import (
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/glob"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/format/example"
	"github.com/tfrepl/tfrepl/tensor"
)

// recordBatches reads TFRecord files anew for each loop over it.
type recordBatches struct {
	paths  []string
	size   int
	random *rand.Rand
	latest arrayfile.Records
	warned bool // that the shuffle is not a full one
}

func newRecordBatches(c lib.Call, pattern string, size int, random *rand.Rand) (lib.Value, error) {
	pattern, err := lib.ExpandHome(pattern)
	if err != nil {
		return nil, err
	}
	b := &recordBatches{paths: []string{pattern}, size: size, random: random}
	switch info, err := os.Stat(pattern); {
	case err == nil && info.IsDir():
		return nil, interp.Errorf("batches: %s is a folder", pattern).
			Hint("give a pattern of files, such as %q", pattern+"/*.tfrecord")
	case err == nil: // a name, whatever brackets it has
		return b, nil
	}
	b.paths, err = glob.Find(c.Ctx, pattern)
	if err == nil && len(b.paths) == 0 {
		err = adviseOnFile(pattern, interp.Errorf("batches: no file matches %s: %w", pattern, fs.ErrNotExist))
	}
	return b, err
}

func (*recordBatches) TypeName() string { return "batches" }

func (b *recordBatches) Repr() string {
	return "<batches of records from " + words.Count(len(b.paths), "file") + ">"
}

// EstimatedLen is for progress: the true length is known only once every file has been read.
func (b *recordBatches) EstimatedLen() int {
	if b.latest == nil || b.latest.Estimate() < 0 {
		return -1
	}
	records := b.latest.Estimate()
	return records/b.size + min(records%b.size, 1)
}

func (b *recordBatches) Each(c *interp.Call, yield func(lib.Value) error) error {
	if err := (lib.Call{Call: c}).Declare(lib.UsesFiles); err != nil {
		return err
	}
	stream, err := arrayfile.OpenRecords(c.Ctx, b.paths, b.random, func(text string) {
		if !b.warned {
			c.Out.Notice(text)
		}
		b.warned = true
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	b.latest = stream
	for {
		records, err := stream.Take(b.size)
		if err != nil || len(records) == 0 {
			return err
		}
		if err := yield(tensor.Vector(records...)); err != nil {
			return err
		}
	}
}

func parseExample(c lib.Call) (lib.Value, error) {
	records, err := c.TensorArg(0, tensor.Invalid)
	switch {
	case err != nil:
		return nil, err
	case records.Len() == 0:
		return new(interp.Dict), nil
	case records.DType() != tensor.String || records.Rank() > 1:
		return nil, c.ArgError(0, `a list or vector of serialized tf.Examples, as load("x.tfrecord") gives`)
	}
	var features []example.Feature
	tensor.Read(records, func(records []string) { features, err = example.Parse(c.Ctx, records) })
	if err != nil {
		return nil, interp.Errorf("parse_example: %w", err)
	}
	parsed := new(interp.Dict)
	for _, feature := range features {
		if width, agreed := feature.Width(); agreed {
			parsed.Put(feature.Name, feature.Values.Reshape(append(append(tensor.Shape{}, records.Shape()...), width)))
			continue
		}
		rows, start := make([]lib.Value, len(feature.Ends)), 0
		for i, end := range feature.Ends {
			rows[i], start = feature.Values.Rows(start, end), end
		}
		parsed.Put(feature.Name, interp.NewList(rows...))
	}
	return parsed, nil
}
