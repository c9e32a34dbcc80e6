//go:build browser

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// firefox is headless Firefox, driven through Marionette: JSON arrays, each after its length and a colon.
type firefox struct {
	t       *testing.T
	to      net.Conn
	replies *bufio.Reader
}

// firefoxPreferences let it choose a port, and reach no host that needs a look-up.
const firefoxPreferences = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
`

func startFirefox(t *testing.T, j jupyter) *firefox {
	var program string
	for _, name := range []string{os.Getenv("TFREPL_FIREFOX"), "firefox", "firefox-esr"} {
		path, _ := exec.LookPath(name)
		program = cmp.Or(program, path)
	}
	if program == "" {
		t.Fatal("this test needs Firefox, on PATH or named by TFREPL_FIREFOX")
	}
	profile := t.TempDir()
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o644); err != nil {
		t.Fatal(err)
	}
	process := j.command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	f := &firefox{t: t}
	t.Cleanup(func() {
		if f.to != nil { // killed, it would leave children that still write to the profile
			_ = f.send("Marionette:Quit", struct{}{})
		}
		timer := time.AfterFunc(patience, func() { _ = process.Process.Kill() })
		defer timer.Stop()
		_ = process.Wait()
	})
	for deadline := time.Now().Add(patience); f.to == nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("Firefox did not start")
		}
		if port, _ := os.ReadFile(filepath.Join(profile, "MarionetteActivePort")); len(port) > 0 {
			f.to, _ = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
	}
	_ = f.to.SetDeadline(time.Now().Add(8 * patience))
	f.replies = bufio.NewReader(f.to)
	f.receive(new(any)) // its greeting
	f.must("WebDriver:NewSession", struct{}{}, nil)
	return f
}

func (f *firefox) send(command string, parameters any) error {
	message, err := json.Marshal([]any{0, 0, command, parameters})
	if err == nil {
		_, err = fmt.Fprintf(f.to, "%d:%s", len(message), message)
	}
	return err
}

func (f *firefox) receive(into any) {
	var length int64
	_, err := fmt.Fscanf(f.replies, "%d:", &length)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(f.replies, length)).Decode(into)
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *firefox) call(command string, parameters, result any) error {
	if err := f.send(command, parameters); err != nil {
		return err
	}
	var failure struct{ Message string }
	f.receive(&[]any{nil, nil, &failure, &struct{ Value any }{result}})
	if failure.Message != "" {
		return fmt.Errorf("%s: %s", command, failure.Message)
	}
	return nil
}

func (f *firefox) must(command string, parameters, result any) {
	if err := f.call(command, parameters, result); err != nil {
		f.t.Fatal(err)
	}
}

func (f *firefox) visit(url string) { f.must("WebDriver:Navigate", map[string]string{"url": url}, nil) }

func (f *firefox) resize(width int) {
	f.must("WebDriver:SetWindowRect", map[string]int{"width": width, "height": pageHeight}, nil)
}

func (f *firefox) evaluate(expression string) (text string, err error) {
	err = f.call("WebDriver:ExecuteScript", map[string]string{"script": "return " + expression}, &text)
	return text, err
}

func (f *firefox) screenshot() (png []byte) {
	f.must("WebDriver:TakeScreenshot", map[string]bool{"full": false}, &png)
	return png
}
