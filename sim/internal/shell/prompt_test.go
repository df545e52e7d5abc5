package shell_test

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
)

// typeInto runs a command on a terminal. Each group of keys is typed after the one before has had its effect. It returns
// what has been sent to the screen, with "|" for the end of a line.
func typeInto(t *testing.T, command string, groups ...string) (screen string) {
	inFakeTime(t, simtest.Config(missing), func(t *testing.T, container *kernel.Container) {
		if _, err := container.Start([]string{"sleep", "1d"}, kernel.Stdio{}); err != nil {
			t.Fatal(err)
		}
		in, keys := io.Pipe()
		defer keys.Close()
		var out simtest.Output
		if _, err := container.Start(strings.Fields(command), kernel.Stdio{Terminal: kernel.NewTerminal(in, &out)}); err != nil {
			t.Fatal(err)
		}
		for _, group := range groups {
			time.Sleep(time.Second / 2)
			_, _ = io.WriteString(keys, group)
		}
		time.Sleep(time.Second / 2)
		screen = strings.ReplaceAll(out.String(), "\r\n", "|")
	})
	return screen
}

func TestPrompt(t *testing.T) {
	for _, test := range []struct {
		command string
		keys    []string
		want    string
	}{
		{"sh", []string{"cd\r", "nosuch\r", "\x04"}, "/tmp # cd|~ # nosuch|sh: nosuch: not found|~ # |"},
		{"bash", []string{"nosuch\r", "exit\r"}, "root@box:/tmp# nosuch|bash: nosuch: command not found|root@box:/tmp# exit|exit|"},
		{"dash", []string{"PS1='$PWD> '\r"}, "# PS1='$PWD> '|/tmp> "},
		{"sh", []string{"if true\r", "then echo a; fi\r"}, "/tmp # if true|> then echo a; fi|a|/tmp # "},
		{"sh", []string{"cat <<'E'\r", "$a\r", "E\r"}, "/tmp # cat <<'E'|> $a|> E|$a|/tmp # "},
		{"sh", []string{"fi\r", "missing; echo no\r", "echo $?\r"}, `/tmp # fi|sh: syntax error: unexpected "fi"|/tmp # missing; echo no|` +
			"missing: not simulated; it needs real containers|/tmp # echo $?|127|/tmp # "},
		{"sh", []string{"true\r", "history\r"}, "/tmp # true|/tmp # history|   0 true|   1 history|/tmp # "},

		// Ctrl-C
		{"sh", []string{"echo 'a\r", "b\x03", "echo $?\r"}, "/tmp # echo 'a|> b^C|/tmp # echo $?|130|/tmp # "},
		{"sh", []string{"sleep 9; echo no\r", "\x03", "echo $?\r"}, "/tmp # sleep 9; echo no|^C|/tmp # echo $?|130|/tmp # "},
		{"sh", []string{"while :; do sleep 1; done\r", "\x03"}, "/tmp # while :; do sleep 1; done|^C|/tmp # "},
		{"sh", []string{"while :; do :; done\r", "\x03"}, "/tmp # while :; do :; done|^C|/tmp # "},
		{"sh", []string{"read x\r", "\x03"}, "/tmp # read x|^C|/tmp # "},
		{"sh", []string{"echo $(sleep 9) no\r", "\x03"}, "/tmp # echo $(sleep 9) no|^C|/tmp # "},
		{"sh", []string{"sh\r", "sleep 9\r", "\x03", "exit 3\r", "echo $?\r"}, "/tmp # sh|/tmp # sleep 9|^C|/tmp # exit 3|/tmp # echo $?|3|/tmp # "},
		{"sh", []string{"sleep 9 &\r", "wait\r", "\x03", "jobs\r"},
			"/tmp # sleep 9 &|/tmp # wait|^C|/tmp # jobs|[1]+  Running                    sleep 9|/tmp # "},
		{"sh", []string{"sleep 0.1 &\r", "\r"}, "/tmp # sleep 0.1 &|/tmp # |[1]+  Done                       sleep 0.1|/tmp # "},

		// Who gets the keys
		{"cat", []string{"ax\x7fb\r", "no\x15", "\x04"}, "ax\b \bb|ab|no\b \b\b \b"},
		{"sh", []string{"cat >f\ra\r\x04cat f\r"}, "/tmp # cat >f|a|/tmp # cat f|a|/tmp # "},
		{"sh", []string{"read x\rb\recho $x\r"}, "/tmp # read x|b|/tmp # echo $x|b|/tmp # "},
		{"sh", []string{"sleep 0.7\r", "echo a\rec", "ho b\r"}, "/tmp # sleep 0.7|echo a|ec/tmp # echo a|a|/tmp # echo b|b|/tmp # "},
		{"sh", []string{"read -s -p ? x; echo $x\r", "a\r"}, "/tmp # read -s -p ? x; echo $x|?a|/tmp # "},
		{"sh", []string{"read -n 1 x; echo $x\r", "a"}, "/tmp # read -n 1 x; echo $x|aa|/tmp # "},

		// Completion
		{"sh", []string{"sle\t"}, "/tmp # sleep "},
		{"sh", []string{"cat /e\tpas\t"}, "/tmp # cat /etc/passwd "},
		{"sh", []string{">a1 >'a b'\r", "ls \t\t"}, `/tmp # >a1 >'a b'|/tmp # ls a|a1     a\ b|` + "\r\x1b[J/tmp # ls a"},
	} {
		if got := typeInto(t, test.command, test.keys...); got != test.want {
			t.Errorf("%q\ngot  %q\nwant %q", test.keys, got, test.want)
		}
	}
}

func TestCtrlCEndsTheScriptOfPID1(t *testing.T) {
	for _, shell := range []string{"sh", "dash", "bash"} {
		inFakeTime(t, simtest.Config(), func(t *testing.T, container *kernel.Container) {
			in, keys := io.Pipe()
			defer keys.Close()
			command := []string{shell, "-c", "for i in 1 2 3; do sleep 9; done"}
			p, err := container.Start(command, kernel.Stdio{Terminal: kernel.NewTerminal(in, nil)})
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			_, _ = io.WriteString(keys, "\x03")
			<-p.Done()
			if p.ExitCode() != 130 {
				t.Errorf("%s has exited with %d, want 130", shell, p.ExitCode())
			}
		})
	}
}

func TestLineEditing(t *testing.T) {
	const left, up, down, home, end, del = "\x1b[D", "\x1b[A", "\x1b[B", "\x1b[H", "\x1b[F", "\x1b[3~"
	lastOutput := regexp.MustCompile(`([^|]*)\|/tmp # $`)
	for keys, want := range map[string]string{
		"echo aé\x7fb":                          "ab",
		"echo ac" + left + "b":                  "abc",
		"xcho a" + home + del + "e" + end + "b": "ab",
		"no\x15echo a no\x17b":                  "a b",
		"cho abc\x02\x02\x0b\x01e\x05\x0cd":     "ad",
		"echo a\recho b\r" + up + up + "c":      "ac",
		"echo a\recho b" + up + down:            "b",
	} {
		screen := typeInto(t, "sh", keys+"\r")
		if got := lastOutput.FindStringSubmatch(screen); got == nil || got[1] != want {
			t.Errorf("%q: want the output %q, but the screen has %q", keys, want, screen)
		}
	}
}

func TestLongLineIsEditedAcrossRows(t *testing.T) {
	line := strings.Repeat("a", 100)
	if got, want := typeInto(t, "sh", line+"\x01"), "/tmp # "+line[:73]+" \r"+line[73:]+"\r\x1b[1A\x1b[7C"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
