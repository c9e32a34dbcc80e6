package lsp

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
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
				Range: tokenRange(err.Place), Severity: &severity, Source: new("tfrepl"),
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
	call.Notify(
		protocol.ServerTextDocumentPublishDiagnostics,
		protocol.PublishDiagnosticsParams{
			URI:         uri,
			Diagnostics: append([]protocol.Diagnostic{}, found...),
		},
	) // never null
}

// tokenRange is where the token lies that starts at a place.
func tokenRange(place cell.Place) protocol.Range {
	before := string([]rune(place.Text)[:place.Column-1])
	start := protocol.Position{Line: protocol.UInteger(place.Line - 1), Character: width(before)}
	end, rest := start, string([]rune(place.Text)[place.Column-1:])
	for token := range syntax.Tokens(rest) {
		end.Character += width(rest[:token.End])
		break
	}
	return protocol.Range{Start: start, End: end}
}

// positionAt is the inverse of [protocol.Position.IndexIn].
func positionAt(code string, offset int) protocol.Position {
	before := code[:offset]
	return protocol.Position{
		Line:      protocol.UInteger(strings.Count(before, "\n")),
		Character: width(before[strings.LastIndex(before, "\n")+1:]),
	}
}

// width measures text as the protocol does, in UTF-16.
func width(text string) protocol.UInteger { return protocol.UInteger(len(utf16.Encode([]rune(text)))) }
