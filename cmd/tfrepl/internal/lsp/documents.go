package lsp

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

func (s *server) open(call *glsp.Context, params *protocol.DidOpenTextDocumentParams) error {
	s.update(call, params.TextDocument.URI, params.TextDocument.Text)
	return nil
}

func (s *server) change(call *glsp.Context, params *protocol.DidChangeTextDocumentParams) error {
	for _, change := range params.ContentChanges {
		if whole, ok := change.(protocol.TextDocumentContentChangeEventWhole); ok {
			s.update(call, params.TextDocument.URI, whole.Text)
		}
	}
	return nil
}

func (s *server) close(call *glsp.Context, params *protocol.DidCloseTextDocumentParams) error {
	delete(s.documents, params.TextDocument.URI)
	publish(call, params.TextDocument.URI, nil)
	s.check(call)
	return nil
}

func (s *server) update(call *glsp.Context, uri protocol.DocumentUri, text string) {
	source := cell.Source{Name: uri, Code: text}
	if address, err := url.Parse(uri); err == nil && address.Scheme == "file" {
		source.Name, source.File = filepath.Clean(address.Path), true
	}
	s.documents[uri] = source
	s.check(call)
}

// check takes the open documents together, since one may include another.
func (s *server) check(call *glsp.Context) {
	mistakes, notes := graphdsl.Check(slices.Collect(maps.Values(s.documents))...)
	byFile := map[string][]protocol.Diagnostic{}
	add := func(errs []*cell.Error, severity protocol.DiagnosticSeverity) {
		for _, err := range errs {
			byFile[err.Place.File] = append(byFile[err.Place.File], protocol.Diagnostic{
				Range: s.rangeOf(err.Place), Severity: &severity, Source: new("tfrepl"),
				Message: strings.Join(append([]string{err.Message}, err.Hints...), "\n"),
			})
		}
	}
	add(mistakes, protocol.DiagnosticSeverityError)
	add(notes, protocol.DiagnosticSeverityInformation)
	for uri, source := range s.documents {
		publish(call, uri, byFile[source.Name])
	}
}

func publish(call *glsp.Context, uri protocol.DocumentUri, found []protocol.Diagnostic) {
	params := protocol.PublishDiagnosticsParams{URI: uri, Diagnostics: []protocol.Diagnostic{}} // never null
	params.Diagnostics = append(params.Diagnostics, found...)
	call.Notify(protocol.ServerTextDocumentPublishDiagnostics, params)
}

func (s *server) rangeOf(place cell.Place) protocol.Range {
	for _, source := range s.documents {
		if source.Name == place.File {
			return tokenRange(source.Code, place)
		}
	}
	return tokenRange("", place)
}
