package arrayfile

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

func loadContent(t testing.TB, name, content string, options Options) (any, error) {
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o666))
	options.DecodeImage = decodeImage
	return Load(t.Context(), path, options)
}

func decodeImage(ctx context.Context, op, content string, dtype tensor.DType) (*tensor.Tensor, error) {
	s, err := session.New(session.Options{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.DecodeImage(ctx, op, content, dtype)
}

func saved(t testing.TB, name string, value any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, Save(t.Context(), path, value))
	content, err := ReadFile(t.Context(), path)
	testenv.Must(t, err)
	return content
}

// spell writes out a loaded value with its dtypes.
func spell(value any) string {
	switch v := value.(type) {
	case *tensor.Tensor:
		if v.DType() == tensor.String {
			return fmt.Sprintf("%q", v.List())
		}
		return fmt.Sprintf("%v%v", v.DType(), v.List())
	case Object:
		var fields []string
		for _, field := range v {
			fields = append(fields, field.Name+"="+spell(field.Value))
		}
		return strings.Join(fields, " ")
	}
	return fmt.Sprint(value)
}

// Python writes every dtype, order and format; each file is loaded and saved again; Python checks the copies.
func TestFilesPassThroughUnchangedFromPythonToPython(t *testing.T) {
	originals, copies := t.TempDir(), t.TempDir()
	peer := func(action, folder string) {
		python := exec.Command(testenv.Python(t), "testdata/peer.py", action, folder)
		if output, err := python.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	peer("write", originals)
	entries, err := os.ReadDir(originals)
	testenv.Must(t, err)
	for _, entry := range entries {
		value, err := Load(t.Context(), filepath.Join(originals, entry.Name()), Options{DecodeImage: decodeImage})
		testenv.Must(t, err)
		testenv.Must(t,
			Save(t.Context(), filepath.Join(copies, strings.Replace(entry.Name(), ".png", ".npy", 1)), value))
	}
	peer("check", copies)
}

func TestImagesComeBackUnchanged(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	noise := func(data []byte) error { _, err := random.Read(data); return err }
	opaque := func(data []byte) error { copy(data, bytes.Repeat([]byte{0xff}, len(data))); return nil }
	for _, dtype := range []tensor.DType{tensor.Uint8, tensor.Uint16} {
		for _, channels := range []int{1, 2, 3, 4} {
			for _, fill := range []func([]byte) error{noise, opaque} {
				image, err := tensor.Fill(dtype, tensor.Shape{4, 5, channels}, fill)
				testenv.Must(t, err)
				got, err := loadContent(t, "misnamed.JPG", saved(t, "a.png", image), Options{})
				if spell(got) != spell(image) {
					t.Errorf("%s came back as %s (%v)", spell(image), spell(got), err)
				}
			}
		}
	}
}

func npyFile(descr, shape, data string) string {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }\n", descr, shape)
	return string(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)))) + header + data
}

