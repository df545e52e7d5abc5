package shell_test

import "testing"

// The results in TestBash and TestDash are those of Debian 12's bash and dash.

func TestBash(t *testing.T) {
	testScripts(t, "bash", []scriptTest{
		{
			`a=(x "y z" w); echo ${a[1]} ${#a[@]} ${a[-1]} $a ${!a[@]}; printf '<%s>' "${a[@]}" "${a[*]}" "${a[@]:1}"`,
			"y z 3 w x 0 1 2\n<x><y z><w><x y z w><y z><w>", "", 0,
		},
		{
			`a=(); a+=(1 2); a[5]=x; a+=(y); echo ${!a[@]} ${a[@]}; unset 'a[6]'; echo ${#a[@]} ${#a[5]}`,
			"0 1 5 6 1 2 x y\n3 1\n", "", 0,
		},
		{
			`declare -A m=([web]=80 [db]=5432); m[a-b]=1; k=db; echo ${m[web]} ${m[$k]} ${m[a-b]} ${#m[@]} ${m[no]:-none}`,
			"80 5432 1 3 none\n", "", 0,
		},
		{`f() { local -a a=(1 2); local -i n=1+2; n+=4; echo ${a[1]} $n; }; f; echo "<$a$n>"`, "2 7\n<>\n", "", 0},
		{`a=(1 2); (a[0]=9); echo ${a[0]} $((a[0]+a[1])) ${a[@]/1/x}; i=0; echo ${a[i+1]}`, "1 3 x 2\n2\n", "", 0},
		{`set -u; a=(); echo "${a[@]}" ${#a[@]}; readonly r=(1 2); echo ${r[1]}`, "0\n2\n", "", 0},
		{
			`echo {1..3} {a,b}{c,d} x{,y} {01..03} {5..1..2} {a..c} {a} {} '{a,b}' a{b,{c,d}}`,
			"1 2 3 ac ad bc bd x xy 01 02 03 5 3 1 a b c {a} {} {a,b} ab ac ad\n", "", 0,
		},
		{`n=3; echo {1..$n}; for i in {1..2}; do echo $i; done`, "{1..3}\n1\n2\n", "", 0},
		{`i=0; ((i++)); echo $?; ((i > 0)) && echo yes; for ((j=0; j<5; j+=2)); do echo $j; done`, "1\nyes\n0\n2\n4\n", "", 0},
		{`for ((;;)); do break; done; let i=2*3 i++; echo $i $[1+2]`, "7 3\n", "", 0},
		{`cat <<<"a $HOME"; read a b <<<'1 2 3'; echo $b`, "a /root\n2 3\n", "", 0},
		{`[[ web-12 =~ -([0-9]+)$ ]] || exit 1; echo ${BASH_REMATCH[1]} ${BASH_REMATCH[0]}`, "12 -12\n", "", 0},
		{
			"[[ `hostname` =~ ^(b)(o+)x$ ]] && echo ${BASH_REMATCH[2]}; [[ a.c =~ \"a.c\" && ! abc =~ \"a.c\" ]] && echo ok",
			"o\nok\n", "", 0,
		},
		{`x='a b'; [[ $x == a* && $x != "a*" && -z $y && (1 -lt 2 || a < b) ]]; echo $?; [[ 5 -lt 3 ]]; echo $?`, "0\n1\n", "", 0},
		{`[[ $x -eq 0 ]]; echo $?; [[ -v HOME && ! -v x ]]; echo $?; r='^[0-9]+$'; [[ 12 =~ $r ]]; echo $?`, "0\n0\n0\n", "", 0},
		{`function f { echo ${1^^} ${1^} ${2,,}; }; f ab CD; x=HOME; echo ${!x}; x+=a; echo $x`, "AB Ab cd\n/root\nHOMEa\n", "", 0},
		{
			`x=banana; echo ${x/#b/X} ${x/%a/X} ${x:1:3}; set -- a b c; echo ${@:2} ${#@} "${@: -1}"`,
			"Xanana bananX ana\nb c 3 c\n", "", 0,
		},
		{`SECONDS=5; echo $SECONDS $UID ${BASH_VERSION:0:1}`, "5 0 5\n", "", 0},
		{`false | true | (exit 3); echo ${PIPESTATUS[@]}`, "1 0 3\n", "", 0},
		{`cat <(echo a) <(echo b); while read x; do n=$x; done < <(echo c); echo $n`, "a\nb\nc\n", "", 0},
		{`echo a >f; echo $(<f); echo b &>>f; cat f; nosuch |& cat`, "a\na\nb\nbash: line 1: nosuch: command not found\n", "", 0},
		{
			`mapfile -t a < <(printf 'x\ny\n'); echo ${a[1]}; IFS=, read -ra b <<<1,2,3; echo ${#b[@]}; printf -v c %03d 7; echo $c`,
			"y\n3\n007\n", "", 0,
		},
		{`case a in a) echo 1;& b) echo 2;;& *) echo 3;; esac`, "1\n2\n3\n", "", 0},
		{`shopt -s nullglob; echo a no*; type -t cd if`, "a\nbuiltin\nkeyword\n", "", 0},
		{`set -ex; x='a b'; echo "$x" ''`, "a b \n", "+ x='a b'\n+ echo 'a b' ''\n", 0},
		{`set -Eeuo pipefail; trap 'echo failed $?' ERR; f() { return 3; }; f`, "failed 3\n", "", 3},
		{`while getopts ab:c o -ac -b x y; do echo $o $OPTARG $OPTIND; done`, "a 1\nc 2\nb x 4\n", "", 0},
		{`nosuch`, "", "bash: line 1: nosuch: command not found\n", 127},
		{`./nosuch`, "", "bash: line 1: ./nosuch: No such file or directory\n", 127},
		{`set -u; echo $x; echo no`, "", "bash: line 1: x: unbound variable\n", 127},
		{`echo ${x:?needed}; echo no`, "", "bash: line 1: x: needed\n", 127},
		{`echo $((1/0)); echo no`, "", "bash: line 1: 1/0: division by 0 (error token is \"0\")\n", 1},
		{`if true; then echo a`, "", "bash: -c: line 2: syntax error: unexpected end of file\n", 2},
		{`echo a; fi`, "", "bash: -c: line 1: syntax error near unexpected token `fi'\nbash: -c: line 1: `echo a; fi'\n", 2},
		{`echo "a`, "", "bash: -c: line 1: unexpected EOF while looking for matching `\"'\n", 2},
		{
			`printf 'echo a\r\nnosuch\r\n\r\n' >s; bash s`,
			"a\r\n", "s: line 2: $'nosuch\\r': command not found\ns: line 3: $'\\r': command not found\n", 127,
		},
		{`echo 'echo ${BASH_SOURCE[0]} $BASH_SOURCE; f() { echo $FUNCNAME; }; f' >s; bash ./s`, "./s ./s\nf\n", "", 0},
		{
			`echo >/dev/tcp/127.0.0.1/81`,
			"", "bash: connect: Connection refused\nbash: line 1: /dev/tcp/127.0.0.1/81: Connection refused\n", 1,
		},
		{`false; echo ${PIPESTATUS[0]}; mkdir d && cd $_ && pwd`, "1\n/tmp/d\n", "", 0},
		{`set -e; x=$(false; echo a); echo $x; f() { local v=$(false); echo b; }; f; ((0)); echo no`, "a\nb\n", "", 1},
		{`[[ $HOSTNAME =~ -([0-9]+)$ ]] || exit 1`, "", "", 1},
		{"echo 'a.1 4' >i; [[ `cat i` =~ ^(.*?)[[:space:]]+(.*?)$ ]] || exit 1; echo ${BASH_REMATCH[2]}", "4\n", "", 0},
		{
			`set -o errexit -o nounset -o pipefail; declare -r x=1; declare -a l=(a b); for v in "${l[@]}"; do echo "${v}_${x}"; done`,
			"a_1\nb_1\n", "", 0,
		},
		{
			`read -r -a n <<< "$(tr ',;' ' ' <<< "a,b;c")"; echo "${n[@]}" "${#n[@]}"; export P="${P:-}:x"; echo $P`,
			"a b c 3\n:x\n", "", 0,
		},
		{
			`f() { local -r a="${1:?missing}"; local c=${2:-12}; for ((i = 1; i <= c; i += 1)); do :; done; echo $i; }; f a`,
			"13\n", "", 0,
		},
		{`if (( $# < 1 )); then echo "usage: ${0##*/}" >&2; exit 2; fi`, "", "usage: bash\n", 2},
		{`a=(b c); a=("${a[@]}" d); echo "${a[*]}" "${a[@]/#/-}"; unset a; echo ${#a[@]}`, "b c d -b -c -d\n0\n", "", 0},
		{
			`echo x | { read -n1 -r a; echo $a; }; test -v HOME; echo $?; echo "${HOSTNAME^^}" $((2**3)) $((16#ff))`,
			"x\n0\nBOX 8 255\n", "", 0,
		},
		{`MY_A=1 MY_B=2; echo ${!MY_*}; for v in "${!MY_@}"; do echo "$v=${!v}"; done`, "MY_A MY_B\nMY_A=1\nMY_B=2\n", "", 0},
	})
}

