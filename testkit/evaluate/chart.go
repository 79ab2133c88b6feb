package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"regexp"

	"github.com/epochseal/epochseal/testkit/internal/rig"
)

// A chart has lines or bars, on logarithmic axes.
type chart struct {
	name, title string

	lines  []series
	xTitle string
	yLabel func(float64) string

	bars []bar
}

type (
	point  struct{ x, y float64 }
	series struct {
		name   string
		points []point
	}
	bar struct {
		name  string
		value float64
	}
)

const width = 680

// The colors are Okabe and Ito's, which readers with color blindness can tell apart.
var colors = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#666666"}

// axis maps the values from least to most onto the pixels from begin to end.
type axis struct{ least, most, begin, end float64 }

func (a axis) at(value float64) float64 {
	return a.begin + (a.end-a.begin)*math.Log(value/a.least)/math.Log(a.most/a.least)
}

// decades returns the powers of ten that enclose the values from least to most.
func decades(least, most float64) (powers []float64) {
	for e := int(math.Floor(math.Log10(least))); e <= int(math.Floor(math.Log10(most)))+1; e++ {
		powers = append(powers, math.Pow10(e))
	}
	return powers
}

type canvas struct{ bytes.Buffer }

func (c *canvas) text(x, y float64, anchor, text string) {
	fmt.Fprintf(c, `<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`+"\n", x, y+4, anchor, html.EscapeString(text))
}

func (c *canvas) line(x1, y1, x2, y2 float64, color string, thickness int) {
	fmt.Fprintf(c, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" stroke-width="%d"/>`+"\n", x1, y1, x2, y2, color, thickness)
}

func (c chart) svg() []byte {
	var body canvas
	draw := c.drawLines
	if len(c.bars) > 0 {
		draw = c.drawBars
	}
	height, title := draw(&body), html.EscapeString(c.title)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" font-family="sans-serif" font-size="12" fill="#222">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="22" font-size="14" font-weight="bold">%[3]s</text>
%s</svg>
`, width, height, title, body.Bytes())
}

var zeroFraction = regexp.MustCompile(`\.0+ `)

func (c chart) drawLines(out *canvas) (height float64) {
	least, most := math.Inf(1), 0.0
	for _, line := range c.lines {
		for _, p := range line.points {
			least, most = min(least, p.y), max(most, p.y)
		}
	}
	ticks, columns := decades(least, most), c.lines[0].points
	x, y := axis{columns[0].x, columns[len(columns)-1].x, 70, width - 180}, axis{ticks[0], ticks[len(ticks)-1], 270, 44}
	for _, tick := range ticks {
		out.line(x.begin, y.at(tick), x.end, y.at(tick), "#ddd", 1)
		out.text(x.begin-8, y.at(tick), "end", zeroFraction.ReplaceAllString(c.yLabel(tick), " "))
	}
	for _, p := range columns {
		out.text(x.at(p.x), y.begin+14, "middle", rig.Count(int(p.x)))
	}
	out.text((x.begin+x.end)/2, y.begin+34, "middle", c.xTitle)
	for i, line := range c.lines {
		color, legend := colors[i], y.end+6+20*float64(i)
		for j, p := range line.points {
			from := line.points[max(0, j-1)]
			out.line(x.at(from.x), y.at(from.y), x.at(p.x), y.at(p.y), color, 2)
			fmt.Fprintf(out, `<circle cx="%.1f" cy="%.1f" r="3" fill="%s"/>`+"\n", x.at(p.x), y.at(p.y), color)
		}
		out.line(x.end+16, legend, x.end+34, legend, color, 3)
		out.text(x.end+40, legend, "start", line.name)
	}
	return y.begin + 50
}

func (c chart) drawBars(out *canvas) (height float64) {
	least, most := math.Inf(1), 0.0
	for _, b := range c.bars {
		least, most = min(least, b.value), max(most, b.value)
	}
	ticks, bottom := decades(least, most), 44+32*float64(len(c.bars))
	x := axis{ticks[0], ticks[len(ticks)-1], 200, width - 60}
	for _, tick := range ticks {
		out.line(x.at(tick), 44, x.at(tick), bottom, "#ddd", 1)
		out.text(x.at(tick), bottom+12, "middle", plain(tick))
	}
	for i, b := range c.bars {
		y := 60 + 32*float64(i)
		out.text(x.begin-8, y, "end", b.name)
		out.line(x.begin, y, x.at(b.value), y, colors[0], 18)
		out.text(x.at(b.value)+6, y, "start", rig.Figure(b.value))
	}
	return bottom + 30
}
