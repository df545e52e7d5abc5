package awk

import (
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// nextRecord returns the next record of the files on the command line, and counts it.
func (a *interpreter) nextRecord() (string, bool) {
	for a.input != nil || a.openNextInput() {
		if record, ok := a.readRecord(a.input); ok {
			for _, counter := range []string{"NR", "FNR"} {
				a.setGlobal(counter, number(a.global(counter).value.toNumber()+1))
			}
			return record, true
		}
		if a.input.Err != nil {
			a.fail(a.input.Err.Error())
		}
		a.closeInput()
	}
	return "", false
}

// openNextInput opens the next file of ARGV, and carries out the assignments before it. Without any file, awk reads the
// standard input.
func (a *interpreter) openNextInput() bool {
	fileName := ""
	for fileName == "" && a.nextArgument < a.global("ARGC").value.toInt() {
		argument := a.toText(a.element(a.global("ARGV"), strconv.Itoa(a.nextArgument)).value)
		a.nextArgument++
		if !a.assignArgument(argument) {
			fileName = argument
		}
	}
	if fileName == "" {
		if a.hasReadFile {
			return false
		}
		fileName = "-"
	}
	in, err := a.OpenInput(fileName)
	if err != nil {
		a.Fatal(1, "%s: %v", fileName, err)
	}
	a.input, a.hasReadFile = &recordReader{Input: in}, true
	a.setGlobal("FILENAME", text(fileName))
	a.setGlobal("FNR", number(0))
	return true
}

func (a *interpreter) closeInput() {
	if a.input != nil {
		a.closeReader(a.input)
		a.input = nil
	}
}

// A recordReader reads the records of a file.
type recordReader struct {
	*textio.Input
	pending string // what has been read in search of a separator, but belongs to later records
}

func (a *interpreter) closeReader(r *recordReader) {
	a.stored -= len(r.pending)
	r.Close()
}

// readRecord reads up to the separator in RS. That is a character, or "" for an empty line, or a regular expression.
func (a *interpreter) readRecord(r *recordReader) (string, bool) {
	separator := a.globalText("RS")
	switch {
	case len(separator) > 1 || r.pending != "":
		return a.readUpToPattern(r, separator)
	case separator == "":
		return a.readParagraph(r)
	}
	record := r.ReadThrough(separator[0])
	return strings.TrimSuffix(record, separator), record != ""
}

func (a *interpreter) readParagraph(r *recordReader) (string, bool) {
	var paragraph strings.Builder
	for line := range r.RawLines() {
		if line != "\n" {
			a.add(&paragraph, line)
		} else if paragraph.Len() > 0 {
			break
		}
	}
	return strings.TrimSuffix(paragraph.String(), "\n"), paragraph.Len() > 0
}

// readUpToPattern reads the whole file the first time, because a match could always become longer.
func (a *interpreter) readUpToPattern(r *recordReader, separator string) (string, bool) {
	if r.pending == "" {
		var content strings.Builder
		for chunk := range r.Chunks() {
			a.add(&content, string(chunk))
		}
		r.pending = content.String()
		a.stored += len(r.pending)
		a.temporary -= len(r.pending)
	}
	if r.pending == "" {
		return "", false
	}
	start, end := a.findSeparator(r.pending, 0, separator)
	record := strings.Clone(r.pending[:start])
	a.setGlobal("RT", text(strings.Clone(r.pending[start:end])))
	r.pending = r.pending[end:]
	a.stored -= end
	return record, true
}

// findSeparator returns the first match of a pattern that is not empty. Without one, it returns the end of the text twice.
func (a *interpreter) findSeparator(content string, offset int, source string) (start, end int) {
	compiled := a.compile(source)
	for offset < len(content) {
		match := compiled.Find(content, offset)
		if match == nil {
			break
		}
		if match[1] > match[0] {
			return match[0], match[1]
		}
		offset = match[0] + 1
	}
	return len(content), len(content)
}

// setRecord sets $0, and splits it into fields.
func (a *interpreter) setRecord(record string) {
	clear(a.fields)
	a.record, a.fields, a.inRecord = record, a.fields[:0], 2*len(record)
	separator, isPattern := a.globalText("FS"), false
	if len(separator) == 1 && separator != " " && a.globalText("RS") == "" { // in a paragraph, newlines separate too
		separator, isPattern = "["+separator+"\n]", true
	}
	a.split(record, separator, isPattern, func(part string) {
		a.inRecord += fieldSize
		a.reserve()
		a.fields = append(a.fields, input(part))
	})
	a.setGlobal("NF", number(len(a.fields)))
}

// split passes the parts of a text to add. The separator " " stands for any run of spaces, "" separates all characters,
// and one of several characters is a regular expression.
func (a *interpreter) split(content, separator string, isPattern bool, add func(part string)) {
	a.WorkOn(len(content), textio.ByteCost)
	emit := func(part string) {
		a.Work(textio.LineCost)
		add(strings.Clone(part)) // otherwise a short part would keep the whole text in memory
	}
	switch {
	case content == "":
	case separator == "":
		for i := range len(content) {
			emit(content[i : i+1])
		}
	case isPattern || len(separator) > 1:
		for offset, isLast := 0, false; !isLast; {
			start, end := a.findSeparator(content, offset, separator)
			emit(content[offset:start])
			offset, isLast = end, start == end
		}
	case separator == " ":
		for part := range strings.FieldsFuncSeq(content, func(r rune) bool { return r <= ' ' && textio.IsSpace(byte(r)) }) {
			emit(part)
		}
	default:
		for part := range strings.SplitSeq(content, separator) {
			emit(part)
		}
	}
}

func (a *interpreter) resizeFields(count int) {
	if added := count - len(a.fields); added > 0 {
		a.build(added * fieldSize)
		a.fields = append(a.fields, make([]value, added)...)
	}
	clear(a.fields[count:])
	a.fields = a.fields[:count]
	a.setGlobal("NF", number(count))
}

// joinFields rebuilds $0 after a field has changed.
func (a *interpreter) joinFields() {
	var record strings.Builder
	separator := a.globalText("OFS")
	a.WorkOn(len(a.fields), textio.LineCost)
	for i, content := range a.fields {
		if i > 0 {
			a.add(&record, separator)
		}
		a.add(&record, a.toText(content))
	}
	a.record = record.String()
	a.inRecord = 2*len(a.record) + len(a.fields)*fieldSize
}
