package main

import (
	"bytes"
	"encoding/json"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/internal/version"
)

// tfkernel runs the command in a folder that is also its home, with no other settings.
func tfkernel(t *testing.T, home string, environment []string, args ...string) (output string, status int) {
	t.Helper()
	command := limitedCommand(t, testenv.Binary(t, "tfkernel"), args...)
	command.Dir, command.Env = home, append([]string{"HOME=" + home}, environment...)
	text, _ := command.CombinedOutput()
	return string(text), command.ProcessState.ExitCode()
}

func TestCommandLine(t *testing.T) {
	home := t.TempDir()
	for name, text := range map[string]string{"text.json": "hello", "keyless.json": `{"shell_port": 1}`} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{"--version", 0, "tfkernel version " + version.String()},
		{"--help", 0, "tfkernel install"},
		{"completion bash", 0, "__start_tfkernel"},
		{"", 2, "tfkernel install"},
		{"instal", 2, "register the kernel is install"},
		{"install --prefix=a --sys-prefix", 2, "prefix"},
		{"install --prefix=", 2, "--prefix is empty"},
		{"install --threads=-1", 2, "negative"},
		{"install --sys-prefix", 1, "no Python environment is active"},
		{"install --prefix=text.json", 1, "not a directory"},
		{"install --prefix=a", 0, "a/share/jupyter/kernels/tfs"},
		{"-f absent.json", 1, "absent.json"},
		{"-f text.json", 1, "not a Jupyter connection file"},
		{"-f keyless.json", 1, "no key"},
	} {
		if output, status := tfkernel(t, home, nil, strings.Fields(test.args)...); status != test.status ||
			!strings.Contains(output, test.want) {
			t.Errorf("tfkernel %s: status %d, want %d and %q:\n%s", test.args, status, test.status, test.want, output)
		}
	}
}

func TestInstall(t *testing.T) {
	for _, test := range []struct{ setting, flag, dataDir string }{
		{"JUPYTER_DATA_DIR=data", "--user", "data"},
		{"CONDA_PREFIX=conda", "--sys-prefix", "conda/share/jupyter"},
		{"VIRTUAL_ENV=venv", "--sys-prefix", "venv/share/jupyter"},
		{"VIRTUAL_ENV=venv", "--prefix=my env", "my env/share/jupyter"},
	} {
		home := t.TempDir()
		tfkernel(t, home, []string{test.setting}, "install", test.flag, "--target=old")
		output, status := tfkernel(t, home, []string{test.setting}, "install", test.flag, "--jit", "--threads", "3")
		if status != 0 {
			t.Fatal(output)
		}
		read := func(name string) []byte {
			data, err := os.ReadFile(filepath.Join(home, test.dataDir, "kernels", "tfs", name))
			if err != nil {
				t.Fatal(err)
			}
			return data
		}
		var spec struct{ Argv []string }
		if err := json.Unmarshal(read("kernel.json"), &spec); err != nil {
			t.Fatal(err)
		}
		if !filepath.IsAbs(spec.Argv[0]) ||
			!slices.Equal(
				spec.Argv[1:],
				[]string{"--jit=true", "--threads=3", "--connection-file", "{connection_file}"},
			) {
			t.Errorf("argv is %q", spec.Argv)
		}
		if logo, err := png.DecodeConfig(bytes.NewReader(read("logo-64x64.png"))); err != nil || logo.Width != 64 {
			t.Errorf("the logo is %v, %v", logo, err)
		}
	}
}
