"""Cairn's evaluation against bash's own."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cairn.importing.shell import evaluate, plain

CASES = {
    "defaults": 'E=; S=x\npython3 ${U:-a b} "${U:-a b}" ${E-no} ${E:-yes} ${S:+on} ${U:+off} ${U:-${V:-${S}}} ${U:--1}',
    "assigning default": ': "${N:=3}" ${M=4}\npython3 $N $M',
    "brackets in defaults": """python3 ${A:-["a","b"]} ${B:-'["c"]'} "${C:-"['$HOME/d']"}" ${D:-{"a":1}} k=['e']""",
    "trimming": "P=/a/b/c.tar.gz\npython3 ${P##*/} ${P#*/} ${P%.*} ${P%%.*} ${P%/*} ${#P} ${P:3} ${P:3:3} ${P: -2} ${P:1:-1}",
    "replacing": 'P=Qw/en-3.5\npython3 ${P//\\//_} ${P/n/N} ${P//[-.]/} ${P/#Q/q} ${P/%5/6} ${P,,} ${P^^} ${P,} "${P/w*-/ }"',
    "indirection": "a_n=7; k=a; v=${k}_n\npython3 ${!v} ${!v:-1}",
    "arithmetic": "a=1024; b=a*2\npython3 $(((a + b) * 3 / 2)) $((-7/2)) $((-7%2)) $((2**10)) $((a>1?4:5)) $[1+2] $((010+0x10))",
    "arithmetic effects": 'i=1; ((i++)); ((i*=5)); let "j=i+1" k=2; declare -i n=2+3; n+=1\npython3 $i $j $k $n $((0&&i++)) $i',
    "arrays": 'A=(\n a=1 # one\n "b c"\n +d=[1,2] \\\n e\n)\nA+=(f); E=()\npython3 "${A[@]}" ${A[@]} "${A[*]}" "${E[@]}" ${#A[@]} $A',
    "array parts": 'A=(a b c d); A[5]=f; unset "A[1]"; B=(x y z)\npython3 "${!A[@]}" "${B[@]:1}" ${B[-1]} "p${B[@]}q" "${B[@]/#/-}"',
    "guarded arrays": 'set -u; E=(); F=("a b")\npython3 ${E[@]+"${E[@]}"} ${F[@]+"${F[@]}"} "${E[@]:-}"',
    "associative": 'declare -A tp=([8b]=2 ["32b"]=8); tp[big]=16; s=32b\npython3 ${tp[$s]} "${tp[big]}" ${tp[none]:-1}',
    "text of arguments": 'X="a=1 \\\n  b=2"\nX+=" c=3"; X="$X\n d=4"\npython3 $X "$X"',
    "quotes": r"""python3 'a "b' "c 'd \$e \" \n" f\ g $'h\ti\'' "" '' a\
