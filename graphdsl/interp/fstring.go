package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// piece is a part of an f-string, compiled. It appends its text to out.
type piece func(f *frame, out []byte) ([]byte, error)

func (c *compiler) joined(parts []syntax.Expr) func(*frame) (string, error) {
	c.enter()
	defer c.leave()
	var pieces []piece
	for _, part := range parts {
		if field, ok := part.(*syntax.Field); ok {
			pieces = append(pieces, c.field(field))
		} else if text := part.(*syntax.Literal).Value.(string); text != "" {
			pieces = append(pieces, func(_ *frame, out []byte) ([]byte, error) { return appendText(out, text) })
		}
	}
	at := c.site(parts[0].Extent().Start)
	return func(f *frame) (_ string, err error) {
		out := f.thread.text.buffer()
		for i := 0; i < len(pieces) && err == nil; i++ {
			out, err = pieces[i](f, out)
			if err == nil {
				err = checkText(len(out))
			}
		}
		text, err := f.thread.text.finish(out, err)
		return text, at.place(err)
	}
}

func (c *compiler) field(e *syntax.Field) piece {
	x, spec, conversion, at := c.expr(e.X), c.spec(e.Spec), e.Conversion, c.site(e.X.Extent().Start)
	return func(f *frame, out []byte) ([]byte, error) {
		v, err := x(f)
		if err != nil {
			return nil, err
		}
		s, err := spec(f)
		if err == nil {
			out, err = f.thread.appendField(out, v, conversion, s)
		}
		return out, at.place(err)
	}
}

// spec compiles what follows the colon of a field, if anything does. It is parsed once unless it has fields of its own.
func (c *compiler) spec(e syntax.Expr) func(*frame) (*spec, error) {
	if e == nil {
		return func(*frame) (*spec, error) { return nil, nil }
	}
	parts := e.(*syntax.FString).Parts
	if literal, ok := parts[0].(*syntax.Literal); ok && len(parts) == 1 {
		s, err := parseSpec(literal.Value.(string))
		return func(*frame) (*spec, error) { return s, err }
	}
	joined := c.joined(parts)
	return func(f *frame) (*spec, error) {
		text, err := joined(f)
		if err != nil {
			return nil, err
		}
		return parseSpec(text)
	}
}
