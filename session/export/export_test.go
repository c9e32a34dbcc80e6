package export

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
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

func TestModels(t *testing.T) {
	run(t, t.TempDir(), testenv.Binary(t, "tfrepl"), "test", testdata("models_test.tfs"))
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
	run(t, folder, "sh", "-c", `ulimit -f 1000 && trap '' XFSZ && exec "$0" -e "$1"`, testenv.Binary(t, "tfrepl"),
		script)
	if left, _ := filepath.Glob(filepath.Join(folder, ".*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestKeys(t *testing.T) {
	run(t, t.TempDir(), testenv.Binary(t, "tfrepl"), "test", testdata("keys_test.tfs"))
}

func TestWhatTheLastReleaseStoredStillOpens(t *testing.T) {
	run(t, t.TempDir(), testenv.Binary(t, "tfrepl"), "test", testdata("released"))
}

func TestPythonRunsItsOwnModelsAfterAnExport(t *testing.T) {
	t.Setenv("TF_ENABLE_ONEDNN_OPTS", "0") // with oneDNN, fusing a grouped convolution does no harm
	run(t, t.TempDir(), testenv.Python(t), testdata("roundtrip.py"), testenv.Binary(t, "tfrepl"),
		testdata("roundtrip.tfs"))
}

func TestALinkCannotCarryOffAnotherFile(t *testing.T) {
	folder, tfrepl := t.TempDir(), testenv.Binary(t, "tfrepl")
	run(t, folder, tfrepl, "-e", `x = placeholder float; export("model", {"x": x}, {"y": x}); save("secret.json", [1])`)
	run(t, folder, "sh", "-c", "mkdir model/assets && ln -s ../../secret.json model/assets/words")
	run(t, folder, tfrepl, "-e",
		`assert_error(lambda: export("copy", load_model("model")), "words leads outside", "secret.json")`)
	run(t, folder, "sh", "-c", "rm model/assets/words && mv secret.json model/assets/words")
	run(
		t,
		folder,
		tfrepl,
		"-e",
		`m = load_model("model"); assert_error(lambda: export("model", m.inputs, m.outputs), "would drop assets/words")`,
	)
}
