# Moves past one word. After a flag that takes a value, value says what it takes.
function __paddock_step --no-scope-shadowing
	if test -n "$value"
		set value ''
		return
	end
	set -l next $after_argument
	set -l parts (string split --max 1 -- = $argv[1])
	while set -q known[1]
		if test "$parts[1]" = $known[1]
			set next $known[2]
			set -q parts[2]; or set value $known[3]
			break
		end
		set -e known[1..4]
	end
	__paddock_place $next
end

function __paddock_values --argument-names value word
	switch $value
	case '<files>'
		# What fish offers to a command that it knows nothing about.
		complete --do-complete "__paddock_unknown $word"
	case '<directories>'
		__paddock_values '<files>' $word | string match -- '*/'
	case '<programs>'
		complete --do-complete "$word"
	case '<profiles>'
		command paddock profile list 2>/dev/null | string replace --regex ' +' \t
	case '<text>' ''
	case '*'
		string split ' ' $value
	end
end

function __paddock
	set -l argument; set -l after_argument; set -l known; set -l value ''
	set -l word (commandline --current-token --cut-at-cursor | string collect --allow-empty)
	set -l typed (commandline --current-process --cut-at-cursor --tokenize)
	__paddock_place paddock
	for each in $typed[2..]
		__paddock_step $each
	end
	if test -z "$value"; and string match --quiet -- '--*=*' $word
		set -l parts (string split --max 1 -- = $word)
		__paddock_step $parts[1]
		string join \n -- $parts[1]=(__paddock_values $value $parts[2])
		return
	end
	if test -z "$value"
		string match --quiet -- '-*' $word; or set value $argument
		while set -q known[1]
			if string match --quiet -- '-*' $word; or not string match --quiet -- '-*' $known[1]
				printf '%s\t%s\n' $known[1] $known[4]
			end
			set -e known[1..4]
		end
	end
	__paddock_values $value $word
end

complete --command paddock --no-files --arguments '(__paddock)'
