// Package lsp offers the language's checks, completion and help to editors, by the Language Server Protocol.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/version"
)

const codeServerNotInitialized = -32002

// server takes one message at a time, so it needs no lock.
type server struct {
	handler   protocol.Handler
	documents map[protocol.DocumentUri]cell.Source
	shutDown  bool
}

// Serve answers an editor until it says to exit, or closes the stream. It fails unless the editor asked for a shutdown first.
//
// It carries the messages itself, since glsp's server package would make every command load a web server and a logger.
func Serve(ctx context.Context, stream io.ReadWriteCloser) error {
	s := &server{documents: map[protocol.DocumentUri]cell.Source{}}
	s.handler = protocol.Handler{
		Initialize: s.initialize,
		Shutdown:   func(*glsp.Context) error { s.shutDown = true; return nil },

		TextDocumentDidOpen:   s.open,
		TextDocumentDidChange: s.change,
		TextDocumentDidClose:  s.close,

		TextDocumentCompletion:    s.complete,
		TextDocumentHover:         s.hover,
		TextDocumentSignatureHelp: s.signature,
		TextDocumentDefinition:    s.definition,
	}
	connection := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(s.handle).SuppressErrClosed())
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-connection.DisconnectNotify():
	}
	if !s.shutDown {
		return errors.New("the editor left without a shutdown")
	}
	return nil
}

func (s *server) handle(
	ctx context.Context,
	connection *jsonrpc2.Conn,
	request *jsonrpc2.Request,
) (result any, err error) {
	defer func() {
		if fault := recover(); fault != nil { // one bad answer must not take the editor's server away
			err = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fmt.Sprint("internal error: ", fault)}
		}
	}()
	if request.Method == protocol.MethodExit {
		return nil, connection.Close()
	}
	if !s.handler.IsInitialized() && request.Method != protocol.MethodInitialize {
		return nil, &jsonrpc2.Error{Code: codeServerNotInitialized, Message: "initialize must come first"}
	}
	call := &glsp.Context{Method: request.Method, Notify: func(method string, params any) {
		_ = connection.Notify(ctx, method, params) // the next read finds that the editor has gone
	}}
	if request.Params != nil {
		call.Params = *request.Params
	}
	result, known, valid, err := s.handler.Handle(call)
	switch {
	case !known && !request.Notif:
		return nil, &jsonrpc2.Error{
			Code:    jsonrpc2.CodeMethodNotFound,
			Message: "tfrepl does not offer " + request.Method,
		}
	case known && !valid:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: fmt.Sprint(err)}
	}
	return result, err
}

func (s *server) initialize(*glsp.Context, *protocol.InitializeParams) (any, error) {
	offers := s.handler.CreateServerCapabilities()
	offers.TextDocumentSync = protocol.TextDocumentSyncOptions{
		OpenClose: new(true),
		Change:    new(protocol.TextDocumentSyncKindFull),
	}
	offers.CompletionProvider.TriggerCharacters = []string{".", `"`, "/"}
	offers.SignatureHelpProvider.TriggerCharacters = []string{"(", ","}
	return protocol.InitializeResult{
		Capabilities: offers,
		ServerInfo:   &protocol.InitializeResultServerInfo{Name: "tfrepl", Version: new(version.String())},
	}, nil
}
