package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// complete returns the last word of a line, and the commands or files that begin with it.
func (s *shell) complete(line string) (word string, completions []string) {
	const separators = " ;|&<>()=`\"'"
	start := len(line)
	for start > 0 && (!strings.Contains(separators, line[start-1:start]) || strings.HasSuffix(line[:start-1], `\`)) {
		start--
	}
	before, word := strings.TrimRight(line[:start], " "), line[start:]
	isCommand := before == "" || strings.ContainsAny(before[len(before)-1:], ";|&(`")
	switch {
	case isCommand && word == "":
	case isCommand && !strings.Contains(word, "/"):
		for dir := range strings.SplitSeq(s.get("PATH"), ":") {
			completions = append(completions, s.completeFile(dir+"/", word)...)
		}
		for _, name := range []string{"alias", "cd", "exit", "export", "history", "jobs", "read", "source", "unset", "wait"} {
			if strings.HasPrefix(name, word) && s.findBuiltin(name) != nil {
				completions = append(completions, name+" ")
			}
		}
	default:
		typedDir, prefix := path.Split(word)
		dir := s.expandString(wordOf(&syntax.Lit{Value: typedDir}))
		for _, name := range s.completeFile(dir, prefix) {
			if before != "cd" || strings.HasSuffix(name, "/") {
				completions = append(completions, typedDir+name)
			}
		}
	}
	slices.Sort(completions)
	return word, slices.Compact(completions)
}

// completeFile returns the entries of a directory that begin with a prefix. Each ends with a slash or a space.
func (s *shell) completeFile(dir, prefix string) []string {
	names, _ := s.p.ReadDir(dir + ".")
	s.work(1000 + sizeOf(names))
	protect := strings.NewReplacer(" ", `\ `, "'", `\'`, `"`, `\"`, "$", `\$`, "(", `\(`, ")", `\)`, "&", `\&`, ";", `\;`, "*", `\*`)
	var completions []string
	for _, name := range names {
		completion := protect.Replace(name)
		if !strings.HasPrefix(completion, prefix) {
			continue
		}
		ending := " "
		if info, err := s.p.Stat(dir + name); err == nil && info.IsDir() {
			ending = "/"
		}
		completions = append(completions, completion+ending)
	}
	return completions
}