// npzFile stores content under each header, whatever that claims.
func npzFile(t *testing.T, content string, headers ...zip.FileHeader) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, header := range headers {
		header.CompressedSize64 = uint64(len(content))
		header.UncompressedSize64 = max(header.UncompressedSize64, header.CompressedSize64)
		member, err := archive.CreateRaw(&header)
		testenv.Must(t, err)
		_, err = member.Write([]byte(content))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return file.String()
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	good := npyFile("'<i2'", "(1,)", "\x01\x00")
	picture := saved(t, "a.png", tensor.Of(tensor.Shape{1, 1}, []uint8{7}))
	vast := []byte(picture)
	copy(vast[16:], "\x00\x01\x00\x00\x00\x01\x00\x00")
	binary.BigEndian.PutUint32(vast[29:], crc32.ChecksumIEEE(vast[12:29]))
	for _, c := range []struct{ name, content, want string }{
		{"a.npy", "", "not a NumPy"},
		{"a.npy", "\x80\x04pickle", "pickled"},
		{"a.npy", "version https://git-lfs", "git lfs pull"},
		{"a.npy", npyFile("'|O'", "(2,)", "\x80\x04"), "pickled"},
		{"a.npy", npyFile("[('a', '<i4')]", "(1,)", "1234"), "structured"},
		{"a.npy", npyFile("'<M8[s]'", "(1,)", "12345678"), "datetime"},
		{"a.npy", npyFile("'<f4'", "(-1,)", ""), "damaged"},
		{"a.npy", npyFile("'<f4'", "(4000000000, 4000000000, 4000000000)", ""), "only 0 bytes follow"},
		{"a.npy", npyFile("'<U500000000'", "(1,)", "a"), "only 1 bytes follow"},
		{"a.npy", npyFile("'<U0'", "(4000000000,)", ""), "only 0 bytes follow"},
		{"a.npy", npyFile("'<U1'", "(1,)", "\xff\xff\xff\x7f"), "not valid Unicode"},
		{"a.npy", npyMagic + "\x02\x00\xff\xff\xff\xff", "the limit is 65535"},
		{"a.npy", good[:len(good)-1], "cut off"},
		{"a.npy", good[:20], "cut off"},
		{"a.npz", good, "not a whole .npz"},
		{"a.npz", npzFile(t, good, zip.FileHeader{Name: "x.npy", UncompressedSize64: 2 << 30}), "500 times"},
		{"a.npz", npzFile(t, good, zip.FileHeader{Name: "x.npy", CRC32: 1}), "checksum"},
		{"a.npz", npzFile(t, good, zip.FileHeader{Name: "x.npy"}, zip.FileHeader{Name: "x"}), `two arrays named "x"`},
		{"a.npz", npzFile(t, npyFile("'|O'", "()", ""), zip.FileHeader{Name: "x.npy"}), `array "x": it holds pickled`},
		{"a.png", string(vast), "65536 by 65536"},
		{"a.png", picture[:40], "damaged"},
		{"a.jpg", "<html>", "neither"},
		{"a.json", "", "ends too early"},
		{"a.json", "[1,\n2,\n]", "line 2: a comma follows the last item"},
		{"a.json", `{"a": 1, }`, "a comma follows the last item"},
		{"a.json", "{'a': 1}", "double quotes"},
		{"a.json", "{a: 1}", "keys between double quotes"},
		{"a.json", "[1, // one\n2]", "no comments"},
		{"a.json", "[None]", "true, false and null"},
		{"a.jsonl", "1\n\n{\"a\": 1},\n", "line 3: a comma follows"},
		{"a.jsonl", "{\n}", "line 1: the JSON ends too early; a .jsonl file has one whole value on each line"},
		{"a.txt", "a\n\xff", "line 2 is not UTF-8"},
		{"a.tfrecord", "some text, not records", "not a TFRecord file"},
		{"a.json", "{}\n{}", "line 2: more follows"},
		{"a.json", "[1,\nNaN NaN]", "line 2"},
		{"a.json", "[18446744073709551616]", "18446744073709551616 does not fit"},
		{"a.json", "[1e999]", "1e999 does not fit"},
		{"a.json", `{"a": 1, "a": 2}`, "duplicate"},
		{"a.json", strings.Repeat("[", 1_000_000), "depth"},
		{"a.xlsx", "", "must end in"},
	} {
		_, err := loadContent(t, c.name, c.content, Options{})
		if err == nil || !strings.Contains(err.Error(), c.name) || !strings.Contains(err.Error(), c.want) ||
			len(err.Error()) > 500 {
			t.Errorf("%s %.60q gave %.600v, want %q", c.name, c.content, err, c.want)
		}
	}
}

