package modelpath

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	importsNote = "imports"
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
	convert := func(folder string) error { return runConverter(ctx, path, folder, trust) }
	folder, err := cached(kerasFiles(path), convertScript, convert, isCurrentConversion)
	if err == nil {
		// The answer must not depend on whether someone has trusted the file before.
		err = checkTrusted(folder, trust)
	}
	return filepath.Join(folder, modelFolder), err
}

// dependencies is what a conversion depended on, besides the Keras file and the script.
type dependencies struct {
	// Files has a digest of each module that the file's own classes came from or imported, and of those that
	// state the versions of Keras and TensorFlow.
	Files map[string]string
	// Search says where Python looked for the file's own classes. It is nil if the file has none.
	Search []string
}

// dependenciesNote is the file in a conversion's folder that holds its dependencies.
const dependenciesNote = "dependencies.json"

func moduleSearch() []string { return append(install.Pythons(), os.Getenv("PYTHONPATH")) }

// noteDependencies goes by the list of modules that convert.py has left in folder.
func noteDependencies(folder string) error {
	var imports struct{ Libraries, Own []string }
	if err := readJSON(filepath.Join(folder, importsNote), &imports); err != nil {
		return err
	}
	noted := dependencies{Files: map[string]string{}}
	if len(imports.Own) > 0 {
		noted.Search = moduleSearch()
	}
	for _, file := range append(imports.Libraries, imports.Own...) {
		// A module that is no plain file, as one in a zip is, has no digest, and is never taken to be unchanged.
		noted.Files[file], _ = digest([]string{file}, "")
	}
	text, err := json.Marshal(noted)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, dependenciesNote), text, 0o600)
}

func isCurrentConversion(folder string) bool {
	var noted dependencies
	if readJSON(filepath.Join(folder, dependenciesNote), &noted) != nil {
		return false
	}
	for file, then := range noted.Files {
		if now, err := digest([]string{file}, ""); err != nil || now != then {
			return false
		}
	}
	return noted.Search == nil || slices.Equal(noted.Search, moduleSearch())
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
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
		command := install.Command(ctx, python, "-B", "-c", convertScript, path, fmt.Sprint(trust))
		// Python imports from its working directory, and Keras takes defaults from its home.
		command.Dir = folder
		command.Env = append(os.Environ(), "KERAS_HOME="+folder, "KERAS_BACKEND=tensorflow", "TF_USE_LEGACY_KERAS=0",
			"CUDA_VISIBLE_DEVICES=")
		err := install.Run(command)
		if err == nil {
			return noteDependencies(folder)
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
	return fmt.Errorf("%s\nrun `tfrepl setup --keras`, or set %s to a Python that has what it needs",
		reason, install.PythonVariable)
}