func TestDash(t *testing.T) {
	testScripts(t, "dash", []scriptTest{
		{`nosuch`, "", "dash: 1: nosuch: not found\n", 127},
		{`PATH=/no; [[ a = a ]]`, "", "dash: 1: [[: not found\n", 127},
		{`echo 'a\tb' {1..3} $'c' $RANDOM; echo -e d; echo -n e`, "a\tb {1..3} $c\n-e d\ne", "", 0},
		{`[ a == a ]`, "", "dash: 1: [: a: unexpected operator\n", 2},
		{`source f`, "", "dash: 1: source: not found\n", 127},
		{`a=(1 2)`, "", "dash: 1: Syntax error: \"(\" unexpected\n", 2},
		{`cat <<<a`, "", "dash: 1: Syntax error: redirection unexpected\n", 2},
		{`x=abc; echo a; echo ${x/a/b}`, "a\n", "dash: 1: Bad substitution\n", 2},
		{`x=abc; echo ${x:1}`, "", "dash: 1: Bad substitution\n", 2},
		{`set -o pipefail`, "", "dash: 1: set: Illegal option -o pipefail\n", 2},
		{`trap 'echo a' SIGTERM`, "", "trap: SIGTERM: bad trap\n", 1},
		{`i=0; echo $((i++))`, "", "dash: 1: arithmetic expression: expecting primary: \"i++\"\n", 2},
		{`for ((;;)); do :; done`, "", "dash: 1: Syntax error: Bad for loop variable\n", 2},
		{`if true; then echo a`, "", "dash: 1: Syntax error: end of file unexpected (expecting \"fi\")\n", 2},
		{
			`cd /no; cat <no; shift`,
			"", "dash: 1: cd: can't cd to /no\ndash: 1: cannot open no: No such file\ndash: 1: shift: can't shift that many\n", 2,
		},
		{`f() { local a=1; echo $a; }; f; echo $0 $((1+2))`, "1\ndash 3\n", "", 0},
	})
}

func TestBashConnectsThroughDevTCP(t *testing.T) {
	const script = `echo hello >index.html; httpd -p 81
		until (: </dev/tcp/localhost/81) 2>/dev/null; do sleep 0.01; done
		exec 3<>/dev/tcp/localhost/81; printf 'GET / HTTP/1.0\r\n\r\n' >&3; tail -n 1 <&3`
	testScripts(t, "bash", []scriptTest{{script, "hello\n", "", 0}})
}
