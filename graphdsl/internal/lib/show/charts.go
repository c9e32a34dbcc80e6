package show

import (
	"fmt"
	"math"

	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

const (
	labelParams = "title=None, xlabel=None, ylabel=None"
	frameParams = labelParams + ", xlim=None, ylim=None, logx=False, logy=False"
)

var chartBuiltins = lib.Group("showing", []lib.Builtin{
	{
		Name: "plot", Effect: lib.Pure, Params: "x, y=None, label=None, " + frameParams, Fn: plotBuiltin,
		Doc: "Draws lines through y, or through x if it is alone.\n" +
			"A dict, a matrix or a list of lists gives several series. Add charts with + to overlay them.",
		Example: "x = linspace(0.0, 6.0, 50)\nplot(x, {\"sin\": sin(x), \"cos\": cos(x)}, title=\"Waves\")",
	},
	{
		Name:   "scatter",
		Effect: lib.Pure,
		Params: "x, y=None, color=None, label=None, " + frameParams,
		Fn:     scatterBuiltin,
		Doc: "Marks the points (x, y), or the rows of a matrix of two columns.\n" +
			"color holds a class or a number for each point; label names the classes.",
		Example: `scatter([1, 2, 3, 4], [2, 1, 4, 3], color=[0, 0, 1, 1], label=["no", "yes"])`,
	},
	{
		Name: "hist", Effect: lib.Pure, Params: "values, bins=None, label=None, " + frameParams, Fn: histBuiltin,
		Doc:     "Draws a histogram of every element, or one for each entry of a dict or each list in a list.",
		Example: "hist(run(random_normal([1000])), bins=20)",
	},
	{
		Name:   "heatmap",
		Effect: lib.Pure,
		Params: "matrix, rows=None, columns=None, vmin=None, vmax=None, extent=None, " + labelParams,
		Fn:     heatmapBuiltin,
		Doc: "Colours the cells of a matrix, whose rows and columns may be named.\n" +
			"extent=[left, right, bottom, top] lays it on axes, with row 0 at the bottom.",
		Example: `heatmap([[8, 2], [1, 9]], rows=["cat", "dog"], columns=["cat", "dog"])`,
	},
	{
		Name: "image", Effect: lib.Pure, Params: "images, label=None, title=None", Fn: imageBuiltin,
		Doc: "Shows a grey, RGB or RGBA image, or a batch of them with a label for each.\n" +
			"An activation [batch, height, width, channels] is a grid of its channels. image(x) + heatmap(s) lays s over x.",
		Example: "image(eye(8))",
	},
})

// pictureValue is a chart, an image or a drawn graph.
type pictureValue struct {
	picture.Picture
}

func pictureOf[S picture.Subject](subject S, err error) (lib.Value, error) {
	if err != nil {
		return nil, err
	}
	return &pictureValue{picture.Picture{Subject: subject}}, nil
}

func (*pictureValue) TypeName() string { return "picture" }

func (p *pictureValue) String() string { return "<" + p.Subject.String() + ">" }

func (p *pictureValue) View() render.View { return p.Picture }

func (*pictureValue) Binary(_ *interp.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	if op != syntax.Plus {
		return nil, errPictureOperator()
	}
	below, err := chartIn(x)
	if err != nil {
		return nil, err
	}
	above, err := chartIn(y)
	if err != nil {
		return nil, err
	}
	return pictureOf(picture.Overlay(below, above))
}

func (*pictureValue) Unary(*interp.Call, syntax.Kind, lib.Value) (lib.Value, error) {
	return nil, errPictureOperator()
}

func errPictureOperator() error {
	return interp.Errorf("the only operator on pictures is + between charts and images").
		Hint("it overlays them, as in scatter(x, y) + plot(x, fit)")
}

func chartIn(v lib.Value) (*picture.Chart, error) {
	if p, ok := v.(*pictureValue); ok {
		switch subject := p.Subject.(type) {
		case *picture.Chart:
			return subject, nil
		case *picture.ImageGrid:
			return subject.Chart()
		}
	}
	return nil, errPictureOperator()
}

// frame reads the parameters that end a chart's list, from the title at an index on.
func frame(c lib.Call, title int) (frame picture.Frame, err error) {
	targets := make([]any, title) // nil skips an argument
	targets = append(targets, &frame.Title, &frame.X.Label, &frame.Y.Label, nil, nil, &frame.X.Log, &frame.Y.Log)
	if err := c.Unpack(targets[:len(c.Args)]...); err != nil {
		return frame, err
	}
	for i, axis := range []*picture.Axis{&frame.X, &frame.Y} {
		if at := title + 3 + i; at < len(c.Args) && c.Args[at] != nil {
			limits, err := fewNumbers(c, at, 2, "[low, high]")
			if err != nil {
				return frame, err
			}
			axis.Limits = &stats.Range{Min: limits[0], Max: limits[1]}
		}
	}
	return frame, nil
}

func plotBuiltin(c lib.Call) (lib.Value, error) {
	const label, title = 2, 3
	frame, err := frame(c, title)
	if err != nil {
		return nil, err
	}
	series, err := pairedSeries(c)
	if err != nil {
		return nil, err
	}
	if err := nameSeries(c, label, series); err != nil {
		return nil, err
	}
	return pictureOf(picture.Plot(c.Ctx, frame, series))
}

func scatterBuiltin(c lib.Call) (lib.Value, error) {
	const color, label, title = 2, 3, 4
	frame, err := frame(c, title)
	if err != nil {
		return nil, err
	}
	series, err := pointsOrSeries(c)
	if err != nil {
		return nil, err
	}
	if c.Args[color] == nil {
		if err := nameSeries(c, label, series); err != nil {
			return nil, err
		}
		return pictureOf(picture.Scatter(c.Ctx, frame, series))
	}
	if _, isName := c.Args[color].(string); isName || len(series) != 1 {
		return nil, c.ArgError(color, "a class or a number for each point of a single series")
	}
	colors, err := drawable(c, color, c.Args[color])
	if err != nil {
		return nil, err
	}
	names, err := captions(c, label)
	if err != nil {
		return nil, err
	}
	return pictureOf(picture.ScatterBy(c.Ctx, frame, series[0], colors, names))
}

func histBuiltin(c lib.Call) (lib.Value, error) {
	const label, title = 2, 3
	frame, err := frame(c, title)
	if err != nil {
		return nil, err
	}
	var bins int
	if err := c.Unpack(nil, &bins); err != nil {
		return nil, err
	}
	if c.Args[1] != nil && bins < 1 {
		return nil, c.ArgError(1, "at least 1")
	}
	series, err := namedValues(c, 0)
	if err != nil {
		return nil, err
	}
	if err := nameSeries(c, label, series); err != nil {
		return nil, err
	}
	return pictureOf(picture.Hist(c.Ctx, frame, series, bins))
}

func heatmapBuiltin(c lib.Call) (lib.Value, error) {
	const rows, columns, extent, title = 1, 2, 5, 6
	frame, err := frame(c, title)
	if err != nil {
		return nil, err
	}
	options := picture.HeatOptions{Min: math.NaN(), Max: math.NaN()}
	if err := c.Unpack(nil, nil, nil, &options.Min, &options.Max); err != nil {
		return nil, err
	}
	options.Rows, err = captions(c, rows)
	if err != nil {
		return nil, err
	}
	options.Columns, err = captions(c, columns)
	if err != nil {
		return nil, err
	}
	if c.Args[extent] != nil {
		options.Extent, err = fewNumbers(c, extent, 4, "[left, right, bottom, top]")
		if err != nil {
			return nil, err
		}
	}
	matrix, err := drawable(c, 0, c.Args[0])
	if err != nil {
		return nil, err
	}
	if matrix.Rank() != 2 {
		matrix = withoutUnitAxes(matrix)
	}
	if matrix.Rank() < 2 {
		matrix = matrix.Reshape([]int{1, matrix.Len()})
	}
	return pictureOf(picture.Heatmap(c.Ctx, frame, matrix, options))
}

func imageBuiltin(c lib.Call) (lib.Value, error) {
	var title string
	if err := c.Unpack(nil, nil, &title); err != nil {
		return nil, err
	}
	images, err := drawable(c, 0, c.Args[0])
	if err != nil {
		return nil, err
	}
	labels, err := captions(c, 1)
	if err != nil {
		return nil, err
	}
	if shape := images.Shape(); len(shape) == 4 && !picture.IsColorAxis(shape[3]) && hasBytes(images) {
		images, err = transposed(c, images.Reshape([]int{shape[0], shape[1] * shape[2], shape[3]}))
		if err != nil {
			return nil, err
		}
		images = images.Reshape([]int{shape[0] * shape[3], shape[1], shape[2], 1})
		if labels == nil {
			labels = channelLabels(shape)
		}
	}
	return pictureOf(picture.Images(c.Ctx, title, images, labels))
}

// channelLabels gives the index of each channel of each image in a batch.
func channelLabels(batch tensor.Shape) (labels []string) {
	for i := range batch[0] * batch[3] {
		labels = append(labels, fmt.Sprintf("[%d, :, :, %d]", i/batch[3], i%batch[3]))
	}
	return labels
}
