// Package shell is the simulated sh. It behaves as busybox's ash does, which is the sh of the images busybox and alpine.
// The same interpreter is also dash, the sh of Debian and Ubuntu, and bash. A [dialect] says which of the three it is.
//
// A shell repeats three steps. It parses one complete command, with the library mvdan.cc/sh. It expands the command's
// words, so that $HOME and *.txt become arguments. Then it runs the command: by itself if that is a function or a
// builtin, and otherwise in a child process. A subshell is a child process with a copy of the shell's state.
//
//	shell.go, options.go        the state of a shell, how it starts and ends, and "set"
//	parse.go, syntaxerrors.go   reading commands
//	statements.go, command.go   if, for, while and case; functions, builtins and programs
//	expand.go, parameters.go    quotes and variables; also fields.go, patterns.go, braces.go and arithmetic.go
//	redirect.go                 >, <, 2>&1 and here-documents
//	subshells.go, jobs.go       pipelines, $(...) and background jobs; signals are in traps.go
//	builtins.go                 the table of builtins, which the remaining files implement
//	prompt.go, complete.go      the interactive shell
//	limits.go                   what keeps a runaway script from harming the host
package shell
