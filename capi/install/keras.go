package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// PythonVariable names the environment variable that chooses the Python for Keras files.
const PythonVariable = "TFREPL_PYTHON"

// kerasLink is the name in the cache of an environment with Keras.
const kerasLink = "keras"

func pythonIn(prefix string) string { return filepath.Join(prefix, "bin", "python") }

// Pythons lists the interpreters that may have Keras, in the order in which to try them.
func Pythons() []string {
	if os.Getenv(PythonVariable) != "" {
		return slices.DeleteFunc(pathsIn(PythonVariable), func(path string) bool { return !isFile(path) })
	}
	var pythons []string
	// The active environment may have the packages that a model's own layers come from.
	for _, prefix := range slices.Concat(pathsIn("VIRTUAL_ENV"), pathsIn("CONDA_PREFIX")) {
		pythons = append(pythons, pythonIn(prefix))
	}
	if cache, err := cacheDir(); err == nil {
		pythons = append(pythons, pythonIn(filepath.Join(cache, kerasLink)))
	}
	return slices.DeleteFunc(append(pythons, program("python3", "python")), func(path string) bool {
		return !isFile(path)
	})
}

// SetupKeras gives a Python that reads the files of Keras 2 and 3, and installs one into the cache if there is none.
func SetupKeras(ctx context.Context, progress io.Writer) (string, error) {
	hasKeras := func(python string) bool {
		const script = `import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, ["tensorflow", "keras", "tf_keras", "h5py"])))`
		command := Command(ctx, python, "-c", script)
		command.Dir = "/" // Python imports from its working directory
		return command.Run() == nil
	}
	pythons := Pythons()
	if i := slices.IndexFunc(pythons, hasKeras); i >= 0 {
		return pythons[i], nil
	}
	if chosen := os.Getenv(PythonVariable); chosen != "" {
		return "", fmt.Errorf(
			"%s is %q, which is not the absolute path of a Python with tensorflow, keras and tf-keras; correct it, or unset it",
			PythonVariable,
			chosen,
		)
	}
	j, err := startJob(ctx, "Keras", progress)
	if err != nil {
		return "", err
	}
	defer j.lock.Close()
	isWhole := func(folder string) bool { return hasKeras(pythonIn(folder)) }
	err = j.install(ctx, kerasLink, isWhole,
		j.fromConda("2 GB", "python=3.12", "tensorflow-cpu=2.19.1", "keras", "tf-keras"), j.kerasFromPip)
	return pythonIn(filepath.Join(j.cache, kerasLink)), cmp.Or(ctx.Err(), err)
}

func (j job) kerasFromPip(ctx context.Context, folder string) error {
	python := program("python3", "python")
	if python == "" {
		return errors.New("there is no python3")
	}
	fmt.Fprintf(j.progress, "Installing Keras with pip. It takes about 2 GB in %s.\n", j.cache)
	if err := j.run(ctx, python, "-m", "venv", folder); err != nil {
		return err
	}
	return j.run(ctx, pythonIn(folder), "-m", "pip", "install", "--quiet", "tensorflow==2.19.*", "tf-keras==2.19.*")
}
