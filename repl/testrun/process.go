package testrun

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// stopTime is how long a child that is asked to stop gets to say where it was.
const stopTime = time.Second

// process is a child, as its parent sees it.
type process struct {
	requests *json.Encoder
	events   *json.Decoder
	log      *os.File // its standard output and error

	// stop closes its standard input, and kills it if it has not ended after stopTime.
	stop func()
	// wait stops it and gives the cause of its end.
	wait func() error
}

// startProcess starts a child, which is killed at once when ctx ends.
func startProcess(ctx context.Context, arguments []string) (*process, error) {
	events, childEvents, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEvents.Close() // so that the child's exit ends the events
	log, childLog, err := os.Pipe()
	if err != nil {
		_ = events.Close()
		return nil, err
	}
	defer childLog.Close()
	running, stop := context.WithCancel(context.Background())
	release := func() {
		stop()
		_, _ = events.Close(), log.Close() // they were only read
	}

	command := exec.CommandContext(running, arguments[0], arguments[1:]...)
	command.Stdout, command.Stderr, command.ExtraFiles = childLog, childLog, []*os.File{childEvents}
	// In a group of its own, the child cannot get Ctrl-C first and pass for a failure.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, err := command.StdinPipe()
	if err == nil {
		command.Cancel, command.WaitDelay = requests.Close, stopTime
		err = command.Start()
	}
	if err != nil {
		release()
		return nil, err
	}
	spare := context.AfterFunc(ctx, func() { _ = command.Process.Kill() }) // it may have ended already
	// The kill after stopTime comes only while Wait is under way.
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	wait := sync.OnceValue(func() error {
		defer release()
		defer spare()
		stop()
		return <-ended
	})
	return &process{json.NewEncoder(requests), json.NewDecoder(events), log, stop, wait}, nil
}

// copyLog copies what the child writes to its log, until the function that it returns is called.
// That also copies all that the child had written by then.
func (p *process) copyLog(to io.Writer) (finish func()) {
	var copying sync.WaitGroup
	_ = p.log.SetReadDeadline(time.Time{}) // a pipe has deadlines
	copying.Go(func() { _, _ = io.Copy(to, p.log) })
	return func() {
		_ = p.log.SetReadDeadline(time.Now())
		copying.Wait()
		if pipe, err := p.log.SyscallConn(); err == nil {
			_ = pipe.Control(func(descriptor uintptr) { copyWaiting(to, int(descriptor)) })
		}
	}
}

// copyWaiting copies what is in a pipe that does not block.
func copyWaiting(to io.Writer, pipe int) {
	var buffer [4096]byte
	for {
		n, _ := syscall.Read(pipe, buffer[:])
		if n <= 0 {
			return
		}
		_, _ = to.Write(buffer[:n])
	}
}
