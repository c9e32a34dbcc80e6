package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tfrepl/tfrepl/internal/archive"
)

type download struct {
	url, sha256 string
}

// Google published no archive after 2.18.1.
const archiveBase = "https://storage.googleapis.com/tensorflow/versions/2.18.1/libtensorflow-cpu-"

const platform = runtime.GOOS + "/" + runtime.GOARCH

var archives = map[string]download{
	"linux/amd64": {
		archiveBase + "linux-x86_64.tar.gz",
		"b692795f3ad198c531b02aeb2bc8146568d24aaf6a5dbf5faa43907c4028fd73",
	},
	"darwin/arm64": {
		archiveBase + "darwin-arm64.tar.gz",
		"61258fbcc8ff57d2868fa56f20edc06443a29eb2169b9f04515a405d5f1432ec",
	},
}

// patience is how long a download may stand still.
var patience = time.Minute

func (j job) fromArchive(ctx context.Context, folder string) error {
	source, ok := archives[platform]
	if !ok {
		return fmt.Errorf("there is no archive for %s", platform)
	}
	file, err := os.CreateTemp(filepath.Dir(folder), installedLink+"-*.tar.gz")
	if err != nil {
		return err
	}
	defer file.Close()
	// Without a name, the download vanishes however this process ends.
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	fmt.Fprintln(j.progress, "Downloading", source.url)
	if err := source.fetch(ctx, file, j.progress); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	fmt.Fprintln(j.progress, "Unpacking into", filepath.Dir(folder))
	return archive.Unpack(ctx, file, folder)
}

func (a download) fetch(ctx context.Context, file, progress io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing arrived for %v", patience)) })
	defer stalled.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", a.url, response.Status)
	}
	hash := sha256.New()
	bar := &progressBar{out: progress, total: response.ContentLength, stalled: stalled}
	_, err = io.Copy(io.MultiWriter(file, hash, bar), response.Body)
	fmt.Fprintln(progress)
	if err != nil {
		return fmt.Errorf("the download was cut off: %w", err)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != a.sha256 {
		return fmt.Errorf("the download has the SHA-256 %s, not the expected %s", sum, a.sha256)
	}
	return nil
}

// progressBar counts what is written to it, and puts off the stalled timer.
type progressBar struct {
	out         io.Writer
	done, total int64
	stalled     *time.Timer
	drawn       time.Time
}

func (b *progressBar) Write(data []byte) (int, error) {
	b.stalled.Reset(patience)
	b.done += int64(len(data))
	if time.Since(b.drawn) < 200*time.Millisecond && b.done != b.total {
		return len(data), nil
	}
	b.drawn = time.Now()
	line := humanize.Bytes(uint64(b.done))
	if b.total > 0 {
		const width = 30
		line = fmt.Sprintf("[%-*s] %3d%% of %s", width, strings.Repeat("#", int(width*b.done/b.total)),
			100*b.done/b.total, humanize.Bytes(uint64(b.total)))
	}
	fmt.Fprintf(b.out, "\r%-8s", line)
	return len(data), nil
}
