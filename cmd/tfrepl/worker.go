package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/session/worker"
)

type workerFlags struct {
	cluster, job  string
	task, threads int
	open          bool
}

func newWorkerCommand() *cobra.Command {
	var flags workerFlags
	command := &cobra.Command{
		Use:   "worker --cluster JSON|FILE [--job NAME] [--task N] --open-to-anyone",
		Short: "Serve as a worker of TensorFlow's distributed runtime",
		Long: `Serve as a worker of TensorFlow's distributed runtime, until stopped.

TensorFlow listens on every interface, with no authentication, and runs any graph for
anyone who connects. A graph can read and write this user's files. So a worker starts
only with --open-to-anyone; use it on a network that you trust.`,
		Example: `  tfrepl worker --cluster '{"worker": ["a:2222", "b:2222"]}' --task 1 --open-to-anyone`,
		Args:    cobra.NoArgs,
		RunE:    flags.run,
	}
	command.Flags().StringVar(&flags.cluster, "cluster", "",
		"each job's addresses, as `JSON` or a file of it (default $TF_CONFIG)")
	command.Flags().StringVar(&flags.job, "job", "", "this worker's job, if the cluster has several")
	command.Flags().IntVar(&flags.task, "task", 0, "this worker's place in its job, from 0")
	command.Flags().IntVar(&flags.threads, "threads", 0, "the most threads to use (default one per core)")
	command.Flags().BoolVar(&flags.open, "open-to-anyone", false,
		"accept that anyone who can reach this machine can run code as you")
	return command
}

func (f *workerFlags) run(command *cobra.Command, _ []string) error {
	task, err := f.read(command)
	if err != nil {
		return usageError{err}
	}
	if !f.open {
		return usageError{errors.New("a worker listens on every interface and runs any graph for anyone, " +
			"with access to your files; on a network that you trust, add --open-to-anyone")}
	}
	if err := task.Start(f.threads); err != nil {
		return err
	}
	fmt.Printf("%s is serving grpc://%s\n", task.Name(), task.Address())
	<-command.Context().Done()
	return nil
}

func (f *workerFlags) read(command *cobra.Command) (task worker.Task, err error) {
	description := []byte(f.cluster)
	switch {
	case f.cluster == "":
		description = []byte(os.Getenv("TF_CONFIG"))
		if len(description) == 0 {
			return task, errors.New("describe the cluster with --cluster or TF_CONFIG")
		}
	case !strings.HasPrefix(strings.TrimSpace(f.cluster), "{"):
		description, err = os.ReadFile(f.cluster)
		if err != nil {
			return task, err
		}
	}
	task, err = worker.Parse(description)
	if err != nil {
		return task, err
	}
	if command.Flags().Changed("job") {
		task.Job = f.job
	}
	if command.Flags().Changed("task") {
		task.Index = f.task
	}
	return task, task.Check()
}
