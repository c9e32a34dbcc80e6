package modelpath

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tfrepl/tfrepl/capi/install"
)

//go:embed convert.py
var convertScript string

// What convert.py leaves in its folder, and the status with which it says that another Python might do better.
const (
	modelFolder = "model"
	codeNote    = "code"
	problemNote = "problem"
	lacksKeras  = 3
)

// convertKeras has Keras itself write a SavedModel, since its files hold a list of layers and no graph.
func convertKeras(ctx context.Context, path string, trust bool) (string, error) {
	if strings.HasSuffix(path, ".weights.h5") {
		return "", errors.New(
			"it holds Keras weights only, with no layers\nbuild the model in Python, load the weights, and call model.export",
		)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	folder, err := cached(
		kerasFiles(path),
		convertScript,
		func(folder string) error { return runConverter(ctx, path, folder, trust) },
	)
	if err == nil {
		// The answer must not depend on whether someone has trusted the file before.
		err = checkTrusted(folder, trust)
	}
	return filepath.Join(folder, modelFolder), err
}

// kerasFiles lists the file at path, or those in that folder which Keras may read.
func kerasFiles(path string) (files []string) {
	if !isFolder(path) {
		return []string{path}
	}
	for _, pattern := range []string{"config.json", "metadata.json", "*.weights.*", "assets/*", "assets/*/*", "assets/*/*/*"} {
		matches, _ := fs.Glob(os.DirFS(path), pattern) // the patterns are valid
		for _, match := range matches {
			if info, err := os.Stat(filepath.Join(path, match)); err == nil && info.Mode().IsRegular() {
				files = append(files, filepath.Join(path, match))
			}
		}
	}
	return files
}

func checkTrusted(folder string, trust bool) error {
	if code, err := os.ReadFile(filepath.Join(folder, codeNote)); err == nil && !trust {
		return fmt.Errorf(
			"it has %s\nif you trust its source, pass trust=True to load_model, or --trust to the command",
			code,
		)
	}
	return nil
}

func runConverter(ctx context.Context, path, folder string, trust bool) error {
	reason := "it is a Keras model, which only Keras can read, and no Python here has Keras and TensorFlow"
	for _, python := range install.Pythons() {
		command := install.Command(ctx, python, "-c", convertScript, path, fmt.Sprint(trust))
		// Python imports from its working directory, and Keras takes defaults from its home.
		command.Dir = folder
		command.Env = append(
			os.Environ(),
			"KERAS_HOME="+folder,
			"KERAS_BACKEND=tensorflow",
			"TF_USE_LEGACY_KERAS=0",
			"CUDA_VISIBLE_DEVICES=",
		)
		err := install.Run(command)
		if err == nil {
			return nil
		}
		problem, _ := os.ReadFile(filepath.Join(folder, problemNote))
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == lacksKeras {
			reason = cmp.Or(string(problem), reason)
			_ = os.Remove(filepath.Join(folder, problemNote)) // there may be none
			continue
		}
		if len(problem) > 0 {
			err = errors.New(string(problem))
		}
		return cmp.Or(checkTrusted(folder, trust), err)
	}
	return fmt.Errorf(
		"%s\nrun `tfrepl setup --keras`, or set %s to a Python that has what it needs",
		reason,
		install.PythonVariable,
	)
}
