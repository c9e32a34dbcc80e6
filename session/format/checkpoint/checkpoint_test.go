package checkpoint

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/format/lfs"
	"github.com/tfrepl/tfrepl/tensor"
)

type tensors = map[string]*tensor.Tensor

// samples has a tensor of every dtype, and enough others to fill several blocks of an index.
func samples(t testing.TB) tensors {
	counts, texts := make([]int32, 24), make([]string, 24)
	for i := range counts {
		counts[i], texts[i] = int32(i), strings.Repeat(strconv.Itoa(i), i)
	}
	shape := tensor.Shape{4, 2, 3}
	all := tensors{
		"string": tensor.Of(shape, texts), "bool": tensor.Vector(true, false), "größe": tensor.Scalar(1.5),
		"empty": tensor.Vector[float32](), "no strings": tensor.Vector[string](),
		"long": tensor.Of(tensor.Shape{9000, 1, 3}, slices.Repeat([]int8{1, 2, 3, 4, 5}, 5400)),
	}
	for _, dtype := range tensor.DTypes()[2:] {
		converted, err := tensor.From(counts, dtype)
		testenv.Must(t, err)
		all[dtype.String()] = converted.Reshape(shape)
	}
	for i := range 100 {
		all[fmt.Sprint("layer/", i)] = tensor.Scalar(int32(i))
	}
	return all
}

func same(a, b *tensor.Tensor) (equal bool) {
	if a.DType() == tensor.String && b.DType() == tensor.String {
		return a.Type() == b.Type() && slices.Equal(tensor.Values[string](a), tensor.Values[string](b))
	}
	a.ReadBytes(func(x []byte) { b.ReadBytes(func(y []byte) { equal = slices.Equal(x, y) }) })
	return equal && a.Type() == b.Type()
}

func mustOpen(t *testing.T, path string) *Checkpoint {
	t.Helper()
	c, err := Open(path)
	testenv.Must(t, err)
	return c
}

