package running

import (
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session"
)

func TestDevicesWithAGPU(t *testing.T) {
	table := deviceTable([]session.Device{
		{Name: "/job:worker/replica:0/task:0/device:CPU:0", Type: "CPU", MemoryBytes: 256 << 20},
		{Name: "/job:localhost/replica:0/task:0/device:GPU:0", Type: "GPU", MemoryBytes: 15_500_000_000},
	})
	const want = `name                                          type   memory
/job:worker/replica:0/task:0/device:CPU:0     CPU   unknown
/job:localhost/replica:0/task:0/device:GPU:0  GPU     16 GB`
	if got := render.Plain(table.Shown); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
