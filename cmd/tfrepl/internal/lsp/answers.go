package lsp

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func (s *server) outline(at protocol.TextDocumentPositionParams) graphdsl.Outline {
	source := s.documents[at.TextDocument.URI]
	return graphdsl.NewOutline(source, offsetOf(source.Code, at.Position))
}

var completionKinds = map[string]protocol.CompletionItemKind{
	"function": protocol.CompletionItemKindFunction, "keyword": protocol.CompletionItemKindKeyword,
	"dtype": protocol.CompletionItemKindClass, "param": protocol.CompletionItemKindProperty,
	"path": protocol.CompletionItemKindFile, "choice": protocol.CompletionItemKindEnumMember,
}

func (s *server) complete(_ *glsp.Context, params *protocol.CompletionParams) (any, error) {
	found, code := s.outline(params.TextDocumentPositionParams).Complete(), s.documents[params.TextDocument.URI].Code
	replaced := protocol.Range{Start: positionAt(code, found.Start), End: positionAt(code, found.End)}
	items := make([]protocol.CompletionItem, len(found.Items))
	for i, item := range found.Items {
		items[i] = protocol.CompletionItem{
			Label:    item.Text,
			Detail:   &item.Detail,
			Kind:     new(cmp.Or(completionKinds[item.Kind], protocol.CompletionItemKindVariable)),
			SortText: new(fmt.Sprintf("%06d", i)),
			TextEdit: protocol.TextEdit{Range: replaced, NewText: item.Text},
		}
	}
	return protocol.CompletionList{IsIncomplete: true, Items: items}, nil // a longer word may match in other ways
}

func (s *server) hover(_ *glsp.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	shown, found := s.outline(params.TextDocumentPositionParams).Inspect(cell.Format{Width: 80})
	if !found {
		return nil, nil
	}
	return &protocol.Hover{Contents: protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: shown.Text}}, nil
}

func (s *server) signature(_ *glsp.Context, params *protocol.SignatureHelpParams) (*protocol.SignatureHelp, error) {
	label, param := s.outline(params.TextDocumentPositionParams).Signature()
	if label == "" {
		return nil, nil
	}
	signature := protocol.SignatureInformation{Label: label}
	var previous syntax.Kind
	for token := range syntax.Tokens(label) {
		if (previous == syntax.LParen || previous == syntax.Comma) && label[token.Start:token.End] == param {
			signature.Parameters = []protocol.ParameterInformation{
				{Label: []protocol.UInteger{width(label[:token.Start]), width(label[:token.End])}},
			}
		}
		previous = token.Kind
	}
	return &protocol.SignatureHelp{
		Signatures:      []protocol.SignatureInformation{signature},
		ActiveParameter: new(protocol.UInteger(0)),
	}, nil
}

func (s *server) definition(_ *glsp.Context, params *protocol.DefinitionParams) (any, error) {
	place, uri := s.outline(params.TextDocumentPositionParams).Definition(), params.TextDocument.URI
	if place.Line == 0 {
		return nil, nil
	}
	if place.File != s.documents[uri].Name {
		uri = (&url.URL{Scheme: "file", Path: place.File}).String()
	}
	return protocol.Location{URI: uri, Range: s.rangeOf(place)}, nil
}
