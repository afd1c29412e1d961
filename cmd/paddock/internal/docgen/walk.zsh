# Moves past one word. After a flag that takes a value, value says what it takes.
_paddock_step() {
	local name place takes description next=$after_argument
	if [[ -n $value ]]; then
		value=
		return
	fi
	for name place takes description in "${known[@]}"; do
		case $1 in
		"$name") next=$place value=$takes ;;
		"$name"=*) next=$place ;;
		esac
	done
	_paddock_place "$next"
}

_paddock() {
	local argument after_argument value name place takes description expl found=1
	local -a known offers
	_paddock_place paddock
	for name in "${(@)words[2,CURRENT-1]}"; do
		_paddock_step "$name"
	done
	if [[ -z $value && $PREFIX == --*=* ]]; then
		_paddock_step "${PREFIX%%=*}"
		compset -P 1 '*='
	fi
	if [[ -z $value ]]; then
		[[ $PREFIX == -* ]] || value=$argument
		for name place takes description in "${known[@]}"; do
			[[ $name == -* && $PREFIX != -* ]] || offers+=("$name:$description")
		done
		_describe 'command or flag' offers && found=0
	fi
	case $value in
	'<files>') _files ;;
	'<directories>') _files -/ ;;
	'<programs>') _command_names -e ;;
	'<profiles>')
		offers=(${${(f)"$(command paddock profile list 2>/dev/null)"}%% *})
		_wanted profiles expl profile compadd -a offers
		;;
	'<text>' | '') false ;;
	*) _wanted values expl value compadd -- ${=value} ;;
	esac && found=0
	return found
}

# The file is either loaded from fpath, as the body of _paddock, or sourced.
if [[ $funcstack[1] == _paddock && $zsh_eval_context[-1] == loadautofunc ]]; then
	_paddock "$@"
else
	compdef _paddock paddock
fi
