// Package worker starts a task of TensorFlow's distributed runtime in this process.
package worker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session"
)

// Task is one member of a cluster.
type Task struct {
	Cluster map[string][]string // the host:port of each task, by job
	Job     string              // may be empty if there is only one
	Index   int
}

// Parse reads a description in JSON: the value of TF_CONFIG, or its "cluster" part alone.
func Parse(description []byte) (Task, error) {
	var config struct {
		Cluster map[string][]string
		Task    struct {
			Type  string
			Index int
		}
	}
	description = bytes.TrimPrefix(description, []byte("\ufeff"))
	err := json.Unmarshal(description, &config)
	if err != nil || config.Cluster == nil {
		err = json.Unmarshal(description, &config.Cluster)
	}
	if err != nil {
		return Task{}, fmt.Errorf(`a cluster is JSON such as {"worker": ["host1:2222", "host2:2222"]}: %w`, err)
	}
	return Task{config.Cluster, config.Task.Type, config.Task.Index}, nil
}

// Name is the task as a device request, such as "/job:worker/task:1".
func (t Task) Name() string { return fmt.Sprintf("/job:%s/task:%d", t.job(), t.Index) }

// Address is the task's host:port. It is for a task that passes [Task.Check].
func (t Task) Address() string { return t.Cluster[t.job()][t.Index] }

func (t Task) job() string {
	if jobs := slices.Collect(maps.Keys(t.Cluster)); len(jobs) == 1 {
		return cmp.Or(t.Job, jobs[0])
	}
	return t.Job
}

// Check reports a description that TensorFlow could not use.
func (t Task) Check() error {
	jobs := slices.Sorted(maps.Keys(t.Cluster))
	for _, job := range jobs {
		for _, address := range t.Cluster[job] {
			_, port, err := net.SplitHostPort(address)
			if number, _ := strconv.ParseUint(port, 10, 32); err != nil || number == 0 || number >= 1<<16 {
				return fmt.Errorf("%q in job %s is not host:port", address, job)
			}
		}
	}
	tasks, listed := t.Cluster[t.job()]
	switch {
	case len(jobs) == 0:
		return errors.New("the cluster has no jobs")
	case t.job() == "":
		return fmt.Errorf("say which job this is: the cluster has %q", jobs)
	case !listed:
		return fmt.Errorf("the cluster has no job %q, only %q", t.Job, jobs)
	case t.Index < 0 || t.Index >= len(tasks):
		return fmt.Errorf("job %s has no task %d: it has %d, counted from 0", t.job(), t.Index, len(tasks))
	}
	return nil
}

// Start serves the task until the process ends, with at most threads threads, or 0 for one per core.
//
// TensorFlow listens on the task's port on every interface, and runs any graph for anyone who
// connects. A graph can read and write files, so start a task only on a network that you trust.
func (t Task) Start(threads int) error {
	if err := t.Check(); err != nil {
		return err
	}
	if err := session.Load(); err != nil {
		return err
	}
	def := &tfpb.ServerDef{
		Cluster:   new(tfpb.ClusterDef),
		JobName:   t.job(),
		TaskIndex: int32(t.Index),
		Protocol:  "grpc",
		DefaultSessionConfig: &tfpb.ConfigProto{
			IntraOpParallelismThreads: int32(threads),
			InterOpParallelismThreads: int32(threads),
		},
	}
	for name, addresses := range t.Cluster {
		job := &tfpb.JobDef{Name: name, Tasks: map[int32]string{}}
		for i, address := range addresses {
			job.Tasks[int32(i)] = address
		}
		def.Cluster.Job = append(def.Cluster.Job, job)
	}
	if _, err := capi.StartServer(def); err != nil {
		return fmt.Errorf("cannot serve %s, perhaps because the port is in use: %w", t.Address(), err)
	}
	return nil
}
