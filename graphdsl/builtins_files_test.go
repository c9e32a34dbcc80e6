package graphdsl

import (
	"bytes"
	"image"
	"image/jpeg"
	"os"
	"strings"
	"testing"
)

func TestLoadGivesWhatWasSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	newTestPrompt(t).must(`
save("a.npy", [0.1234567890123, 1e300])
assert load("a.npy").tolist() == [0.1234567890123, 1e300]

save("a.npz", {"w": tensor([[1, 2]], int8), "n": range(3)})
assert load("a.npz")["w"].dtype == int8 and load("a.npz", float)["n"].dtype == float32

document = {"z": [1, 2.0, None, True], "a": {"é": "\n"}}
save("a.json", document)
assert str(load("a.json")) == str(document)
save("b.json", {"x": tensor([[1, 2]])})
assert_equal(load("b.json", uint8), {"x": tensor([[1, 2]])})

table = {"id": ["007", "=1+1"], "x": [1, 9007199254740993], "y": [0.1, 2.0]}
save("a.tsv", table)
assert_equal(load("a.tsv"), table)
assert_equal(load("a.tsv", float, ["y", -1]), [[0.1, 0.1], [2, 2]])
assert list(load("a.tsv", columns="y")) == ["y"]

save("a.svg", plot([1, 2]))
name = placeholder string
assert_equal(run(read_file(name), {name: "a.svg"}), read_file("a.svg"))
`)
}

func TestMistakesWithFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	p.must(`save("data.csv", {"height": [1.5]}); save("a.npy", [1.5])`)
	for code, want := range map[string]string{
		`load("dtaa.csv")`:                       "did you mean data.csv?",
		`load("data.csv", float, ["heigt"])`:     "did you mean height?",
		`load("data.csv", float, [1.5])`:         "names or positions",
		`load("data.csv", decimal=";")`:          `"." or ","`,
		`load("a.npy", int)`:                     "1.5 at [0] does not fit int32",
		`load("a.npy", columns=[0])`:             "for .csv and .tsv",
		`load("a.npy", {"x": int})`:              "for .csv and .tsv",
		`load("data.csv", {"height": 3})`:        "must map names or positions to dtypes",
		`load("data.csv", {"heigt": int})`:       "did you mean height?",
		`load("data.csv", totals="skip")`:        `"keep" or "drop"`,
		`load("data.csv", empty_rows="skip")`:    `"keep" or "drop"`,
		`load(".")`:                              "it is a folder",
		`save("a.npy", const 1)`:                 "run it first",
		`save("a.json", [const 1])`:              "run it first",
		`save("a.npz", {1: 2})`:                  "keys must be strings",
		`save("a.svg", [1])`:                     "a picture",
		`save("absent/a.npy", 1)`:                "its folder must exist",
		`a = []; a.append(a); save("a.json", a)`: "holds itself",
	} {
		if _, err := p.try(code); err == nil || !strings.Contains(reportOf(err), want) {
			t.Errorf("%s gave %v, want %q", code, err, want)
		}
	}
}

func TestAPathMayStartAtHome(t *testing.T) {
	home := t.TempDir()
	p := newTestPrompt(t)
	p.must("w = variable(1.0); x = placeholder float") // the library is looked for in the real home
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir())
	p.must(`
save("~/a.tfrecord", ["a"]); save("~/lib.txt", ["path = __file__"])
assert exists("~") and exists("~/a.tfrecord") and not exists("~a.tfrecord")
assert glob("~/*.tfrecord") == [getenv("HOME") + "/a.tfrecord"]
assert len(load("~/a.tfrecord")) == len(list(batches("~/a.*", 1))) == 1 and read_file("~/lib.txt").shape == []
assert_golden(["a"], "~/a.tfrecord")
include("~/lib.txt")
assert path == getenv("HOME") + "/lib.txt"
save_checkpoint("~/weights"); restore("~/weights"); assert_equal(load("~/weights"), {"w": 1.0})
assert diff("~/weights", "~/weights.index").same
export("~/model", {"x": x}, {"y": x * w}); load_model("~/model", checkpoint="~/model/variables/variables")
save_graph("~/graph.pb"); save_script("~/session.tfs")
assert glob("*") == []
`)
}

func TestJPEG(t *testing.T) {
	t.Chdir(t.TempDir())
	picture := image.NewRGBA(image.Rect(0, 0, 24, 16))
	copy(picture.Pix, bytes.Repeat([]byte{200, 100, 50, 255}, 24*16))
	var file bytes.Buffer
	if err := jpeg.Encode(&file, picture, nil); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{"whole.jpg": file.Bytes(), "cut.jpg": file.Bytes()[:file.Len()-20]} {
		if err := os.WriteFile(name, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	newTestPrompt(t).must(`
assert load("whole.jpg").dtype == uint8
assert_close(load("whole.jpg", float), [[[200, 100, 50]] * 24] * 16, atol=3)
assert_equal(load("whole.jpg"), decode_image(read_file("whole.jpg")))
assert_error(lambda: load("cut.jpg"), "cut.jpg", "cut off")
`)
}
