package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	mentionedCommand = regexp.MustCompile(`(?:^|[ ("]|bin/)((?:orrery|kubectl)(?: +[^\s|;&$)#<>"'\\]+)+)`)
	mentionedExample = regexp.MustCompile(`(?:^| )(examples/[\w/.-]+)`)
	// In a docker command, "orrery" names an image or a container. The command that "docker exec" runs follows it.
	dockerArguments = regexp.MustCompile(`docker (exec (-\w+ )?orrery|[^|]*)`)
	mentionedTarget = regexp.MustCompile(`^make ([a-z-]+)`)
)

// TestMentions checks the commands in the documentation that no test runs, such as those within a sentence. Each orrery
// or kubectl command must exist, with its flags. So must each example file and each make target.
func TestMentions(t *testing.T) {
	t.Parallel()
	helps := helpTexts{texts: map[string]string{}, matches: map[string]bool{}}
	for page, text := range pages(t) {
		for _, typed := range commandsIn(text) {
			if err := helps.checkLine(typed); err != nil {
				t.Errorf("%s: %s: %v", page, typed, err)
			}
		}
	}
	for _, wrong := range []string{
		"orrery upp", "orrery up --node 2", "orrery node kill node-1", "orrery step -x", "orrery --verbose step",
		"kubectl gets pods", "kubectl rollout redo deploy/web", "kubectl get pods --wide", "kubectl apply -f examples/gone.yaml", "make tea",
		"docker save a | docker exec -i orrery orrery image lode -",
	} {
		if helps.checkLine(wrong) == nil {
			t.Errorf("the invalid command %q was not detected", wrong)
		}
	}
}

func (h helpTexts) checkLine(typed string) (errs error) {
	typed = dockerArguments.ReplaceAllString(typed, "")
	for _, command := range mentionedCommand.FindAllStringSubmatch(typed, -1) {
		words := strings.Fields(command[1])
		errs = errors.Join(errs, h.check(words[0], words[1:]))
	}
	for _, example := range mentionedExample.FindAllStringSubmatch(typed, -1) {
		_, err := os.Stat(filepath.Join("..", example[1]))
		errs = errors.Join(errs, err)
	}
	if target := mentionedTarget.FindStringSubmatch(typed); target != nil {
		own, _ := os.ReadFile("../Makefile")
		operators, _ := os.ReadFile("../examples/operator/Makefile")
		if !regexp.MustCompile(`(?m)^` + target[1] + `:`).Match(append(own, operators...)) {
			errs = errors.Join(errs, fmt.Errorf("no Makefile has the target %s", target[1]))
		}
	}
	return errs
}

// commandsIn returns the lines of a page's sh blocks, the lines with a prompt in its console blocks, and its inline
// code.
func commandsIn(page string) (lines []string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.SplitSeq(block[2], "\n") {
			if block[1] == "sh" || block[1] == "console" && strings.HasPrefix(line, "$ ") {
				lines = append(lines, line)
			}
		}
	}
	for _, code := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		lines = append(lines, strings.ReplaceAll(code[1], "\n", " "))
	}
	return lines
}

// helpTexts caches the help text of each command, and whether it matches a pattern.
type helpTexts struct {
	texts   map[string]string
	matches map[string]bool
}

// of returns a command's help text, or "" if the command is rejected.
func (h helpTexts) of(command string) string {
	if _, asked := h.texts[command]; !asked {
		words := strings.Fields(command + " --help")
		if command == "kubectl options" {
			// This command lists the global flags, and needs no --help.
			words = words[:2]
		}
		out, _ := exec.Command(filepath.Join(bin, words[0]), words[1:]...).Output()
		h.texts[command] = string(out)
	}
	return h.texts[command]
}

func (h helpTexts) check(program string, words []string) error {
	command, common := program, ""
	if program == "kubectl" {
		common = h.of("kubectl options")
	}
	has := func(pattern string) bool {
		key := command + "\n" + pattern // the pages repeat the same commands many times
		if _, isKnown := h.matches[key]; !isKnown {
			h.matches[key] = regexp.MustCompile("(?m)" + pattern).MatchString(h.of(command) + common)
		}
		return h.matches[key]
	}
	for ; len(words) > 0 && regexp.MustCompile(`^[a-z][a-z-]*$`).MatchString(words[0]) && has(`\[command\]$|Commands:$`); words = words[1:] {
		help := h.of(command + " " + words[0])
		known := help != "" && help != h.of(command)
		if takesArguments := program == "orrery" && has(`^  `+command+` \[?[A-Z]`); !known && takesArguments {
			break
		} else if !known {
			return fmt.Errorf("%s has no command %q", command, words[0])
		}
		command += " " + words[0]
	}
	for _, word := range words {
		flag := regexp.MustCompile(`^\[?(--[a-z][a-z-]*|-[a-z])`).FindStringSubmatch(word)
		if word == "--" || word == "--help" {
			break
		} else if flag != nil && !has(`^ +(-\w, )?`+flag[1]+`([,= ]|$)`) {
			return fmt.Errorf("%s has no flag %s", command, flag[1])
		}
	}
	return nil
}
