package kernel

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// runScript gives the outputs of a cell that cannot fail.
func runScript(t *testing.T, show func(out cell.Output)) []received {
	t.Helper()
	_, outputs := start(t, map[string]script{"go": func(_ context.Context, out cell.Output) error {
		show(out)
		return nil
	}}).run("go")
	return outputs
}

func TestOutputArrivesWhileTheCellRuns(t *testing.T) {
	c := start(t, map[string]script{"go": func(ctx context.Context, out cell.Output) error {
		out.Print("first\n")
		out.Print("second\n")
		<-ctx.Done()
		return nil
	}})
	c.until(c.submit("go"), func(message received) bool { return message.content["text"] == "second\n" })
}

func TestManyLinesBecomeFewMessages(t *testing.T) {
	var want strings.Builder
	outputs := runScript(t, func(out cell.Output) {
		for i := range 100_000 {
			line := fmt.Sprintln(i)
			out.Print(line)
			want.WriteString(line)
		}
	})
	if printed(outputs) != want.String() || len(outputs) > 500 {
		t.Fatalf("%d messages hold %d of %d bytes", len(outputs), len(printed(outputs)), want.Len())
	}
}

func TestAPageGetsTheStartAndTheEndAndAFileTheRest(t *testing.T) {
	for _, line := range []string{"step %d\n", "%d" + strings.Repeat("é", 999) + "\n", "%d, "} {
		var want strings.Builder
		c := start(t, map[string]script{"go": func(_ context.Context, out cell.Output) error {
			for i := 0; want.Len() < 3*maxPageBytes; i++ {
				out.Print(fmt.Sprintf(line, i))
				fmt.Fprintf(&want, line, i)
			}
			return nil
		}})
		parts := [][]byte{
			[]byte(headerOf("1", "execute_request")),
			[]byte("{}"),
			[]byte(`{"cellId": "a"}`),
			[]byte(`{"code": "go"}`),
		}
		c.shell.Send(append([][]byte{delimiter, signature(testKey, parts...)}, parts...)...)
		outputs := c.outputs("1")
		heading, latest, _ := strings.Cut(outputs[len(outputs)-1].content["data"].(object)["text/plain"].(string),
			". The latest:\n")
		_, path, _ := strings.Cut(heading, ", in ")
		rest, err := os.ReadFile(path)
		_ = os.Remove(path)
		shown := printed(outputs)
		if err != nil || shown+string(rest) != want.String() || len(shown) > maxPageBytes ||
			strings.Count(shown, "\n") > maxPageLines {
			t.Errorf("of %d bytes the page has %d and the file %d: %v", want.Len(), len(shown), len(rest), err)
		}
		if latest == "" || !strings.HasSuffix(strings.TrimSuffix(want.String(), "\n"), latest) {
			t.Errorf("the latest lines are %q", latest)
		}
	}
}

func TestOutputKeepsItsOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var want, got []string
	outputs := runScript(t, func(out cell.Output) {
		for i := range 2000 {
			switch text := fmt.Sprint(i); random.IntN(6) {
			case 0:
				out.Notice(text)
				want = append(want, "stderr"+text)
			case 1:
				out.Show(cell.Display{Text: text})
				want = append(want, "display"+text)
			default:
				out.Print(text + "\n")
				want = append(want, "stdout"+text)
			}
		}
	})
	for _, message := range outputs {
		if message.kind == "display_data" {
			got = append(got, fmt.Sprint("display", message.content["data"].(object)["text/plain"]))
		}
		for _, line := range strings.Fields(printed([]received{message})) {
			got = append(got, fmt.Sprint(message.content["name"], line))
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v\nwant %v", got, want)
	}
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	text := strings.Repeat("€", 100_000)
	outputs := runScript(t, func(out cell.Output) { out.Print(text) })
	if printed(outputs) != text ||
		len(outputs) < 2 {
		t.Fatalf("%d messages changed the text", len(outputs))
	}
}

func TestPrintedTextStaysText(t *testing.T) {
	outputs := runScript(t, func(out cell.Output) { out.Print("<b>\ta\r\n\x1b[31m\rb\b\xff\n") })
	if got, want := printed(outputs), "<b>\ta\n"+`\x1b[31m\x0db\x08\xff`+"\n"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestImagesAreBase64AndMarkupIsText(t *testing.T) {
	outputs := runScript(t, func(out cell.Output) {
		out.Show(cell.Display{Text: "a plot", Rich: map[string][]byte{
			"image/png": []byte("\x89PNG"), "text/html": []byte("<b>é</b>"), "image/svg+xml": []byte("<svg/>"),
		}})
	})
	outputs[0].is("display_data", `{"metadata": {}, "data":
		{"text/plain": "a plot", "image/png": "iVBORw==", "text/html": "<b>é</b>", "image/svg+xml": "<svg/>"}}`)
}

func TestProgressUpdatesOneDisplay(t *testing.T) {
	c := start(t, map[string]script{"go": func(_ context.Context, out cell.Output) error {
		for i := range 10_001 {
			out.Show(cell.Display{Text: fmt.Sprint(i), ID: "bar"})
			out.Print(".")
		}
		return nil
	}})
	ids := map[any]bool{}
	for range 2 {
		_, outputs := c.run("go")
		outputs[0].is("display_data", `{"data": {"text/plain": "0"}}`)
		id := outputs[0].content["transient"].(object)["display_id"]
		ids[id] = true
		var last received
		for _, message := range outputs[1:] {
			if message.kind != "stream" {
				last = message
				last.is("update_display_data", fmt.Sprintf(`{"transient": {"display_id": %q}}`, id))
			}
		}
		last.is("update_display_data", `{"data": {"text/plain": "10000"}}`)
		if len(outputs) > 500 || len(printed(outputs)) != 10_001 {
			t.Fatalf("%d messages with %d dots", len(outputs), len(printed(outputs)))
		}
	}
	if len(ids) != 2 {
		t.Fatal("the second cell would update the first one's bar")
	}
}

// The server allows 3 MB and 3,000 messages in 3 s, so more than that must take longer.
func TestOutputStaysUnderTheServersLimits(t *testing.T) {
	for name, flood := range map[string]func(cell.Output){
		"text": func(out cell.Output) { out.Print(strings.Repeat("123456789\n", 280_000)) },
		"displays": func(out cell.Output) {
			for range 3001 {
				out.Show(cell.Display{Text: "1"})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startBehindServer(t, flood)
			began := time.Now()
			_, outputs := c.run("go")
			size := 0
			for _, message := range outputs {
				size += message.size
			}
			if took := time.Since(began); took < 3*time.Second || size <= 3e6 && len(outputs) <= 3000 {
				t.Fatalf("%d bytes in %d messages came in %v", size, len(outputs), took)
			}
		})
	}
}

// startBehindServer starts a kernel whose cell "go" calls show.
func startBehindServer(t *testing.T, show func(cell.Output)) *client {
	scripts := map[string]script{"go": func(_ context.Context, out cell.Output) error {
		show(out)
		return nil
	}}
	return serve(t, ipcConnection(t), Options{BehindServer: true}, scripts).connect(t)
}

func TestInterruptEndsAThrottledPrint(t *testing.T) {
	c := startBehindServer(t, func(out cell.Output) { out.Print(strings.Repeat("x", 50<<20)) })
	id := c.startCell("go")
	c.kernel.Interrupt()
	if size := len(printed(c.until(id, isIdle))); size > 25<<20 {
		t.Fatalf("%d bytes came after the interrupt", size)
	}
}
