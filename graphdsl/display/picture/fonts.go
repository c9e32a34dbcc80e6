package picture

import (
	"bytes"
	"cmp"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"github.com/go-text/typesetting/di"
	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"github.com/go-text/typesetting/fontscan"
	"github.com/go-text/typesetting/shaping"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

// typesetter turns text into glyphs: those of the built-in font, and for other scripts those
// of the machine's fonts, which are not looked for until then.
type typesetter struct {
	sync.Mutex
	builtIn   *font.Face
	system    func() *fontscan.FontMap
	segmenter shaping.Segmenter
	shaper    shaping.HarfbuzzShaper
}

var sharedTypesetter = sync.OnceValue(func() *typesetter {
	builtIn, err := font.ParseTTF(bytes.NewReader(liberationsansregular.TTF))
	if err != nil {
		panic(err)
	}
	return &typesetter{builtIn: builtIn, system: sync.OnceValue(func() *fontscan.FontMap {
		fonts := fontscan.NewFontMap(log.New(io.Discard, "", 0))
		fonts.SetQuery(fontscan.Query{Families: []string{fontscan.SansSerif}})
		cache, _ := os.UserCacheDir()
		// On a machine with no fonts this fails, and a picture then tells of its missing letters.
		_ = fonts.UseSystemFonts(filepath.Join(cmp.Or(cache, os.TempDir()), "tfrepl"))
		return fonts
	})}
})

// ResolveFace implements shaping.Fontmap.
func (t *typesetter) ResolveFace(r rune) *font.Face {
	if _, isBuiltIn := t.builtIn.NominalGlyph(r); isBuiltIn {
		return t.builtIn
	}
	return cmp.Or(t.system().ResolveFace(r), t.builtIn)
}

// shapedLine is a line of text in ems, from the left end of its baseline.
type shapedLine struct {
	text         string
	glyphs       []shapedGlyph
	width        vg.Length
	lacksLetters bool // no font here has them
}

type shapedGlyph struct {
	face *font.Face
	id   font.GID
	at   vg.Point
}

func typeset(text string) (line shapedLine) {
	const em = 1024
	if text == "" {
		return line
	}
	line.text = text
	inEms := func(length fixed.Int26_6) vg.Length { return vg.Length(length) / 64 / em }
	t, letters := sharedTypesetter(), []rune(text)
	t.Lock()
	defer t.Unlock()
	var runs []shaping.Output
	for _, run := range t.segmenter.Split(shaping.Input{Text: letters, RunEnd: len(letters), Size: fixed.I(em)}, t) {
		runs = append(runs, t.shaper.ShapeNoExtents(run))
	}
	for _, run := range fromLeftToRight(runs, letters) {
		for _, g := range run.Glyphs {
			glyph := shapedGlyph{run.Face, g.GlyphID, pt(line.width+inEms(g.XOffset), inEms(g.YOffset))}
			advance := inEms(g.Advance)
			if _, hasOutline := run.Face.GlyphDataOutline(g.GlyphID); g.GlyphID == 0 || !hasOutline {
				// The built-in font's empty box, in about the room that a browser will need.
				glyph.face, glyph.id, line.lacksLetters = t.builtIn, 0, true
				advance = min(0.65*vg.Length(render.Width(string(letters[g.TextIndex()]))), 1)
			}
			line.glyphs = append(line.glyphs, glyph)
			line.width += advance
		}
	}
	return line
}

// fromLeftToRight reverses each row of runs that is read from the right, with the numbers inside it.
func fromLeftToRight(runs []shaping.Output, letters []rune) []shaping.Output {
	for start := 0; start < len(runs); {
		end := start + 1
		for i := end; i < len(runs) && runs[start].Direction.Progression() == di.TowardTopLeft; i++ {
			if runs[i].Direction.Progression() == di.FromTopLeft &&
				slices.ContainsFunc(letters[runs[i].Runes.Offset:][:runs[i].Runes.Count], unicode.IsLetter) {
				break
			}
			end = i + 1
		}
		slices.Reverse(runs[start:end])
		start = end
	}
	return runs
}

// outline gives the shapes of the glyphs, with each point moved from ems to its place.
func (l shapedLine) outline(place func(vg.Point) vg.Point) (path vg.Path) {
	t := sharedTypesetter()
	t.Lock()
	defer t.Unlock()
	for _, g := range l.glyphs {
		outline, _ := g.face.GlyphDataOutline(g.id)
		for _, segment := range outline.Segments {
			at := func(i int) vg.Point {
				p := pt(vg.Length(segment.Args[i].X), vg.Length(segment.Args[i].Y))
				return place(g.at.Add(p.Scale(1 / vg.Length(g.face.Upem()))))
			}
			switch segment.Op {
			case opentype.SegmentOpMoveTo:
				path.Move(at(0))
			case opentype.SegmentOpLineTo:
				path.Line(at(0))
			case opentype.SegmentOpQuadTo:
				path.QuadTo(at(0), at(1))
			case opentype.SegmentOpCubeTo:
				path.CubeTo(at(0), at(1), at(2))
			}
		}
	}
	return path
}
