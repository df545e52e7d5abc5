package programs_test

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the generated scripts")
	scripts = flag.Int("scripts", 200, "how many scripts to generate")
)

// TestGeneratedScripts compares the simulator with the real busybox on scripts that nobody has thought of. To try others:
//
//	go test ./sim/internal/programs -run TestGeneratedScripts -v -seed 2 -scripts 5000
func TestGeneratedScripts(t *testing.T) {
	busybox := newRealBusybox(t)
	t.Parallel()
	generator := generator{rand.New(rand.NewPCG(*seed, 0)), regexp.MustCompile(`@[A-Z]+`)}
	var counts counts
	for range *scripts {
		counts.compare(t, busybox, generator.expand("@SCRIPT", 0), true)
	}
	counts.report(t)
}

// grammar has the alternatives for each symbol, separated by " ¦ " or by a new line. The first one must lead to an end.
var grammar = map[string]string{
	"@SCRIPT": `@SETUP; printf '<%s>' @WORD @WORD @WORD
		@SETUP; @COMMAND; @COMMAND; echo $? ¦ @SETUP; @COMMAND
		n=@NUMBER; echo $((@SUM)) $((n += @SUM)) $n
		@INPUT | @FILTER ¦ @INPUT | @FILTER | @FILTER ¦ @INPUT >f; @FILTER <f | @FILTER | @FILTER`,
	"@SETUP": `a=@VALUE b=@VALUE n=@NUMBER; set -- @VALUE @VALUE ¦ a=@VALUE; n=@NUMBER; touch f g.txt
		IFS=@SEPARATOR a=@VALUE n=@NUMBER; set -- @VALUE @VALUE @VALUE`,
	"@SEPARATOR": `: ¦ ', ' ¦ '' ¦ /`,
	"@VALUE":     `one ¦ '' ¦ 'x  y' ¦ ' z ' ¦ /srv/www/a.tar.gz ¦ web-0 ¦ 'k:v::w' ¦ 'p, q,' ¦ '*' ¦ 12 ¦ "it's"`,
	"@NUMBER":    `1 ¦ 0 ¦ 2 ¦ 3 ¦ 7 ¦ 10 ¦ 255`,
	"@COUNT":     `1 ¦ 2 ¦ 3`,

	"@WORD":    `@PART ¦ @PART@PART ¦ "@QUOTED" ¦ "@QUOTED @QUOTED"@PART`,
	"@PART":    `x ¦ @EXPANSION ¦ @EXPANSION ¦ 'a $b' ¦ \  ¦ \$ ¦ "@QUOTED" ¦ *.txt ¦ $'\t' ¦ - ¦ =`,
	"@QUOTED":  `y ¦ @EXPANSION ¦ @EXPANSION ¦ \" ¦ \\ ¦ '.' ¦ \n ¦ *`,
	"@NAME":    `a ¦ a ¦ b ¦ unset ¦ 1`,
	"@PATTERN": `* ¦ */ ¦ .* ¦ ? ¦ [a-o] ¦ [!w]* ¦ *-* ¦ w ¦ *[0-9] ¦ one`,
	"@EXPANSION": `$a ¦ ${@NAME} ¦ $@ ¦ $* ¦ $# ¦ ${#@NAME} ¦ ${@NAME:-@PART} ¦ ${@NAME-d e} ¦ ${@NAME:+@PART} ¦ ${b:=new}
		${@NAME#@PATTERN} ¦ ${@NAME##@PATTERN} ¦ ${@NAME%@PATTERN} ¦ ${@NAME%%@PATTERN} ¦ ${a/w/W} ¦ ${a//[a-o]/_}
		${a:@COUNT} ¦ ${a:@COUNT:@COUNT} ¦ $(echo @WORD) ¦ $((@SUM))`,

	"@SUM": `@NUMBER ¦ n ¦ $n ¦ @SUM @OPERATOR @SUM ¦ @SUM @OPERATOR @SUM ¦ (@SUM) ¦ -@NUMBER ¦ !n ¦ @SUM / @COUNT
		@SUM % @COUNT ¦ (n ? @NUMBER : @NUMBER) ¦ (@NUMBER && n) ¦ (n || @NUMBER)`,
	"@OPERATOR": `+ ¦ - ¦ * ¦ < ¦ >= ¦ == ¦ != ¦ & ¦ | ¦ ^`,

	"@COMMAND": `echo @WORD ¦ @TEST ¦ @TEST && @COMMAND ¦ @TEST || @COMMAND ¦ if @TEST; then @COMMAND; else @COMMAND; fi
		for i in @WORD @WORD; do echo "[$i]"; done ¦ case @WORD in @PATTERN) echo 1;; @PATTERN|x) @COMMAND;; esac
		(@COMMAND; exit @COUNT) ¦ { @COMMAND; } @REDIRECTION; sort out ¦ b=@WORD; echo "$b" ¦ shift ¦ set -e ¦ set -u
		h() { local a=@WORD; echo "$a" $#; return @COUNT; }; h @WORD ¦ echo @WORD | { read -r x y; echo "$y|$x"; }
		while [ $n -lt 3 ]; do n=$((n+1)); echo $n; done ¦ nosuch @REDIRECTION ¦ printf '%s=%5s\n' @WORD @WORD`,
	"@REDIRECTION": `>out ¦ >>out ¦ >out 2>&1 ¦ 2>&1 >out ¦ 2>out ¦ >&2 ¦ &>out ¦ <nosuch`,
	"@TEST": `true ¦ false ¦ [ -z "@QUOTED" ] ¦ [ -n "$a" ] ¦ [ "$a" = "@QUOTED" ] ¦ [ $a != @VALUE ] ¦ [ $n -gt @NUMBER ]
		[ "$a" -le @NUMBER ] ¦ test -f f ¦ [ ! -d /tmp -o $n -eq 1 ] ¦ [[ "$a" == @PATTERN ]]`,

	"@INPUT": `seq 12 ¦ printf '%s\n' @LINE @LINE @LINE @LINE @LINE ¦ printf '%s\n' @LINE @LINE @LINE ¦ cat /etc/passwd
		printf '%s\n%s' @LINE @LINE`,
	"@LINE": `'web-1 Running 3' ¦ 'web-2  Pending 10' ¦ 'db:5432:tcp' ¦ '' ¦ ' indented' ¦ Apple ¦ apple ¦ 42 ¦ 7 ¦ a,b,,c
		KEY=value`,
	"@REGEXP": `web ¦ '^a' ¦ '[0-9]$' ¦ 'p.*e' ¦ '^$' ¦ 1 ¦ '[A-Z]' ¦ 'o\+'`,
	"@FILTER": `cat ¦ cat -n ¦ head -n @COUNT ¦ head -c @NUMBER ¦ tail -n @COUNT ¦ tail -n +@COUNT ¦ tail -c @COUNT ¦ tac ¦ rev
		grep @REGEXP ¦ grep -v @REGEXP ¦ grep -ci @REGEXP ¦ grep -n @REGEXP ¦ grep -o @REGEXP ¦ grep -E 'web|[0-9]{2}'
		grep -w -A1 @REGEXP ¦ sort ¦ sort -r ¦ sort -n ¦ sort -u ¦ sort -k@COUNT ¦ sort -t: -k@COUNT -rn ¦ uniq ¦ uniq -c ¦ uniq -d
		wc ¦ wc -l ¦ wc -c ¦ wc -w ¦ cut -d: -f@COUNT ¦ cut -d' ' -f@COUNT- ¦ cut -c@COUNT-5 ¦ tr a-z A-Z ¦ tr -d '0-9\n' ¦ tr -s ' p'
		sed s/@REGEXP/X/ ¦ sed s/@REGEXP/'[&]'/g ¦ sed -n @COUNTp ¦ sed /@REGEXP/d ¦ sed -E 's/([a-z]+)-([0-9])/\2\1/' ¦ sed '$d'
		awk '{print $@COUNT}' ¦ awk -F: '{print NR, NF, $1}' ¦ awk '{s += $NF} END {print s}' ¦ awk '$1 > @NUMBER'
		xargs 2>/dev/null ¦ xargs -n @COUNT echo 2>/dev/null ¦ base64 ¦ md5sum ¦ tee copy
		while read -r x y; do echo "$y $x"; done`,
}

// A generator makes random scripts from the grammar.
type generator struct {
	random  *rand.Rand
	symbols *regexp.Regexp
}

// expand replaces each symbol of a text by one of its alternatives.
func (g generator) expand(text string, depth int) string {
	const maxDepth = 7
	return g.symbols.ReplaceAllStringFunc(text, func(symbol string) string {
		alternatives := strings.Split(strings.ReplaceAll(grammar[symbol], "\n\t\t", " ¦ "), " ¦ ")
		if depth >= maxDepth {
			return g.expand(alternatives[0], depth+1)
		}
		return g.expand(alternatives[g.random.IntN(len(alternatives))], depth+1)
	})
}