b "x#y" z#w 中文""",
    "braces": "python3 a{b,c}d {1..3} {08..10} {a:1} +k={a:1,b:2} '{x,y}' {a,{b,c}} ~/x a.b=~/y",
    "conditions": 'a=3; m=Qwen3\nif [ $a -gt 5 ]; then r=1\nelif [[ $m == Qwen* && ! -z $m ]]; then r=2\nelse r=3; fi\n[ "$a" = 3 -a -n "$m" ] && s=y || s=n\nif (( a < 2 )); then t=1; fi\ntest -z "$u" && u=0\npython3 $r $s $t $u',
    "regular expression": 'm=Qwen3-30B\nif [[ $m =~ ([0-9]+)B$ ]]; then n=${BASH_REMATCH[1]}; fi\n[[ ( $n -ge 30 || $n == x ) && $m != "Q*" ]] && big=1\npython3 $n $big',
    "case": 'for d in npu gpu xpu; do case "$d" in\n gpu | rocm) r+=1 ;;\n n?u) r+=2 ;&\n "never") r+=4 ;;\n *) r+=3\nesac; done\npython3 $r',
    "device probes": "D=${D:-$(python3 -c 'import torch_npu' 2>/dev/null && echo npu || echo gpu)}\nif command -v npu-smi &>/dev/null; then k=1; fi\nL=$(nvidia-smi topo -m 2>/dev/null | grep -o 'NV[0-9]*' | wc -l)\nif ! python3 -c \"import torch_npu\"; then k=2; fi\npython3 $D $k $L",
    "loops": 'for ((i=0; i<6; i++)); do ((i==1)) && continue; ((i==4)) && break; a+=($i); done\nn=0; while [ $n -lt 2 ]; do n=$((n+1)); done; until ((n>3)); do ((n++)); done\nprintf -v F "[%s]" "$(IFS=\', \'; echo "${a[*]}")"\npython3 $F $n',
    "functions": 'x=1\nf() { local x=$1; shift; y="$x$#"; return 1; y=no; }\nfunction g { echo "<$*>"; }\nf a b c || z=failed\npython3 $x $y $z "$(g 1 2)"',
    "own arguments": 'set -- --n 2 "a b" c\nwhile [[ $# -gt 0 ]]; do case $1 in --n) n=$2; shift 2;; *) break;; esac; done\npython3 $n "$@" "${@:2}" ${3:-none}',
    "tools": 'P=/m/Qwen3-8B/\npython3 $(basename $P) `dirname $P` $(basename a.sh .sh) $(seq 16 8 40) $(seq -s, 0 3) $(date +%Y) $(expr 2 \\* 3) $(echo $P | tr A-Z a-z | cut -d/ -f3 | sed "s/-/_/g") $(printf "%03d-%s" 7 x)',
    "own folder": 'D="$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" &>/dev/null && pwd)"\npython3 $D $(realpath "$D/..") ${0##*/} $PWD',
    "here-documents": 'n=1\nJ=$(cat <<EOF\n  {"a": "it\'s $n"}\nEOF\n)\nK=$(cat <<\'END\'\n$n\nEND\n)\nIFS=, read -ra L <<< \'p,q\'\nread a b <<< \'1 2 3\'\npython3 "$J" "$K" ${L[1]} "$b"',
    "subshells": "a=1; (a=2); echo | a=3; { b=4; }; c=5 true\npython3 $a $b $c",
    "eval": 'C="python3 a=1 \'b c\'"; n=x; eval "v_$n=2"\neval $C $v_x',
    "redirections": "true && A=1 nohup python3 a \\\n b 2>&1 c > /dev/null d | tee log &\nwait",
    "pipe to tee": 'python3 a \\\n  \\\n  `# a remark` \\\n  b "$@" 2>&1 | tee "log-$(date +%s)"',
    "space after backslash": "python3 a.b=1 \\ \n  c.d=2",
    "comment after backslash": "python3 a.b=1 \\ # why\n  c.d=2",
    "comment in a continuation": "python3 a.b=1 \\\n  # x.y=0 \\\n  c.d=2",
    "declarations": 'export A=1 B="x y"; readonly C=$B; declare -a D=(1 2); export "E=3"\npython3 $A "$C" ${D[1]} $E',
    "launch in a function": 'main() {\n  local -a cmd=(python3 a)\n  cmd+=("$@")\n  "${cmd[@]}"\n}\nmain b "c d"',
    "inner shell": "export A=1; B=2\nbash -c 'python3 $A $B x'",
    "odd words": "python3 a==b == ++c.d=1 ~e.f 100% a=b=c x=[] ] [ ! -- in do",
}


def evaluated(script):
    words = next(call.words for call in evaluate(script, {}).calls if "python3" in (w.text for w in call.words[:2]))
    texts = [plain(word.text) for word in words]
    return texts[texts.index("python3") + 1 :]


@pytest.mark.parametrize("name", CASES)
def test_construct(name, write, bash):
    script = write(CASES[name] + "\n")
    assert evaluated(script) == bash(script)


ATOMS = [
    "a",
    "b=1",
    "$S",
    "${E}",
    "$W",
    "${A[@]}",
    "${A[*]}",
    "${#S}",
    "$((1+2))",
    "$(echo x y)",
    "\\ ",
    "\\$",
    ",",
    "中",
]


def compound(inner):
    text = st.lists(inner, min_size=1, max_size=3).map("".join)
    forms = ['"{}"', "${{U:-{}}}", "${{S:+{}}}", "${{E:-{}}}", "{}'q r'", "{} z"]
    return st.builds(str.format, st.sampled_from(forms), text)


QUICK = settings(max_examples=25, suppress_health_check=list(HealthCheck))


@QUICK
@given(
    st.lists(st.recursive(st.sampled_from(ATOMS[:5] + ATOMS[7:10] + ATOMS[11:]), compound, max_leaves=5), max_size=8)
)
def test_words(write, bash, words):
    script = write(f"S=s; E=; W=' v  w '; A=(1 '2 3')\npython3 first {' '.join(words)}\n")
    assert evaluated(script) == bash(script)


SIGNS = ["+", "-", "*", "<", "==", "&&", "||", "&", "|", "^", ">="]
EXPRESSIONS = st.recursive(
    st.integers(0, 2**40).map(str) | st.sampled_from(["a", "$a", "unset"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(SIGNS), inner)
        | st.builds(
            str.format, st.sampled_from(["({})", "-({})", "!({})", "({}) / 7", "({}) % -3", "({}) ? 1 : a"]), inner
        )
    ),
    max_leaves=8,
)


@QUICK
@given(st.lists(EXPRESSIONS, min_size=1, max_size=10))
def test_arithmetic(write, bash, expressions):
    script = write("a=12\npython3 " + " ".join(f"$(( {expression} ))" for expression in expressions))
    assert evaluated(script) == bash(script)
