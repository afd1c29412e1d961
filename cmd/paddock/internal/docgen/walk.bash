# Sets typed to the words up to the cursor, with those that bash split at = or : joined again.
_paddock_split() {
	local line=${COMP_LINE:0:COMP_POINT} word i
	for ((i = 0; i <= COMP_CWORD; i++)); do
		[[ $i != 0 && $line != [[:space:]]* ]] || typed+=('')
		line=${line#"${line%%[![:space:]]*}"}
		word=${line:0:${#COMP_WORDS[i]}}
		typed[-1]+=$word
		line=${line:${#word}}
	done
}

# Moves past one word. After a flag that takes a value, value says what it takes.
_paddock_step() {
	local i next=$after_argument
	if [[ $value ]]; then
		value=
		return
	fi
	for ((i = 0; i < ${#known[@]}; i += 4)); do
		case $1 in
		"${known[i]}") next=${known[i + 1]} value=${known[i + 2]} ;;
		"${known[i]}"=*) next=${known[i + 1]} ;;
		esac
	done
	_paddock_place "$next"
}

_paddock() {
	local argument after_argument known value='' typed=() offers=() word rest i
	COMPREPLY=()
	_paddock_split
	_paddock_place paddock
	for word in "${typed[@]:1:${#typed[@]}-2}"; do
		_paddock_step "$word"
	done
	word=${typed[-1]}
	[[ $value || $word != --*=* ]] || _paddock_step "${word%%=*}"
	if [[ ! $value ]]; then
		[[ $word == -* ]] || value=$argument
		for ((i = 0; i < ${#known[@]}; i += 4)); do
			[[ ${known[i]} == -* && $word != -* ]] || offers+=("${known[i]}")
		done
	fi
	case $value in
	'<files>') compopt -o default ;;
	'<directories>') compopt -o dirnames ;;
	'<programs>') if [[ $2 == */* ]]; then compopt -o default; else mapfile -t offers < <(compgen -c -- "$2"); fi ;;
	'<profiles>') while read -r word rest; do offers+=("$word"); done < <(command paddock profile list 2>/dev/null) ;;
	'<text>' | '') ;;
	*) IFS=' ' read -ra offers <<<"$value" ;;
	esac
	# Not compgen -W, which expands its words.
	for word in "${offers[@]}"; do
		[[ $word != "$2"* ]] || COMPREPLY+=("$word")
	done
}

complete -F _paddock paddock
