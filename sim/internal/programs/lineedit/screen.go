package lineedit

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A terminal is controlled by escape sequences in what is printed. ESC [ 2 A moves the cursor up by two rows, B moves it
// down, and C to the right. ESC [ J clears the screen from the cursor on.

// print writes to the terminal, even if the standard output has been redirected to a file.
func (d *edit) print(text string) { _, _ = d.Process.Stdin.Write([]byte(text)) }

// positionOf returns where a character of the line is on the screen. A long line takes several rows.
func (d *edit) positionOf(index int) (row, column int) {
	columns, _ := d.terminal.Size()
	offset := visibleWidth(d.prompt) + index
	return offset / columns, offset % columns
}

// visibleWidth does not count the escape sequences that give a prompt its colors.
func visibleWidth(text string) int {
	before, sequence, found := strings.Cut(text, "\x1b[")
	width := utf8.RuneCountInString(before)
	for found {
		_, text, _ = strings.Cut(sequence, "m")
		before, sequence, found = strings.Cut(text, "\x1b[")
		width += utf8.RuneCountInString(before)
	}
	return width
}

// printEnd prints a text that ends where the line does.
func (d *edit) printEnd(text string) {
	row, column := d.positionOf(len(d.line))
	if column == 0 && row > 0 {
		text += " \r" // a terminal moves to the next row only when a character needs it
	}
	d.print(text)
	d.row = row
}

func (d *edit) redraw() {
	cursor := d.cursor
	d.printEnd(d.movement(0, 0) + "\x1b[J" + d.prompt + string(d.line))
	d.cursor = len(d.line)
	d.moveTo(cursor)
}

func (d *edit) moveTo(index int) {
	if index == d.cursor {
		return
	}
	row, column := d.positionOf(index)
	d.print(d.movement(row, column))
	d.cursor, d.row = index, row
}

// movement returns what moves the cursor to a position.
func (d *edit) movement(row, column int) string {
	text := "\r"
	if row < d.row {
		text += fmt.Sprintf("\x1b[%dA", d.row-row)
	} else if row > d.row {
		text += fmt.Sprintf("\x1b[%dB", row-d.row)
	}
	if column > 0 {
		text += fmt.Sprintf("\x1b[%dC", column)
	}
	return text
}
