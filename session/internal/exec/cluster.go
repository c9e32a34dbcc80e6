package exec

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/session/internal/wire"
)

const (
	// A worker that takes longer than this to list its devices counts as gone.
	answerTimeout = 5 * time.Second
	// Sending a graph may take this long.
	setupTimeout = 5 * time.Minute
	// noTask is a device filter that leaves only the target's own devices.
	noTask = "/job:tfrepl_no_such_job"
)

// cluster is the workers behind a target. Variables and tables live there, by name.
type cluster struct {
	target string
	owner  string

	mu        sync.Mutex
	known     []capi.Device // the target's own first
	resources map[string]resource
}

// resource is a variable or table on a worker.
type resource struct {
	device    string
	destroyer wire.Message // nodes, of which the one to run has the resource's name and "/destroy"
}

func newCluster(target string) (*cluster, error) {
	address, ok := strings.CutPrefix(target, "grpc://")
	if _, _, err := net.SplitHostPort(address); !ok || err != nil {
		return nil, fmt.Errorf("a target looks like grpc://host:port, not %q", target)
	}
	return &cluster{target: target, owner: "tfrepl_" + rand.Text() + "_", resources: map[string]resource{}}, nil
}

// ask lists the devices of the target and of the tasks that filters name; of all tasks if there are none.
func (c *cluster) ask(ctx context.Context, filters ...string) ([]capi.Device, error) {
	config := &tfpb.ConfigProto{DeviceFilters: filters, OperationTimeoutInMs: answerTimeout.Milliseconds()}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return abandon.OnCancel(ctx, func() ([]capi.Device, error) {
		return listDevices(capi.SessionOptions{Target: c.target, Config: config})
	})
}

// askTarget lists the target's own devices. TensorFlow would retry a refused connection for minutes.
func (c *cluster) askTarget(ctx context.Context) ([]capi.Device, error) {
	dialer := net.Dialer{Timeout: answerTimeout}
	connection, err := dialer.DialContext(ctx, "tcp", strings.TrimPrefix(c.target, "grpc://"))
	if err != nil {
		return nil, err
	}
	_ = connection.Close() // nothing was sent
	return c.ask(ctx, noTask)
}

func (c *cluster) devices(ctx context.Context) ([]capi.Device, error) {
	if known := c.knownDevices(); known != nil {
		return known, nil
	}
	own, err := c.askTarget(ctx)
	if ctx.Err() == nil && err != nil {
		return nil, &Loss{Worker: c.target, Cause: err}
	}
	all, err := c.ask(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, &Loss{Worker: "another worker in the cluster of " + c.target, Cause: err}
	}
	slices.SortFunc(all, func(a, b capi.Device) int { return strings.Compare(a.Name, b.Name) })
	known := own
	for _, device := range all {
		if !slices.ContainsFunc(known, func(d capi.Device) bool { return d.Name == device.Name }) {
			known = append(known, device)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known = known
	return known, nil
}

func (c *cluster) knownDevices() []capi.Device {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known
}

// DeviceMatches reports whether a full device name is one that a request, such as "/cpu:0"
// or "/job:worker/task:1", allows.
func DeviceMatches(request, name string) bool {
	parts := func(device string) []string {
		return strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(device), "device:", ""), func(r rune) bool {
			return r == '/'
		})
	}
	have := parts(name)
	return !slices.ContainsFunc(parts(request), func(want string) bool {
		return !slices.ContainsFunc(have, func(part string) bool {
			return part == want || strings.HasPrefix(part, strings.TrimSuffix(want, ":*")+":")
		})
	})
}

// resolve gives the first device that a request allows, or the request itself if there is none.
func (c *cluster) resolve(request string) string {
	for _, device := range c.knownDevices() {
		if DeviceMatches(request, device.Name) {
			return device.Name
		}
	}
	return request
}

func taskOf(device string) string {
	task, _, _ := strings.Cut(device, "/device:")
	return task
}

// tasksFor lists the target's task, then those that the devices asked for belong to.
func (c *cluster) tasksFor(requests []string) []string {
	tasks := []string{taskOf(c.resolve(""))}
	for _, request := range requests {
		device := c.resolve(request)
		isKnown := slices.ContainsFunc(c.knownDevices(), func(d capi.Device) bool { return d.Name == device })
		if isKnown && !slices.Contains(tasks, taskOf(device)) {
			tasks = append(tasks, taskOf(device))
		}
	}
	return tasks
}

// Owner starts the names of this session's resources.
func (c *cluster) Owner() string { return c.owner }

// Place pins an op with state to one device. Left to TensorFlow, it would follow the ops that
// use it, and so be a different variable in different graphs.
func (c *cluster) Place(op *graph.Op, name string) string {
	device := c.resolve(op.Device())
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, listed := c.resources[name]; !listed && op.HoldsState() {
		c.resources[name] = resource{device, lower.Destroyer(op, name, device)}
		runtime.AddCleanup(op, func(name string) { go c.destroy(name) }, name)
	}
	return device
}

// leave frees this session's variables and tables, as far as the workers answer promptly.
func (c *cluster) leave() {
	if c == nil {
		return
	}
	c.mu.Lock()
	names := slices.Collect(maps.Keys(c.resources))
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = abandon.OnCancel(ctx, func() (any, error) {
		c.destroy(names...)
		return nil, nil
	})
}

// destroy reports no failure: a worker that is gone has freed everything.
func (c *cluster) destroy(names ...string) {
	var graphDef wire.Message
	config := &tfpb.ConfigProto{OperationTimeoutInMs: answerTimeout.Milliseconds()}
	var targets []string
	c.mu.Lock()
	for _, name := range names {
		if r, listed := c.resources[name]; listed {
			delete(c.resources, name)
			targets = append(targets, name+"/destroy")
			config.DeviceFilters = append(config.DeviceFilters, taskOf(r.device))
			graphDef = append(graphDef, r.destroyer...)
		}
	}
	c.mu.Unlock()
	if targets == nil {
		return
	}
	session, err := capi.NewSession(capi.SessionOptions{Target: c.target, Config: config})
	if err != nil {
		return
	}
	if session.Extend(graphDef) == nil {
		_, _ = session.Run(capi.NewStep(nil, nil, targets), nil, capi.RunOptions{})
	}
	_ = session.Close()
}
