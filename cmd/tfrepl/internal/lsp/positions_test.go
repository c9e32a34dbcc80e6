package lsp

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

func TestPositionsAndOffsets(t *testing.T) {
	const code = "\uFEFFa😀b\r\ncd\re\n"
	for offset, at := range map[int]protocol.Position{
		3: {Character: 1}, 8: {Character: 4}, 11: {Line: 1}, 14: {Line: 2}, 16: {Line: 3},
	} {
		if got := positionAt(code, offset); got != at {
			t.Errorf("offset %d is at %v, want %v", offset, got, at)
		}
		if got := offsetOf(code, at); got != offset {
			t.Errorf("%v is at offset %d, want %d", at, got, offset)
		}
	}
	for at, offset := range map[protocol.Position]int{{Character: 99}: 9, {Line: 1, Character: 99}: 13, {Line: 9}: 16} {
		if got := offsetOf(code, at); got != offset {
			t.Errorf("%v, past the end, is at offset %d, want %d", at, got, offset)
		}
	}
}

func TestAMistakeAfterAByteOrderMark(t *testing.T) {
	const code = "\uFEFFx = nowhere"
	mistakes, _ := graphdsl.Check(cell.Source{Name: "a.tfs", Code: code})
	got := tokenRange(code, mistakes[0].Place)
	if marked := code[offsetOf(code, got.Start):offsetOf(code, got.End)]; marked != "nowhere" {
		t.Errorf("it marks %q", marked)
	}
}

func TestARequestBeforeInitialize(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ours, theirs := net.Pipe()
	go func() { _ = Serve(ctx, theirs) }() // it ends with the test, and without a shutdown
	editor := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(ours, jsonrpc2.VSCodeObjectCodec{}), nil)
	defer editor.Close()
	err := editor.Call(ctx, protocol.MethodTextDocumentHover, protocol.HoverParams{}, nil)
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); !ok || refusal.Code != -32002 {
		t.Errorf("got %v", err)
	}
}
