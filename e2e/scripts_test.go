package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// withoutConda gives a function that runs scripts/env on a machine that has no conda client,
// and whose micromamba release is a folder with the given script and checksum.
func withoutConda(t *testing.T, micromamba, checksum string) (run func() (string, error)) {
	home, bin, release := t.TempDir(), t.TempDir(), t.TempDir()
	for _, name := range strings.Fields("bash uname cksum cut mkdir curl sha256sum shasum chmod mv rm touch") {
		if path, err := exec.LookPath(name); err == nil {
			testenv.Must(t, os.Symlink(path, filepath.Join(bin, name)))
		}
	}
	for _, platform := range []string{"linux-64", "linux-aarch64", "osx-arm64", "osx-64"} {
		path := filepath.Join(release, "micromamba-"+platform)
		testenv.Must(
			t,
			errors.Join(os.WriteFile(path, []byte(micromamba), 0o644),
				os.WriteFile(path+".sha256", []byte(checksum), 0o644)),
		)
	}
	return func() (string, error) {
		command := exec.Command(filepath.Join(testenv.Root(), "scripts", "env"), "lint")
		command.Env = []string{"HOME=" + home, "PATH=" + bin, "MICROMAMBA_RELEASE=file://" + release}
		output, err := command.CombinedOutput()
		return string(output), err
	}
}

func TestMicromambaIsFetchedAndACutOffEnvironmentIsMadeAgain(t *testing.T) {
	const failsOnce = "#!/bin/sh\nmkdir \"$5\" || exit 2\n[ -e ~/tried ] || { touch ~/tried; exit 1; }\n"
	run := withoutConda(t, failsOnce, fmt.Sprintf("%x", sha256.Sum256([]byte(failsOnce))))
	for i, want := range []struct{ downloads, installs, succeeds bool }{{true, true, false}, {false, true, true}, {false, false, true}} {
		output, err := run()
		if strings.Contains(output, "Downloading") != want.downloads ||
			strings.Contains(output, "Installing") != want.installs ||
			(err == nil) != want.succeeds {
			t.Errorf("run %d gave %v, want %+v:\n%s", i+1, err, want, output)
		}
	}
}

func TestADamagedMicromambaIsNotRun(t *testing.T) {
	output, err := withoutConda(t, "#!/bin/sh\necho it ran\n", strings.Repeat("0", 64))()
	if err == nil || strings.Contains(output, "it ran") || !strings.Contains(output, "SHA-256") ||
		!strings.Contains(output, "on PATH") {
		t.Errorf("got %v:\n%s", err, output)
	}
}
