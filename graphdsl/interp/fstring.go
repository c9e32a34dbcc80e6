package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// piece is a part of an f-string, compiled.
type piece func(*frame) (string, error)

func (c *compiler) joined(parts []syntax.Expr) piece {
	c.enter()
	defer c.leave()
	pieces, at := make([]piece, len(parts)), c.site(parts[0].Extent().Start)
	for i, part := range parts {
		if field, ok := part.(*syntax.Field); ok {
			pieces[i] = c.field(field)
		} else {
			pieces[i] = fixedPiece(part.(*syntax.Literal).Value.(string))
		}
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return func(f *frame) (string, error) {
		text := make([]byte, 0, shortText)
		for _, piece := range pieces {
			more, err := piece(f)
			if err != nil {
				return "", err
			} else if err := checkText(len(text) + len(more)); err != nil {
				return "", at.place(err)
			}
			text = append(text, more...)
		}
		return string(text), nil
	}
}

func fixedPiece(text string) piece { return func(*frame) (string, error) { return text, nil } }

func (c *compiler) field(e *syntax.Field) piece {
	x, spec, conversion, at := c.expr(e.X), fixedPiece(""), e.Conversion, c.site(e.X.Extent().Start)
	if e.Spec != nil {
		spec = c.joined(e.Spec.(*syntax.FString).Parts)
	}
	return func(f *frame) (string, error) {
		v, err := x(f)
		if err != nil {
			return "", err
		}
		specText, err := spec(f)
		if err != nil {
			return "", err
		}
		text, err := f.thread.formatField(v.value(), conversion, specText)
		return text, at.place(err)
	}
}
