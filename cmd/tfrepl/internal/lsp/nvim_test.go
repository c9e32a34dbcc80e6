package lsp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

const library = `def dense(x, size, scale=rate * 2):
    """One layer."""
`

const script = `include("lib.tfs")
rate = 0.1
def predict(rate):
    return softmax(rate)
x = placeholder float[?, 3]
loss = dense(x, 10)
print("😀", lss, f"{rate}")
"😀é"; print(dens)
x = = 1
`

const seen = `line 7 [lss] lss is not defined; did you mean loss?
line 8 [dens] dens is not defined; did you mean dense?
line 9 [=] expected a value, found "="
hover dense(x, size, scale=rate * 2); One layer.; defined at FOLDER/my scripts/lib.tfs:1
hover softmax
hover rate = 0.1
signature dense(x, size, scale=rate * 2) [size]
definition lib.tfs 1 4
definition train.tfs 3 12
definition train.tfs 2 0
definition of a builtin nil
tfrepl does not offer textDocument/rename
completed "😀é"; print(dense) (x, size, scale=rate * 2)
line 6 [dense] dense is not defined
line 8 [dense] dense is not defined
`

// The editor is set up by the file that users are told to copy.
func TestInNeovim(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	plugin, err := os.ReadFile(filepath.Join(testenv.Root(), "editors", "nvim", "tfs.lua"))
	testenv.Must(t, err)
	for path, text := range map[string]string{"my scripts/lib.tfs": library, "my scripts/train.tfs": script, "nvim/plugin/tfs.lua": string(plugin)} {
		testenv.Must(t, os.MkdirAll(filepath.Join(folder, filepath.Dir(path)), 0o700))
		testenv.Must(t, os.WriteFile(filepath.Join(folder, path), []byte(text), 0o600))
	}
	session, err := filepath.Abs("testdata/session.lua")
	testenv.Must(t, err)

	var complaints strings.Builder
	nvim := exec.CommandContext(t.Context(), testenv.Tool(t, "nvim"), "--headless", "-n", "-i", "NONE", "-c",
		"luafile "+session, "-c", "qall!")
	nvim.Dir, nvim.Stderr = folder, &complaints
	nvim.Env = append(os.Environ(), "XDG_CONFIG_HOME="+folder, "XDG_STATE_HOME="+folder, "XDG_DATA_HOME="+folder,
		install.Variable+"=absent",
		"PATH="+filepath.Dir(testenv.Binary(t, "tfrepl"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := nvim.Output()
	if got := strings.ReplaceAll(string(output), folder, "FOLDER"); err != nil || got != seen || complaints.Len() > 0 {
		t.Errorf("%v\n%s\ngot\n%s\nwant\n%s", err, &complaints, got, seen)
	}
}