func TestWhatAFormatCannotHoldIsRefusedAndTheOldFileKept(t *testing.T) {
	for _, c := range []struct {
		name  string
		value any
		want  string
	}{
		{"a.npy", tensor.Vector("a\x00"), "zero byte"},
		{"a.npy", Object{}, ".npz"},
		{"a.npz", tensor.Scalar(1.0), ".npy"},
		{"a.json", []any{math.NaN()}, "cannot hold nan"},
		{"a.json", tensor.Scalar("\xff"), "UTF-8"},
		{"a.csv", tensor.Vector("\xff"), "UTF-8"},
		{"a.txt", tensor.Vector("a", "b\nc"), "item 1 holds a line break"},
		{"a.jsonl", Object{}, "holds a list"},
		{"a.tfrecord", tensor.Vector(1.0), "a list of records"},
		{"a.csv", tensor.Vector(1i), "complex128"},
		{"a.csv", tensor.Of(tensor.Shape{1, 1, 1}, []bool{true}), "[1, 1, 1]"},
		{"a.csv", Object{{"a", tensor.Vector(1.0, 2)}, {"b", tensor.Vector(1.0)}}, `"b" has 1 row, but "a" has 2`},
		{"a.png", tensor.Of(tensor.Shape{1, 1}, []float32{0.5}), "cast("},
		{"a.png", tensor.Of(tensor.Shape{1, 1}, []int32{256}), "256"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		testenv.Must(t, os.WriteFile(path, []byte("old"), 0o666))
		err := Save(t.Context(), path, c.value)
		if kept, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || string(kept) != "old" {
			t.Errorf("%s as %s gave %v and left %q, want %q", spell(c.value), c.name, err, kept, c.want)
		}
	}
}

func TestInterrupts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	matrix := tensor.Of(tensor.Shape{1, 1}, []uint8{1})
	for name, value := range map[string]any{
		"a.npy": matrix, "a.csv": matrix, "a.json": matrix, "a.png": matrix, "a.npz": Object{{"m", matrix}},
		"a.jsonl": matrix, "a.txt": tensor.Vector("a"), "a.tfrecord.gz": tensor.Vector("a"),
	} {
		path := filepath.Join(t.TempDir(), name)
		testenv.Must(t, Save(t.Context(), path, value))
		_, err := Load(ctx, path, Options{DecodeImage: decodeImage})
		saveErr := Save(ctx, path, value)
		if !errors.Is(err, context.Canceled) ||
			!errors.Is(saveErr, context.Canceled) {
			t.Errorf("%s: load gave %v and save %v", name, err, saveErr)
		}
	}
}

func TestLinesAsPeopleSaveThem(t *testing.T) {
	for _, form := range []*strings.Replacer{
		strings.NewReplacer(), strings.NewReplacer("\n", "\r\n", "[", "\ufeff["), strings.NewReplacer("\n", "\r"), strings.NewReplacer("2\n", "2"),
	} {
		content := form.Replace("[1]\n\n 2\n")
		for name, want := range map[string]string{"a.txt": `[]interface {}{"[1]", "", " 2"}`, "a.jsonl": "[]interface {}{[]interface {}{1}, 2}"} {
			if got, err := loadContent(t, name, content, Options{}); fmt.Sprintf("%#v", got) != want {
				t.Errorf("%q as %s gave %#v (%v)", content, name, got, err)
			}
		}
	}
}

func FuzzNpy(f *testing.F) {
	f.Add(npyFile("'>c8'", "(1, 1)", "12345678"))
	f.Add(
		strings.Replace(npyFile("'<U1'", "(2, 2)", "a\x00\x00\x00b\x00\x00\x00c\x00\x00\x00d\x00\x00\x00"), "False",
			" True", 1),
	)
	f.Fuzz(func(t *testing.T, content string) {
		got, err := readNpy(t.Context(), strings.NewReader(content), int64(len(content)))
		if err == nil &&
			got.Len() > len(content) {
			t.Errorf("%d bytes gave %s", len(content), got.Type())
		}
	})
}

func BenchmarkFiles(b *testing.B) {
	values := make([]float32, 1_000_000)
	for i := range values {
		values[i] = rand.Float32()
	}
	matrix := tensor.Of(tensor.Shape{len(values) / 10, 10}, values)
	for name, value := range map[string]any{"a.npy": matrix, "a.npz": Object{{"m", matrix}}, "a.csv": matrix, "a.json": matrix} {
		path := filepath.Join(b.TempDir(), name)
		testenv.Must(b, Save(b.Context(), path, value))
		b.Run("save/"+name, func(b *testing.B) {
			for b.Loop() {
				testenv.Must(b, Save(b.Context(), path, value))
			}
		})
		b.Run("load/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := Load(b.Context(), path, Options{DecodeImage: decodeImage})
				testenv.Must(b, err)
			}
		})
	}
}