func write(t testing.TB, path, content string) {
	t.Helper()
	testenv.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

func encode(message proto.Message) []byte {
	encoded, _ := proto.Marshal(message)
	return encoded
}

// writeBigEndian stores what a big-endian machine would.
func writeBigEndian(t *testing.T, prefix string, all tensors) {
	rows, data := []row{
		{"", encode(&tfpb.BundleHeaderProto{NumShards: 1, Endianness: tfpb.BundleHeaderProto_BIG})},
	}, []byte{}
	for _, key := range []string{"complex64", "float16", "float32", "int64", "string", "uint8"} {
		var stored, summed []byte
		if key == "string" {
			for _, text := range tensor.Values[string](all[key]) {
				stored = appendNumbers(stored, len(text))
				summed = binary.BigEndian.AppendUint32(summed, uint32(len(text)))
			}
			rest := append(binary.BigEndian.AppendUint32(nil, mask(extend(0, summed))),
				strings.Join(tensor.Values[string](all[key]), "")...)
			stored, summed = append(stored, rest...), append(summed, rest...)
		} else {
			all[key].ReadBytes(func(little []byte) { stored = slices.Clone(little) })
			for number := range slices.Chunk(stored, map[string]int{"complex64": 4, "float16": 2, "float32": 4, "int64": 8, "uint8": 1}[key]) {
				slices.Reverse(number)
			}
			summed = stored
		}
		rows = append(rows, row{key, encode(&tfpb.BundleEntryProto{
			Dtype: tfpb.DataType(all[key].DType()), Shape: tfpb.NewShape(all[key].Shape()),
			Offset: int64(len(data)), Size: int64(len(stored)), Crc32C: mask(extend(0, summed)),
		})})
		data = append(data, stored...)
	}
	write(t, prefix+indexSuffix, string(encodeTable(rows)))
	write(t, dataFile(prefix, 0, 1), string(data))
}

func TestEveryFormAgreesWithPython(t *testing.T) {
	t.Chdir(t.TempDir())
	want := samples(t)
	testenv.Must(t, Write(t.Context(), "ours", want, ours))
	writeBigEndian(t, "big", want)
	peer := filepath.Join(testenv.Root(), "session/format/checkpoint/testdata/peer.py")
	if output, err := exec.Command(testenv.Python(t), peer).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	all, old := len(want), len(want)-3
	for path, count := range map[string]int{
		"ours": all, "ours.index": all, "big": 6, "sharded": all, "sharded.data-00001-of-00002": all,
		"single": old, "old": old, "old-00001-of-00002": old, "old-?????-of-00002": old,
	} {
		c := mustOpen(t, path)
		if len(c.Keys()) != count || !Is(path) || (c.Keying() == ours) != strings.HasPrefix(path, "ours") {
			t.Errorf("%s has %d tensors, want %d; Is gives %v", path, len(c.Keys()), count, Is(path))
		}
		for _, key := range c.Keys() {
			if got, err := c.Read(t.Context(), key); err != nil || !same(got, want[key]) {
				t.Errorf("%s of %s is %v, %v; want %v", key, path, got, err, want[key])
			}
		}
		if got, err := c.ReadSlice(t.Context(), "int64", "4 2 3 2,2:1,1:-"); err != nil ||
			got.String() != "[[[15 16 17]] [[21 22 23]]]" {
			t.Errorf("a slice of %s is %v, %v", path, got, err)
		}
		_, err := c.ReadSlice(t.Context(), "int64", "4 2 3 2,3:-:-")
		testenv.WantError(t, err, "has no slice")
	}
	if objects, err := mustOpen(t, "run").Objects(); err != nil || len(objects) != 3 {
		t.Errorf("the objects are %v, %v", objects, err)
	}
	testenv.Must(t, os.Remove("old-00000-of-00002"))
	_, err := Open("old")
	testenv.WantError(t, err, "missing", "old-00000-of-00002")
}

func TestAFolderGivesItsNewestCheckpoint(t *testing.T) {
	t.Chdir(t.TempDir())
	store := func(prefix string) {
		testenv.Must(t, Write(t.Context(), prefix, tensors{prefix: tensor.Scalar(1.0)}, Unstated))
	}
	expect := func(path, key string) {
		t.Helper()
		if got := mustOpen(t, path).Keys(); got[0] != key || !Is(path) {
			t.Errorf("%s gives %v, want %s", path, got, key)
		}
	}
	store("run[1]/a")
	expect("run[1]", "run[1]/a")
	store("run[1]/b")
	_, err := Open("run[1]")
	testenv.WantError(t, err, "2 checkpoints", "run[1]/b")

	store("original/a")
	original, _ := filepath.Abs("original/a")
	for _, state := range []string{`"a"`, `'./a'`, `"C:\\train\\a"`, strconv.Quote(original)} {
		write(t, "run[1]/checkpoint", "\ufeffmodel_checkpoint_path: "+state+"\r\nall_model_checkpoint_paths: \"b\"\r\n")
		expect("run[1]", "run[1]/a")
		expect("run[1]/checkpoint", "run[1]/a")
	}
	write(t, "run[1]/checkpoint", `model_checkpoint_path: "gone"`)
	_, err = Open("run[1]")
	testenv.WantError(t, err, "gone, which is not there")

	store("model/variables/variables")
	write(t, "notes", "text")
	if Is("model") || Is("notes") || Is("absent") || !mustOpen(t, "model").Has("model/variables/variables") {
		t.Error("a SavedModel's variables must open, and it is no checkpoint itself")
	}
	write(t, "original/a.index", lfs.Magic)
	_, err = Open("original")
	testenv.WantError(t, err, "git lfs pull")
}

// ours is a keying: field 1000 is 1.
const ours Keying = "\xc0\x3e\x01"

// A kill can fall between any two steps, and the next save must cope with what that left.
func TestACheckpointIsWholeAfterEveryStepOfItsReplacement(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "model")
	stored := 0
	for version, stopAfter := range []int{5, 0, 1, 2, 3, 4, 3, 2, 1, 5} {
		staged := filepath.Join(t.TempDir(), "new")
		rows, err := writeData(t.Context(), staged, tensors{"v": tensor.Scalar(int32(version))})
		testenv.Must(t, err)
		steps := commitSteps(staged, rows, ours, prefix)
		for _, step := range steps[:min(stopAfter, len(steps))] {
			testenv.Must(t, step())
		}
		if stopAfter >= 2 {
			stored = version
		}
		if got, err := mustOpen(t, prefix).Read(t.Context(), "v"); err != nil || int(got.Int(0)) != stored {
			t.Errorf("after %d steps the checkpoint holds %v, %v; want %d", stopAfter, got, err, stored)
		}
	}
	if files, _ := filepath.Glob(prefix + "*"); len(files) != 2 {
		t.Errorf("files were left behind: %v", files)
	}
}

