package arrayfile

import (
	"context"
	"errors"
	"os"
)

// input is an open file whose reads can be interrupted.
type input struct {
	ctx   context.Context
	file  *os.File
	path  string
	size  int64 // 0 for a pipe
	taken int64 // by Read
}

func open(ctx context.Context, path string) (*input, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = errors.New("it is a folder")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &input{ctx: ctx, file: file, path: path, size: info.Size()}, nil
}

func (in *input) Close() { in.file.Close() }

func (in *input) Read(data []byte) (int, error) {
	n, err := interruptibleReader{in.ctx, in.file}.Read(data)
	in.taken += int64(n)
	return n, err
}
