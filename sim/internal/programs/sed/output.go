package sed

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

func (e *editor) printLine(line string) {
	e.printText(line)
	e.Print("\n")
}

func (e *editor) printText(text string) {
	if e.outputLacksNewline {
		e.Print("\n")
		e.outputLacksNewline = false
	}
	e.Print(text)
}

func (e *editor) printPatternSpace() {
	if e.lineLacksNewline {
		e.printText(e.patternSpace)
		e.outputLacksNewline = true
	} else {
		e.printLine(e.patternSpace)
	}
}

// printAppended prints the texts of a, and the files of r. A file that cannot be read counts as empty.
func (e *editor) printAppended() {
	for _, c := range e.appended {
		if c.name == 'a' {
			e.printLine(c.text)
		} else if in, err := e.OpenInput(c.text); err == nil {
			for line := range in.Lines() {
				e.printLine(line)
			}
			in.Close()
		}
	}
	e.appended = nil
}

// createFiles creates the files that the script writes to, even if no line will be written.
func (e *editor) createFiles() {
	if e.files != nil {
		return
	}
	e.files = map[string]*kernel.File{}
	for _, c := range e.commands {
		name := ""
		switch c.name {
		case 'w':
			name = c.text
		case 's':
			name = c.substitution.file
		}
		if name == "" || e.files[name] != nil {
			continue
		}
		file, err := e.Create(name)
		if err != nil {
			e.Fatal(1, "can't open '%s': %v", name, err)
		}
		e.files[name] = file
	}
}

func (e *editor) writeTo(name string) {
	e.Flush()
	if _, err := e.files[name].Write([]byte(e.patternSpace + "\n")); err != nil {
		e.Fatal(1, "write error: %v", err)
	}
}