func TestNoDamageGivesAWrongValue(t *testing.T) {
	all, prefix := samples(t), filepath.Join(t.TempDir(), "c")
	want := tensors{"string": all["string"], "float64": all["float64"]}
	random, refused := rand.New(rand.NewPCG(1, 1)), 0
	testenv.Must(t, Write(t.Context(), prefix, want, Unstated))
	for i := range 300 {
		path := []string{prefix + indexSuffix, dataFile(prefix, 0, 1)}[i%2]
		sound, err := os.ReadFile(path)
		testenv.Must(t, err)
		damaged := slices.Clone(sound)
		damaged[random.IntN(len(damaged))] ^= byte(1 + random.IntN(255))
		write(t, path, string(damaged))
		c, _ := Open(prefix)
		for key := range want {
			if got, err := c.Read(t.Context(), key); err != nil {
				refused++
			} else if !same(got, want[key]) {
				t.Fatalf("read %v, want %v", got, want[key])
			}
		}
		write(t, path, string(sound))
	}
	if refused < 300 {
		t.Errorf("only %d reads were refused", refused)
	}
}

func FuzzTable(f *testing.F) {
	f.Add(encodeTable([]row{{"", []byte("a")}, {"key", []byte("b")}}))
	f.Add([]byte("\x00\x01\x01kv\x01\x01\x00y\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := newTable(strings.NewReader(string(data)), int64(len(data))); err == nil {
			_, _ = table.all()
			_, _ = table.get("key")
		}
		// A checksum would keep nearly every input from a block's parser.
		if rows, err := parseRows(data); err == nil && len(rows) > len(data)/3 {
			t.Errorf("%d bytes gave %d rows", len(data), len(rows))
		}
	})
}

// FuzzRows puts its input into tables with right checksums, as a bundle and as version 1.
func FuzzRows(f *testing.F) {
	shape := tfpb.NewShape(tensor.Shape{2})
	slice := &tfpb.TensorSliceProto{Extent: []*tfpb.TensorSliceProto_Extent{{}}}
	_, sliceKey, _ := decodeSlice("w", shape.Decode(), slice)
	header := encode(&tfpb.BundleHeaderProto{NumShards: 1})
	for _, dtype := range []tfpb.DataType{tfpb.DataType_DT_FLOAT, tfpb.DataType_DT_STRING} {
		place := encode(
			&tfpb.BundleEntryProto{Dtype: dtype, Shape: shape, Size: 8, Crc32C: mask(extend(0, make([]byte, 8)))},
		)
		f.Add(header, place, place, "")
		f.Add(header, place,
			encode(&tfpb.BundleEntryProto{Dtype: dtype, Shape: shape, Slices: []*tfpb.TensorSliceProto{slice}}),
			"2 1,1")
		listed := []*tfpb.SavedSliceMeta{{Name: "w", Shape: shape, Type: dtype, Slice: []*tfpb.TensorSliceProto{slice}}}
		f.Add(encode(&tfpb.SavedTensorSlices{Meta: &tfpb.SavedTensorSliceMeta{Tensor: listed}}),
			encode(&tfpb.SavedTensorSlices{Data: &tfpb.SavedSlice{Data: &tfpb.TensorProto{FloatVal: []float32{1, 2}}}}),
			[]byte{}, "2 0,1")
	}
	folder := f.TempDir()
	prefix, old := filepath.Join(folder, "c"), filepath.Join(folder, "old")
	write(f, dataFile(prefix, 0, 1), string(make([]byte, 64)))
	f.Fuzz(func(t *testing.T, first, part, whole []byte, spec string) {
		for _, path := range []string{prefix + indexSuffix, old} {
			write(t, path, string(encodeTable([]row{{"", first}, {sliceKey, part}, {"w", whole}})))
			c, _ := Open(path)
			for _, key := range c.Keys() {
				if dtype, shape, _ := c.Type(key); shape.Len() < 1<<20 {
					_, _ = c.ReadSlice(t.Context(), key, spec)
					got, err := c.Read(t.Context(), key)
					if err == nil &&
						got.Type() != tensor.TypeString(dtype, shape) {
						t.Errorf("a %s was read as %s", tensor.TypeString(dtype, shape), got.Type())
					}
				}
			}
		}
	})
}
