package export

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

// run runs a program in folder and gives its output.
func run(t *testing.T, folder, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

func testdata(name string) string {
	return filepath.Join(testenv.Root(), "session", "export", "testdata", name)
}

func TestPythonReadsEveryFormat(t *testing.T) {
	folder := t.TempDir()
	run(t, folder, testenv.Binary(t, "tfrepl"), testdata("write.tfs"))
	run(t, folder, testenv.Python(t), testdata("read.py"))
}

func TestMistakes(t *testing.T) {
	run(t, t.TempDir(), testenv.Binary(t, "tfrepl"), "test", testdata("mistakes_test.tfs"))
}

func TestTrainingResumesExactly(t *testing.T) {
	folder := t.TempDir()
	train := func(args ...string) string {
		return run(t, folder, testenv.Binary(t, "tfrepl"), append([]string{testdata("resume.tfs")}, args...)...)
	}
	straight, halfway := train("500"), train("250")
	if resumed := train("250", "restore"); resumed != straight || resumed == halfway {
		t.Errorf("resumed %s, halfway %s, straight through %s", resumed, halfway, straight)
	}
}

// A kill can fall between any two steps, and the next save must cope with what that left.
func TestACheckpointIsWholeAfterEveryStepOfItsReplacement(t *testing.T) {
	folder := t.TempDir()
	prefix := filepath.Join(folder, "model")
	stored := int32(0)
	for version, stopAfter := range []int{5, 0, 1, 2, 3, 4, 3, 2, 1, 5} {
		staged := filepath.Join(t.TempDir(), "new")
		content := bundle{[]string{"v"}, []*tensor.Tensor{tensor.Scalar(int32(version))}}
		if err := content.write(t.Context(), staged); err != nil {
			t.Fatal(err)
		}
		steps := commitSteps(staged, prefix)
		for _, step := range steps[:min(stopAfter, len(steps))] {
			if err := step(); err != nil {
				t.Fatal(err)
			}
		}
		if stopAfter >= 2 {
			stored = int32(version)
		}
		checkpoint, err := modelfile.OpenCheckpoint(prefix)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := checkpoint.Read(t.Context(), "v"); err != nil || int32(got.Int(0)) != stored {
			t.Errorf("after %d steps the checkpoint holds %v, %v; want %d", stopAfter, got, err, stored)
		}
	}
	if files, _ := filepath.Glob(prefix + "*"); len(files) != 2 {
		t.Errorf("files were left behind: %v", files)
	}
}

func TestAFailedWriteKeepsTheOldFiles(t *testing.T) {
	const script = `
x = placeholder float
w = variable(ones([10]))
save_checkpoint("ckpt")
export("model", {"x": x}, {"y": x * w})
w = variable(ones([1000000]))
assert_error(lambda: save_checkpoint("ckpt"), "ckpt", "too large")
assert_error(lambda: export("model", {"x": x}, {"y": x * w}), "model", "too large")
w = variable(zeros([10]))
restore("ckpt")
assert_equal(run(w), load_model("model")(1)["y"])`
	folder := t.TempDir()
	// A limit on the size of files fails a write as a full disk does.
	run(t, folder, "sh", "-c", `ulimit -f 1000 && trap '' XFSZ && exec "$0" -e "$1"`, testenv.Binary(t, "tfrepl"), script)
	if left, _ := filepath.Glob(filepath.Join(folder, ".*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
