package main

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	cellWidth, cellHeight = 8.4, 20.0
	margin                = 20.0
)

var (
	styleCode = regexp.MustCompile("\x1b\\[([0-9;]*)m")
	// A piece is a change of style, a stretch of the progress bar, or words with single spaces between them.
	piece   = regexp.MustCompile(styleCode.String() + "|█+|░+| +|[^ \x1b█░]+(?: [^ \x1b█░]+)*")
	colours = map[string]string{"31": "#ff7b82", "32": "#47c983", "33": "#efb84c", "36": "#62c7e0"}
)

type pen struct {
	colour    string
	bold, dim bool
}

func (p *pen) take(codes string) {
	for code := range strings.SplitSeq(codes, ";") {
		switch code {
		case "", "0":
			*p = pen{}
		case "1":
			p.bold = true
		case "2":
			p.dim = true
		case "49":
		default:
			p.colour = colours[code]
		}
	}
}

func (p pen) attributes() string {
	text := fmt.Sprintf(`fill="%s"`, cmp.Or(p.colour, "#e8eaf0"))
	if p.bold {
		text += ` font-weight="bold"`
	}
	if p.dim {
		text += ` fill-opacity=".6"`
	}
	return text
}

// drawScreen turns what `tmux capture-pane -e` prints into SVG. Each piece is
// given its place and width, so that columns line up in any reader's font.
func drawScreen(screen string) string {
	var body strings.Builder
	var p pen
	lines := strings.Split(strings.TrimRight(screen, "\n"), "\n")
	for row, line := range lines {
		x, y := margin, margin+float64(row)*cellHeight
		for _, match := range piece.FindAllStringSubmatch(line, -1) {
			text := match[0]
			width := float64(utf8.RuneCountInString(text)) * cellWidth
			switch first, _ := utf8.DecodeRuneInString(text); first {
			case '\x1b':
				p.take(match[1])
				continue
			case ' ':
			case '█':
				fmt.Fprintf(&body, `<rect x="%.1f" y="%.0f" width="%.1f" height="14" %s/>`+"\n", x, y+3, width, p.attributes())
			case '░':
				fmt.Fprintf(&body, `<rect x="%.1f" y="%.0f" width="%.1f" height="14" %s opacity=".3"/>`+"\n", x, y+3, width, p.attributes())
			default:
				fmt.Fprintf(&body, `<text x="%.1f" y="%.0f" textLength="%.1f" %s>%s</text>`+"\n", x, y+15, width, p.attributes(), html.EscapeString(text))
			}
			x += width
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" font-size="14" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<rect width="100%%" height="100%%" rx="10" fill="#161921"/>
%[3]s</svg>
`, 2*margin+columns*cellWidth, 2*margin+float64(len(lines))*cellHeight, &body)
}
